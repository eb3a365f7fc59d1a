"""NumPy arrays and DLPack tensors as images."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from . import _native, _torch
from ._errors import Lacking
from ._options import Channels, Size

_CUDA_DEVICE_TYPES = (2, 13)  # kDLCUDA and kDLCUDAManaged.
_LEGACY_DEFAULT_STREAM = 1  # DLPack forbids 0 for it.
_CHANNEL_COUNTS = (1, 3, 4)


class SupportsDLPack(Protocol):
    def __dlpack__(self, /, *, stream: Any = ...) -> Any: ...

    def __dlpack_device__(self, /) -> tuple[Any, int]: ...


class Place(NamedTuple):
    """Where an array is, and whose."""

    gpu: int | None
    is_torchs: bool


_place = functools.cache(Place)


def place_of(value: Any) -> Place | None:
    """None if `value` is not an array."""
    if not (hasattr(value, "__dlpack__") and hasattr(value, "__dlpack_device__")):
        return None
    if _torch.owns(value):
        return _place(value.get_device() if value.is_cuda else None, True)
    device_type, number = value.__dlpack_device__()
    return _place(int(number) if device_type in _CUDA_DEVICE_TYPES else None, False)


def exportable(array: Any, stream: int) -> object:
    """What the extension can import, once the work that is pending on `array` has been ordered before `stream`."""
    if _torch.owns(array):
        return _torch.capsule(array)
    if isinstance(array, np.ndarray):
        return array
    on_gpu = array.__dlpack_device__()[0] in _CUDA_DEVICE_TYPES
    arguments = {"stream": stream or _LEGACY_DEFAULT_STREAM} if on_gpu else {}
    try:
        return array.__dlpack__(max_version=(1, 0), **arguments)
    except TypeError:  # The protocol prescribes this for producers that are older than `max_version`.
        return array.__dlpack__(**arguments)


def _check_dtype(dtype: str, floats: bool) -> None:
    if dtype != "uint8" and not (floats and dtype == "float32"):
        raise TypeError(
            f"its dtype is {dtype}, but pixels must be uint8, from 0 to 255; the range of other types cannot be known. "
            "For floats from 0 to 1, give the recipe do_rescale=False"
        )


@functools.lru_cache(maxsize=256)
def _has_channels_first(shape: tuple[int, ...], channels: Channels | None) -> bool:
    if len(shape) == 2:
        return False
    if len(shape) not in (3, 4):
        raise ValueError(f"its shape is {shape}, but an image has 2 or 3 dimensions, and a batch has 4")
    counts = {"first": shape[-3], "last": shape[-1]}
    fits = [side for side, count in counts.items() if count in _CHANNEL_COUNTS and channels in (None, side)]
    if not fits:
        raise ValueError(f"its shape is {shape}, which does not have 1, 3 or 4 channels {channels or 'first or last'}")
    if len(fits) > 1:
        raise ValueError(f"its shape is {shape}, which is ambiguous; pass channels='first' or channels='last'")
    return fits == ["first"]


def size_of(shape: tuple[int, ...], channels: Channels | None) -> Size:
    """Of each image in an array with channels."""
    height, width = shape[-2:] if _has_channels_first(shape, channels) else shape[-3:-1]
    return Size(width, height)


def refuse_alpha(shape: tuple[int, ...], channels: Channels | None) -> None:
    if len(shape) > 2 and shape[-3 if _has_channels_first(shape, channels) else -1] == 4:
        raise Lacking("an image has four channels that are not bytes; blend or drop its alpha first")


def read(
    array: Any,
    channels: Channels | None,
    alpha: _native.Alpha,
    stream: int,
    floats: bool = False,
    chosen: Sequence[int] | None = None,
) -> list[_native.Pixels]:
    """One image, or the `chosen` ones of a batch, by default all. With `floats`, float32 is taken too."""
    if isinstance(array, np.ndarray) and array.dtype != np.uint8:
        _check_dtype(str(array.dtype), floats)  # DLPack cannot carry every dtype of NumPy's.
    tensor = _native.import_array(exportable(array, stream))
    _check_dtype(tensor.dtype(), floats)
    shape = tensor.shape()
    channels_first = _has_channels_first(shape, channels)
    if tensor.dtype() != "uint8":
        refuse_alpha(shape, channels)
    if len(shape) < 4:
        return [tensor.image(0, channels_first, alpha)]
    return tensor.images(range(shape[0]) if chosen is None else chosen, channels_first, alpha)
