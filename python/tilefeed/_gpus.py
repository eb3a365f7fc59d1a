"""What the process holds of each GPU: cached weights, scratch, pinned memory and buffers for results."""

import os
import threading
from collections import deque

from . import _native, _torch
from ._errors import CudaError
from ._host_memory import drop_spares

_FORKED = (
    "CUDA cannot be used in a process that was forked after its parent used it; "
    "start the process with the 'spawn' method, or give it device='cpu'"
)


class Gpu:
    def __init__(self, number: int) -> None:
        self.native = _native.open_gpu(number)
        self._of_thread = threading.local()
        self._lock = threading.Lock()
        self._held: deque[tuple[_native.Mark, object]] = deque()

    def own_stream(self) -> int:
        """The calling thread's stream, for work that no array library has a stream for."""
        if not hasattr(self._of_thread, "stream"):
            self._of_thread.stream = self.native.make_stream()
        return int(self._of_thread.stream.handle())

    def hold(self, value: object, stream: int) -> None:
        """Keeps `value` alive until `stream` has done what is queued on it now."""
        self._held.append((self.native.mark(stream), value))

    def let_go(self) -> None:
        """Drops what `hold` no longer needs to keep."""
        if self._held:
            with self._lock:
                for _ in range(len(self._held)):
                    if not (entry := self._held.popleft())[0].is_passed():
                        self._held.append(entry)


_opened: dict[int, Gpu] = {}
_used_before_fork = False  # Whether this process had used CUDA when it last forked.
_is_forked = False  # Whether that was so for its parent.


def _before_fork() -> None:
    global _used_before_fork
    _used_before_fork = _is_forked or bool(_opened) or _torch.has_used_cuda()


def _in_child() -> None:
    global _is_forked
    _is_forked = _used_before_fork


os.register_at_fork(before=_before_fork, after_in_child=_in_child)


def get(number: int) -> Gpu:
    """Threads that race may each open one, and all get the first."""
    if _is_forked:
        raise CudaError(_FORKED)
    if number not in _opened:
        try:
            _opened.setdefault(number, Gpu(number))
        except CudaError as error:
            if "cudaErrorInitializationError" in str(error):  # The parent may have used CUDA through another library.
                raise CudaError(f"{error}. {_FORKED}") from None
            raise
    return _opened[number]


def empty_cache() -> None:
    """Gives back the memory that tilefeed keeps for later calls, on the host and on every GPU.

    It waits for the work that uses that memory. Results and prepared plans stay valid. Tensors from torch's allocator
    go back to torch's cache, which `torch.cuda.empty_cache` empties.
    """
    drop_spares()
    if not _is_forked:
        for gpu in list(_opened.values()):
            gpu.native.empty_cache()
            gpu.let_go()
