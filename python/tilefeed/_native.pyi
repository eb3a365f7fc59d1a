"""The extension that python/native builds. What may take long releases the GIL."""

import enum
from collections.abc import Sequence
from typing import Any, final

import numpy as np
from numpy.typing import NDArray

MAX_PIXELS: int
MAX_SIDE: int

def version() -> str: ...
def usable_cpus() -> int: ...
def cuda_unavailable_reason(gpu: int, /) -> str | None: ...

# bind_plans.cpp

class Match(enum.Enum):
    pillow13 = 0
    pillow12 = 1
    torchvision = 2

class DType(enum.Enum):
    float32 = 0
    float16 = 1
    bfloat16 = 2
    uint8 = 3

class Layout(enum.Enum):
    native = 0
    chw = 1
    patches = 2

@final
class Recipe:
    def settings(self) -> str: ...

@final
class Plan:
    def shape(self) -> list[int]: ...
    def output_bytes(self) -> int: ...
    def images(self) -> list[tuple[Any, ...]]: ...
    def side_outputs(self) -> list[tuple[str, list[int], list[int], str, int]]: ...

def presets() -> list[tuple[str, str]]: ...
def recipe_from_config(model: str, overrides: str, match: Match, /) -> Recipe: ...
def recipe_from_json(json: str, overrides: str, match: Match, /) -> Recipe: ...
def make_plan(
    recipe: Recipe,
    sizes: Sequence[tuple[int, int]],
    dtype: DType,
    layout: Layout,
    padded: bool,
    images_per_sample: Sequence[int],
    /,
) -> Plan: ...

# bind_files.cpp

class WarningKind(enum.Enum):
    alpha_dropped = 0
    gray16_clipped = 1
    more_pages = 2
    damaged = 3

@final
class DecodeOptions:
    def __init__(
        self, max_pixels: int, white_background: bool, scale_gray16: bool, turn_upright: bool, dpi: float
    ) -> None: ...

@final
class Document:
    def page_count(self) -> int: ...
    def page_size(self, page: int, /) -> tuple[int, int]: ...
    def decode(self, page: int, /) -> tuple[NDArray[np.uint8], list[tuple[WarningKind, str]]]: ...

def open_path(path: str, options: DecodeOptions, /) -> Document: ...
def open_bytes(file: bytes, options: DecodeOptions, /) -> Document: ...

# bind_tensors.cpp

class Alpha(enum.Enum):
    drop = 0
    blend = 1
    blend_float32 = 2

@final
class Pixels:
    def size(self) -> tuple[int, int]: ...

@final
class Array:
    def shape(self) -> list[int]: ...
    def dtype(self) -> str: ...
    def image(self, index: int, channels_first: bool, alpha: Alpha, /) -> Pixels: ...

@final
class DeviceBuffer:
    def __init__(self, nbytes: int, gpu: int, /) -> None: ...
    def upload(self, host: bytes, /) -> None: ...
    def download(self, host: NDArray[np.uint8], /) -> None: ...
    def export(self, shape: Sequence[int], dtype: DType, gpu: int, /) -> Any: ...

@final
class Gpu:
    def __init__(self, gpu: int, /) -> None: ...
    def run(self, plan: Plan, pixels: Sequence[Pixels], output: Array, stream: int, wait: bool, /) -> None: ...

def import_input(source: object, /) -> Array: ...
def import_output(source: object, /) -> Array | None: ...
def arrow_bytes(capsule: object, /) -> NDArray[np.uint8]: ...
def export_host(memory: NDArray[np.uint8], shape: Sequence[int], dtype: DType, /) -> Any: ...
def run_cpu(plan: Plan, pixels: Sequence[Pixels], output: Array, threads: int, /) -> None: ...
