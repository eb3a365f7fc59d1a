"""Everything about a batch that follows from its sizes."""

import functools
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._inputs import Inputs, Sizes
from ._options import Channels, Layout, Size, dtype_name, one_of
from ._recipe import Config, Recipe, as_recipe


class ImageInfo(NamedTuple):
    """What one image of a batch becomes."""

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


class Plan:
    """The shape of a batch, and what each image becomes. Immutable. `plan` and `preprocess` make one."""

    def __init__(
        self,
        recipe: Recipe,
        sizes: list[tuple[int, int]],
        dtype: str,
        layout: str,
        padded: bool,
        images_per_sample: list[int],
    ) -> None:
        self._arguments = recipe, sizes, dtype, layout, padded, images_per_sample
        self._dtype = dtype
        native_layout = _native.Layout[one_of("layout", layout, _native.Layout.__members__)]
        self._handle = _native.make_plan(
            recipe._handle, sizes, _native.DType[dtype], native_layout, bool(padded), images_per_sample
        )

    @property
    def shape(self) -> tuple[int, ...]:
        """That of `pixel_values`."""
        return tuple(self._handle.shape())

    @property
    def dtype(self) -> str:
        return self._dtype

    @property
    def nbytes(self) -> int:
        return self._handle.output_bytes()

    @functools.cached_property
    def images(self) -> tuple[ImageInfo, ...]:
        return tuple(
            ImageInfo(Size(*source), Size(*resized), Size(*tile), *counts)
            for source, resized, tile, *counts in self._handle.images()
        )

    def side_outputs(self) -> dict[str, NDArray[Any]]:
        """The integer tensors that go with the pixels, such as `image_grid_thw`, under Hugging Face's names.

        A mask of pixels has one value for each tile, so it is a read-only view that repeats those.
        """
        outputs = {}
        for name, shape, values, dtype, repeat in self._handle.side_outputs():
            array = np.array(values, dtype)
            outputs[name] = (
                array.reshape(shape) if repeat == 1 else np.broadcast_to(array.reshape(*shape[:-2], 1, 1), shape)
            )
        return outputs

    def __reduce__(self) -> tuple[object, ...]:
        return Plan, self._arguments

    def __repr__(self) -> str:
        return f"<tilefeed.Plan of {len(self.images)} image{'s' * (len(self.images) > 1)}: {self.dtype} {self.shape}>"


def plan(
    images: Sizes,
    model: Recipe | Config = "smolvlm",
    *,
    dtype: object = "float32",
    layout: Layout = "native",
    padded: bool = False,
    channels: Channels | None = None,
) -> Plan:
    """Plans what `preprocess` would do with the same arguments. It reads no pixel, and of a file only the header.

    In place of an image, `images` may have its size, as `(width, height)`.
    """
    inputs = Inputs(images, channels)
    by_item = inputs.sizes()
    sizes = [(width, height) for item in by_item for width, height in item]
    return Plan(as_recipe(model), sizes, dtype_name(dtype), layout, padded, inputs.images_per_sample(by_item))
