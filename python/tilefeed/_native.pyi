"""The extension that python/native builds. What may take long releases the GIL."""

import enum
import os
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, final

import numpy as np
from numpy.typing import NDArray

LEAST_MAPPED_BYTES: int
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
    def match(self) -> Match: ...
    def stock_dtype(self) -> DType | None: ...
    def whitens_key(self) -> bool: ...
    def tensor_names(self) -> list[str]: ...

@final
class Plan:
    def tensors(self) -> list[tuple[str, list[int], int]]: ...
    def parts(self, tensor: int, /) -> list[tuple[Any, ...]]: ...
    def images(self) -> list[tuple[Any, ...]]: ...
    def side_outputs(self) -> list[tuple[str, list[int], NDArray[np.int64], str, int]]: ...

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

# bind_specs.cpp

class Form(enum.Enum):
    array = 0
    arrays = 1
    tiles = 2
    tiles_by_image = 3
    tiles_by_sample = 4
    numbers = 5
    tuples = 6
    numbers_by_sample = 7
    joined_tiles = 8
    strip = 9
    scales = 10
    shapes = 11
    tensors = 12
    masks = 13
    text = 14

class Pads(enum.Enum):
    never = 0
    always = 1
    if_do_pad = 2
    if_do_pad_or_no_such_setting = 3

@final
class Output:
    name: str
    form: Form
    unpadded_form: Form | None
    only_if: str
    stays_a_list: bool
    is_always_stacked: bool

@final
class StockClass:
    outputs: list[Output]
    pads: Pads
    twofold_settings: list[str]
    keeps_bytes: bool
    pads_with_floats: bool
    processor_settings: list[str]
    converts_to_rgb: bool
    constructor_settings: list[str]
    switched_by_attribute: list[str]
    refused_arguments: list[str]
    returns_bare_pixels: bool
    left_to_stock: list[str]
    attribute_settings: list[str]
    has_own_blend: bool
    counts_samples: bool

@final
class ModelSpec:
    classes: list[str]
    only_torchvision: bool
    is_legacy: bool
    takes_floats_with_pillow: bool
    takes_floats_with_torchvision: bool
    stock: StockClass

def why_unsupported(name: str, /) -> str: ...
def spec_of_class(name: str, /) -> ModelSpec | None: ...

# bind_ones.cpp

def set_to_one(run: NDArray[np.int64], /) -> None: ...

# bind_files.cpp

class WarningKind(enum.Enum):
    alpha_dropped = 0
    gray16_clipped = 1
    more_pages = 2
    damaged = 3
    inexact = 4

@final
class FileOptions:
    def __init__(
        self,
        max_pixels: int,
        white_background: bool,
        scale_gray16: bool,
        turn_upright: bool,
        dpi: float,
        renderer: PdfRenderer,
        password: bytes,
        timeout: float,
    ) -> None: ...

class PdfRenderer(enum.Enum):
    poppler = 0
    pdfium = 1

TIMEOUT_SECONDS: float
_Decoded: TypeAlias = tuple[NDArray[np.uint8], list[tuple[WarningKind, str]]]

@final
class Document:
    def page_count(self) -> int: ...
    def page_size(self, page: int, /) -> tuple[int, int]: ...
    def content(self) -> bytes: ...
    def decode(self, page: int, whiten_key: bool, /) -> _Decoded: ...

def locate(program: os.PathLike[str], pdfium: os.PathLike[str] | None, heif: os.PathLike[str] | None, /) -> None: ...
def open_path(path: str, options: FileOptions, /) -> Document: ...
def open_bytes(name: bytes, file: bytes, options: FileOptions, /) -> Document: ...

# bind_video.cpp

@final
class VideoRecipe:
    def frame(self) -> Recipe: ...

@final
class VideoSpec:
    name: str
    outputs: list[Output]
    pads: Pads

def video_recipe_from_config(model: str, overrides: str, /) -> VideoRecipe: ...
def video_recipe_from_json(json: str, overrides: str, /) -> VideoRecipe: ...
def video_presets() -> list[tuple[str, str]]: ...
def make_video_plan(
    recipe: VideoRecipe, clips: Sequence[tuple[int, int, int, float, float]], dtype: DType, padded: bool, /
) -> tuple[Plan, list[Any]]: ...
def video_spec_of_class(name: str, /) -> VideoSpec | None: ...
def why_no_video(name: str, /) -> str: ...

# bind_batches.cpp

MEMORY_BYTES: int
_Input: TypeAlias = bytes | tuple[bytes, bytes | str] | tuple[Document, list[int]]

@final
class PlanOptions:
    def __init__(self, dtype: DType, layout: Layout, padded: bool, /) -> None: ...

@final
class Batcher:
    def __init__(
        self,
        next_input: Callable[[], _Input | None],
        file: FileOptions,
        pages: str,
        shard: tuple[int, int],
        recipe: Recipe,
        plan: PlanOptions | None,
        pages_per_batch: int,
        tokens_per_batch: int,
        memory_bytes: int,
        threads: int,
        gpu: int | None,
        keep_going: bool,
    ) -> None: ...
    def next(
        self,
    ) -> tuple[list[tuple[int, str, int, bool, _Decoded]], list[tuple[int, str, int, str]], list[str]]: ...

# bind_tensors.cpp

class Alpha(enum.Enum):
    drop = 0
    blend = 1
    blend_float32 = 2

@final
class Pixels:
    def size(self) -> tuple[int, int]: ...
    def is_on_gpu(self) -> bool: ...

@final
class Array:
    def shape(self) -> tuple[int, ...]: ...
    def dtype(self) -> str: ...
    def images(self, chosen: Sequence[int], channels_first: bool, alpha: Alpha, /) -> list[Pixels]: ...
    def image(self, index: int, channels_first: bool, alpha: Alpha, /) -> Pixels: ...

def import_array(source: object, /) -> Array: ...
def import_output(source: object, /) -> Array | None: ...
def arrow_bytes(capsule: object, /) -> NDArray[np.uint8]: ...
def export_host(memory: NDArray[np.uint8], shape: Sequence[int], dtype: DType, /) -> Any: ...
def run_cpu(plan: Plan, pixels: Sequence[Pixels], outputs: Sequence[Array], threads: int, /) -> None: ...
def run_reference(plan: Plan, pixels: Sequence[Pixels], outputs: Sequence[Array], /) -> None: ...

# bind_gpu.cpp. A build without CUDA has only `open_gpu`, which raises.

def open_gpu(number: int, /) -> Gpu: ...

@final
class Stream:
    def handle(self) -> int: ...

@final
class Mark:
    def is_passed(self) -> bool: ...

@final
class Buffer:
    def upload(self, host: bytes, stream: int, /) -> None: ...
    def download(self, host: NDArray[np.uint8], stream: int, /) -> None: ...
    def copy_from(self, other: Buffer, nbytes: int, stream: int, /) -> None: ...
    def note_shared(self) -> None: ...
    def export(self, shape: Sequence[int], dtype: DType, /) -> Any: ...

@final
class PreparedPlan:
    def workspace_bytes(self, pixels: Sequence[Pixels], /) -> int: ...
    def run(self, pixels: Sequence[Pixels], outputs: Sequence[Array], workspace: Array, stream: int, /) -> None: ...

@final
class Gpu:
    def run(
        self,
        plan: Plan,
        pixels: Sequence[Pixels],
        outputs: Sequence[Array],
        stream: int,
        threads: int,
        non_blocking: bool,
        /,
    ) -> None: ...
    def prepare(self, plan: Plan, stream: int, /) -> PreparedPlan: ...
    def wait(self, stream: int, /) -> None: ...
    def is_capturing(self, stream: int, /) -> bool: ...
    def mark(self, stream: int, /) -> Mark: ...
    def make_stream(self) -> Stream: ...
    def allocate(self, nbytes: int, /) -> Buffer: ...
    def empty_cache(self) -> None: ...
