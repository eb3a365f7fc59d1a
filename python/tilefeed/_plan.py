"""Everything about a batch that follows from its sizes."""

import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _native, _torch
from ._options import Size, one_of, parse_device
from ._pickles import versioned
from ._recipe import Recipe

if TYPE_CHECKING:
    from ._prepared import PreparedPlan

_MOST_CACHED_IMAGES = 64
_MOST_CACHED_SIDE_VALUES = 1 << 14


class ImageInfo(NamedTuple):
    """What one image of a batch becomes. The tiles and the bytes are those in `pixel_values`."""

    source: Size
    resized: Size
    """The image that the tiles are cut from."""
    tile: Size
    """With its padding, if any. A model that does not split images has one tile for each."""
    rows: int
    """The grid of tiles; 0 x 0 if the image is not split."""
    cols: int
    tiles: int
    """The grid and the thumbnail."""
    tokens: int
    """Image tokens in the prompt."""
    tile_offset: int
    """The index of its first tile in the output, where tiles of padding count."""
    offset_bytes: int
    """Where its part of the output starts. Padding belongs to a neighbouring image."""
    nbytes: int


class TensorPart(NamedTuple):
    """What one image adds to one tensor. The fields mean what they do in `ImageInfo`."""

    tile: Size
    tiles: int
    tile_offset: int
    offset_bytes: int
    nbytes: int


class TensorInfo(NamedTuple):
    """One of a plan's tensors of pixels."""

    shape: tuple[int, ...]
    nbytes: int
    parts: tuple[TensorPart, ...]
    """One for each image."""


class _Side(NamedTuple):
    """A side output. Each of its values stands for `repeat` elements."""

    shape: list[int]
    values: NDArray[np.int64]
    dtype: str
    repeat: int

    def array(self) -> NDArray[Any]:
        """The caller may change it, so values that a plan keeps are copied."""
        array = self.values.astype(self.dtype, copy=self.values.size <= _MOST_CACHED_SIDE_VALUES)
        if self.repeat == 1:
            return array.reshape(self.shape)
        return np.broadcast_to(array.reshape(*self.shape[:-2], 1, 1), self.shape)


class Plan:
    """The shape of a batch, and what each image becomes. Immutable. `plan` and `preprocess` make one."""

    def __init__(
        self,
        recipe: Recipe,
        sizes: Sequence[tuple[int, int]],
        dtype: str,
        layout: str,
        padded: bool,
        images_per_sample: Sequence[int],
    ) -> None:
        self._arguments = recipe, sizes, dtype, layout, padded, images_per_sample
        native_layout = _native.Layout[one_of("layout", layout, _native.Layout.__members__)]
        handle = _native.make_plan(
            recipe._handle, sizes, _native.DType[dtype], native_layout, bool(padded), images_per_sample
        )
        self._adopt(recipe, dtype, handle)

    def _adopt(self, recipe: Recipe, dtype: str, handle: _native.Plan) -> None:
        self._recipe, self._dtype, self._handle = recipe, dtype, handle
        self._kept_sides: dict[str, _Side] | None = None
        tensors = self._handle.tensors()
        self._shapes = {name: tuple(shape) for name, shape, _ in tensors}
        self._shape, self._nbytes = tuple(tensors[0][1]), tensors[0][2]

    @property
    def shape(self) -> tuple[int, ...]:
        """That of `pixel_values`."""
        return self._shape

    @property
    def dtype(self) -> str:
        return self._dtype

    @property
    def nbytes(self) -> int:
        """Those of `pixel_values`."""
        return self._nbytes

    @functools.cached_property
    def images(self) -> tuple[ImageInfo, ...]:
        return tuple(
            ImageInfo(Size(*source), Size(*resized), Size(*tile), *counts)
            for source, resized, tile, *counts in self._handle.images()
        )

    @property
    def tensors(self) -> dict[str, TensorInfo]:
        """By Hugging Face's names. Most models have only `pixel_values`, which always comes first."""
        return dict(self._tensors)

    @functools.cached_property
    def _tensors(self) -> dict[str, TensorInfo]:
        def parts(tensor: int) -> tuple[TensorPart, ...]:
            return tuple(TensorPart(Size(*tile), *rest) for tile, *rest in self._handle.parts(tensor))

        tensors = enumerate(self._handle.tensors())
        return {name: TensorInfo(tuple(shape), nbytes, parts(index)) for index, (name, shape, nbytes) in tensors}

    def side_outputs(self) -> dict[str, NDArray[Any]]:
        """The integer tensors that go with the pixels, such as `image_grid_thw`, under Hugging Face's names.

        A mask of pixels has one value for each tile, so it is a read-only view that repeats those.
        """
        return {name: side.array() for name, side in self._sides().items()}

    def _sides(self) -> dict[str, _Side]:
        """Plans are cached, so they keep only small side outputs, and make a large one anew for each caller."""
        if self._kept_sides is not None:
            return self._kept_sides
        sides = {side[0]: _Side(*side[1:]) for side in self._handle.side_outputs()}
        if all(side.values.size <= _MOST_CACHED_SIDE_VALUES for side in sides.values()):
            self._kept_sides = sides
        return sides

    def prepare(self, device: object = "cuda") -> "PreparedPlan":
        """Puts the plan's tables on a device, for calls that a CUDA graph can capture and `torch.compile` can trace."""
        from ._prepared import PreparedPlan

        is_gpu, number = parse_device(device)
        if is_gpu and number is None:
            number = _torch.current_gpu()
        return PreparedPlan(self, number if is_gpu else None)

    def __reduce__(self) -> tuple[object, ...]:
        return versioned(Plan, *self._arguments)

    def __repr__(self) -> str:
        return f"<tilefeed.Plan of {len(self.images)} image{'s' * (len(self.images) > 1)}: {self.dtype} {self.shape}>"


_recent_plan = functools.lru_cache(maxsize=256)(Plan)


def cached_plan(
    recipe: Recipe, sizes: tuple[tuple[int, int], ...], dtype: str, layout: str, padded: bool, samples: tuple[int, ...]
) -> Plan:
    """Planning a page takes the host about as long as the GPU takes to run it, so small plans are kept."""
    is_small = len(sizes) <= _MOST_CACHED_IMAGES and len(samples) <= _MOST_CACHED_IMAGES
    return (_recent_plan if is_small else Plan)(recipe, sizes, dtype, layout, padded, samples)
