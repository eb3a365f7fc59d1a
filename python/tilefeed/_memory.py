"""Fresh memory for results, and the tensor that needs no array library."""

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _gpus, _native
from ._options import device_name

_HUGE_PAGE = 2 << 20


def empty_host(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """Like `np.empty`. A large array starts on a huge page and has its last one whole, to save a thousand faults."""
    nbytes = math.prod(shape) * np.dtype(dtype).itemsize
    if nbytes < 2 * _HUGE_PAGE:
        return np.empty(shape, dtype)
    memory = np.empty(nbytes + 2 * _HUGE_PAGE, np.uint8)  # NumPy advises huge pages from 4 MiB.
    start = -memory.ctypes.data % _HUGE_PAGE
    return memory[start : start + nbytes].view(dtype).reshape(shape)


class Tensor:
    """A result that is in no array library's memory. Any library's `from_dlpack` takes it without a copy.

    Its values are complete, so it may be used on any stream.
    """

    def __init__(self, shape: tuple[int, ...], dtype: str, gpu: int | None, content: bytes | None = None) -> None:
        self._shape, self._dtype, self._gpu = shape, dtype, gpu
        self._bits = np.dtype("uint16" if dtype == "bfloat16" else dtype)
        nbytes = math.prod(shape) * self._bits.itemsize
        self._memory: NDArray[np.uint8] | _native.DeviceBuffer
        if gpu is None:
            self._memory = empty_host((nbytes,), np.uint8)
            self._exporter = _native.export_host(self._memory, shape, _native.DType[dtype])
            if content is not None:
                self._memory[:] = np.frombuffer(content, np.uint8)
        else:
            _gpus.get(gpu)  # Explains why it cannot be used.
            self._memory = _native.DeviceBuffer(nbytes, gpu)
            self._exporter = self._memory.export(shape, _native.DType[dtype], gpu)
            if content is not None:
                self._memory.upload(content)

    @property
    def shape(self) -> tuple[int, ...]:
        return self._shape

    @property
    def dtype(self) -> str:
        return self._dtype

    @property
    def device(self) -> str:
        """`"cpu"` or `"cuda:N"`."""
        return device_name(self._gpu)

    def numpy(self) -> NDArray[Any]:
        """A copy in host memory. NumPy has no bfloat16, so that becomes float32 of the same values."""
        array = self._download().view(self._bits).reshape(self._shape)
        return (array.astype(np.uint32) << 16).view(np.float32) if self._dtype == "bfloat16" else array

    def __dlpack__(self, /, **arguments: Any) -> Any:
        return self._exporter.__dlpack__(**arguments)

    def __dlpack_device__(self, /) -> tuple[int, int]:
        device_type, number = self._exporter.__dlpack_device__()
        return device_type, number

    def __reduce__(self) -> tuple[object, ...]:
        return Tensor, (self._shape, self._dtype, self._gpu, self._download().tobytes())

    def __repr__(self) -> str:
        return f"<tilefeed.Tensor on {self.device}: {self._dtype} {self._shape}>"

    def _download(self) -> NDArray[np.uint8]:
        if isinstance(self._memory, np.ndarray):
            return self._memory.copy()
        host = empty_host((math.prod(self._shape) * self._bits.itemsize,), np.uint8)
        self._memory.download(host)
        return host
