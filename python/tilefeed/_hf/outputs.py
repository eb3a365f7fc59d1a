"""Puts one contiguous tensor into the lists and arrays that each stock processor returns, without copying it."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
from transformers.image_processing_base import BatchFeature

from .. import _torch
from .._plan import Plan
from .mask import device_mask, host_mask

_T = TypeVar("_T")


class Result(NamedTuple):
    pixels: Any
    """A NumPy array or a torch tensor."""
    plan: Plan
    padded: bool
    images_per_sample: Sequence[int]
    settings: Mapping[str, Any]

    @property
    def stacks(self) -> bool:
        return self.settings["return_tensors"] is not None

    def tiles_by_image(self) -> list[Any]:
        """Each image's [tiles, 3, height, width], of a batch that is not padded."""
        flat, size = self.pixels.reshape(-1), self.pixels.itemsize
        return [
            flat[image.offset_bytes // size : (image.offset_bytes + image.nbytes) // size].reshape(
                image.tiles, 3, image.tile.height, image.tile.width
            )
            for image in self.plan.images
        ]

    def tiles(self) -> Any:
        """A list of all tiles, or their stack. `BatchFeature` refuses to stack a list of different sizes."""
        if self.pixels.ndim == 1:
            return [tile for image in self.tiles_by_image() for tile in image]
        return self.listed(self.pixels)

    def listed(self, stack: Any) -> Any:
        """For a value that the stock processor builds as a list, and stacks only for `return_tensors`."""
        return stack if self.stacks else list(stack)

    def by_sample(self, values: Iterable[_T]) -> list[list[_T]]:
        if len(self.images_per_sample) == 1:
            return [list(values)]
        rest = iter(values)
        return [list(itertools.islice(rest, count)) for count in self.images_per_sample]

    def grids(self) -> dict[str, list[list[int]]]:
        sides = self.plan._sides
        return {"rows": self.by_sample(sides["rows"].values), "cols": self.by_sample(sides["cols"].values)}

    def side(self, name: str) -> Any:
        return self.plan._sides[name].array()

    def pairs(self, name: str) -> list[tuple[int, ...]]:
        return [tuple(pair) for pair in self.side(name).tolist()]

    def feature(self, skip_tensor_conversion: list[str] | None = None, **data: Any) -> BatchFeature:
        wanted = self.settings["return_tensors"]
        is_converted = wanted == "pt" and all(map(_torch.owns, data.values()))
        return BatchFeature(data, None if is_converted else wanted, skip_tensor_conversion)


def single_view(result: Result) -> BatchFeature:
    return result.feature(pixel_values=result.tiles())


def gemma3(result: Result) -> BatchFeature:
    return result.feature(pixel_values=result.tiles(), num_crops=result.side("num_crops").tolist())


def got_ocr2(result: Result) -> BatchFeature:
    return result.feature(pixel_values=result.tiles(), num_patches=result.side("num_patches").tolist())


def qwen2_vl(result: Result) -> BatchFeature:
    return result.feature(pixel_values=result.pixels, image_grid_thw=result.side("image_grid_thw"))


def siglip2(result: Result) -> BatchFeature:
    return result.feature(
        pixel_values=result.listed(result.pixels),
        pixel_attention_mask=result.listed(result.side("pixel_attention_mask")),
        spatial_shapes=result.pairs("spatial_shapes"),
    )


def pixtral(result: Result) -> BatchFeature:
    pixels = result.pixels if result.padded else result.tiles()
    return result.feature(pixel_values=pixels, image_sizes=result.pairs("image_sizes"))


def llava_next(result: Result) -> BatchFeature:
    images = result.plan.images
    if result.padded or len({image.tiles for image in images}) == 1:
        pixels = result.listed(result.pixels.reshape(len(images), -1, *result.pixels.shape[-3:]))
    else:
        pixels = result.tiles_by_image()
    return result.feature(pixel_values=pixels, image_sizes=result.pairs("image_sizes"))


def granite_docling(result: Result) -> BatchFeature:
    mask = result.side("pixel_attention_mask")
    return result.feature(["rows", "cols"], pixel_values=result.pixels, pixel_attention_mask=mask, **result.grids())


def idefics3(result: Result) -> BatchFeature:
    pixels = result.pixels
    tiles = list(map(sum, result.by_sample([image.tiles for image in result.plan.images])))
    even = len(set(tiles)) == 1
    if result.padded:
        if result.plan.dtype == "uint8" and not even:  # The stock padding is float32, and the batch is promoted.
            pixels = pixels.astype(np.float32) if isinstance(pixels, np.ndarray) else pixels.float()
        feature = result.feature(pixel_values=pixels, pixel_attention_mask=_pixel_mask(pixels, tiles))
    elif even and result.stacks:
        feature = result.feature(pixel_values=pixels.reshape(len(tiles), -1, *pixels.shape[1:]))
    elif result.settings["return_tensors"] == "pt":
        raise ValueError(f"the samples have {tiles} tiles, and so make no tensor; pass do_pad=True")
    else:
        rest = iter(pixels)
        feature = result.feature(pixel_values=[list(itertools.islice(rest, count)) for count in tiles])
    if result.settings["return_row_col_info"]:
        feature.data.update(result.grids())
    return feature


def _pixel_mask(pixels: Any, tiles: Sequence[int]) -> Any:
    height, width = pixels.shape[-2:]
    if getattr(pixels, "is_cuda", False):
        return device_mask(tiles, height, width, pixels.device)
    return host_mask(tiles, height, width)
