"""The tensor that needs no array library."""

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _gpus, _native
from ._host_memory import empty_host
from ._options import device_name
from ._pickles import versioned

_DLPACK_CPU = (1, 0)


class Tensor:
    """A result that is in no array library's memory. Any library's `from_dlpack` takes it without a copy.

    Its values are complete, so it may be used on any stream.
    """

    def __init__(self, shape: tuple[int, ...], dtype: str, gpu: int | None, content: bytes | None = None) -> None:
        self._shape, self._dtype, self._gpu = shape, dtype, gpu
        self._bits = np.dtype("uint16" if dtype == "bfloat16" else dtype)
        self._nbytes = math.prod(shape) * self._bits.itemsize
        if gpu is None:
            self._host = empty_host((self._nbytes,), np.uint8)
            self._exporter = _native.export_host(self._host, shape, _native.DType[dtype])
            if content is not None:
                self._host[:] = np.frombuffer(content, np.uint8)
        else:
            device = _gpus.get(gpu)
            self._buffer = device.native.allocate(self._nbytes)
            self._exporter = self._buffer.export(shape, _native.DType[dtype])
            if content is not None:
                self._buffer.upload(content, device.own_stream())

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

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if self._gpu is not None or self._dtype == "bfloat16":
            what = "bfloat16" if self._gpu is None else f"memory on {self.device}"
            raise TypeError(f"NumPy cannot hold {what}; call numpy() for a copy that it can")
        array = self._host.view(self._bits).reshape(self._shape)
        if copy is False and dtype is not None and np.dtype(dtype) != array.dtype:
            raise ValueError(f"the tensor is {self._dtype}, so it cannot be {np.dtype(dtype)} without a copy")
        return array.astype(array.dtype if dtype is None else dtype, copy=bool(copy))

    def __dlpack__(
        self,
        /,
        *,
        stream: Any = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        """As the array API standard defines it. The values are complete, so `stream` has nothing to wait for."""
        moves = dl_device is not None and tuple(dl_device) != self.__dlpack_device__()
        if moves and tuple(dl_device or ()) != _DLPACK_CPU:
            raise BufferError(f"the tensor is on {self.device}, and can be exported only there or to the CPU")
        if moves and copy is False:
            raise BufferError(f"the tensor is on {self.device}, so it cannot be exported to the CPU without a copy")
        lent = self._copy(to_host=moves) if moves or copy else self
        if lent._gpu is not None:
            lent._buffer.note_shared()
        return lent._exporter.__dlpack__(max_version=max_version)

    def __dlpack_device__(self, /) -> tuple[int, int]:
        device_type, number = self._exporter.__dlpack_device__()
        return device_type, number

    def __reduce__(self) -> tuple[object, ...]:
        return versioned(Tensor, self._shape, self._dtype, self._gpu, self._download().tobytes())

    def __repr__(self) -> str:
        return f"<tilefeed.Tensor on {self.device}: {self._dtype} {self._shape}>"

    def _copy(self, to_host: bool) -> "Tensor":
        other = Tensor(self._shape, self._dtype, None if to_host else self._gpu)
        if other._gpu is None:
            self._download(other._host)
        else:
            device = _gpus.get(other._gpu)
            other._buffer.copy_from(self._buffer, self._nbytes, device.own_stream())
            device.native.wait(device.own_stream())
        return other

    def _download(self, host: NDArray[np.uint8] | None = None) -> NDArray[np.uint8]:
        """Copies the bytes to `host`, or to a new array."""
        host = empty_host((self._nbytes,), np.uint8) if host is None else host
        if self._gpu is None:
            host[:] = self._host
        else:
            self._buffer.download(host, _gpus.get(self._gpu).own_stream())
        return host
