"""The small values that the functions take, and their checks."""

import functools
import operator
import re
from collections.abc import Collection
from typing import Any, Literal, NamedTuple, cast

import numpy as np

from . import _native, _torch

Channels = Literal["first", "last"]
Framework = Literal["numpy", "torch", "dlpack"]
Layout = Literal["native", "chw", "patches"]
Match = Literal["pillow13", "pillow12", "torchvision"]

_MAX_THREADS = 1 << 16
_SHORT_DTYPES = {"f32": "float32", "f16": "float16", "bf16": "bfloat16", "u8": "uint8"}  # The command's spellings.


class Size(NamedTuple):
    """In pixels, and in Pillow's order."""

    width: int
    height: int


def shown(value: object) -> str:
    """For a message, which must stay short whatever the user passed."""
    text = repr(value)
    return text if len(text) <= 200 else f"{text[:80]}... ({len(text)} characters)"


def one_of(argument: str, value: object, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{argument} is {shown(value)}; it must be one of {', '.join(map(repr, choices))}")
    return value


def dtype_name(dtype: object) -> str:
    """`dtype` is a name, or a dtype of torch or NumPy."""
    if _torch.owns(dtype):
        dtype = str(dtype).removeprefix("torch.")
    elif isinstance(dtype, np.dtype | type):
        dtype = str(np.dtype(dtype))
    name = one_of("dtype", dtype, [*_native.DType.__members__, *_SHORT_DTYPES])
    return _SHORT_DTYPES.get(name, name)


def resolved_device(device: Any) -> Any:
    """As in the command, "auto" is the GPU if that can be used, and otherwise the CPU."""
    if isinstance(device, str) and device == "auto":
        return "cpu" if _native.cuda_unavailable_reason(_torch.current_gpu()) else "cuda"
    return device


def parse_device(device: object) -> tuple[bool, int | None]:
    """Whether it is a GPU, and its number if it has one."""
    parts = re.fullmatch(r"(cpu|cuda|reference)(?::(\d{1,4}))?", str(resolved_device(device)))
    if parts is None:
        raise ValueError(f"device is {shown(device)}; it must be 'cpu', 'cuda', 'cuda:N', 'auto' or 'reference'")
    return parts[1] == "cuda", None if parts[2] is None else int(parts[2])


def checked_threads(threads: int) -> int:
    if not 0 <= (count := operator.index(threads)) <= _MAX_THREADS:
        raise ValueError(f"threads is {threads}; it must be from 1 to {_MAX_THREADS}, or 0 for all CPUs")
    return count


def device_name(gpu: int | None) -> str:
    return "cpu" if gpu is None else f"cuda:{gpu}"


def checked_match(match: Match | None) -> Match:
    """None is the installed Pillow's."""
    return cast("Match", one_of("match", installed_match() if match is None else match, _native.Match.__members__))


@functools.cache
def installed_match() -> Match:
    """The match for the installed Pillow, or for the newest if there is none."""
    try:
        import PIL  # Only its version: PIL.Image stays unloaded.
    except ImportError:
        return "pillow13"
    return "pillow13" if int(PIL.__version__.partition(".")[0]) >= 13 else "pillow12"
