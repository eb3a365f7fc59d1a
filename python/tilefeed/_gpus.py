"""The process's back end for each GPU, which holds its cached weights, scratch and pinned staging."""

import os

from . import _native
from ._errors import CudaError

_FORKED = (
    "CUDA cannot be used in a process that was forked after its parent used it; "
    "start the process with the 'spawn' method, or give it device='cpu'"
)

_opened: dict[int, tuple[_native.Gpu, int]] = {}  # Each with the process that opened it.


def get(number: int) -> _native.Gpu:
    """Threads that race may each open one, and all get the first."""
    if any(process != os.getpid() for _, process in list(_opened.values())):
        raise CudaError(_FORKED)
    if number not in _opened:
        try:
            _opened.setdefault(number, (_native.Gpu(number), os.getpid()))
        except CudaError as error:
            if "cudaErrorInitializationError" in str(error):  # The parent may have used CUDA through another library.
                raise CudaError(f"{error}. {_FORKED}") from None
            raise
    return _opened[number][0]
