"""Puts a batch's tensors into the lists and arrays that the stock processor returns, without copying them."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from transformers.image_processing_base import BatchFeature

from .. import _torch
from .._native import Form, Pads
from .._preprocess import Batch
from .._stock import only_torchvision
from .classes import behaviour_of, outputs_of, result_type
from .mask import corner_masks, device_mask, host_mask
from .pieces import by_sample, cut, joined_strips, tiles_by_image, tiles_by_sample


class Arrangement:
    """How one family, with one call's settings, arranges its outputs."""

    def __init__(self, family: str, padded: bool, settings: Mapping[str, Any]) -> None:
        self._outputs = [each for each in outputs_of(family, padded) if not each.only_if or settings[each.only_if]]
        self._padded = padded
        self._result_type = result_type(family)
        # A class that can pad stacks its samples itself. The others leave uneven lists to `BatchFeature`.
        self._stacks_samples = settings["return_tensors"] == "pt" and behaviour_of(family).pads != Pads.never
        self._patch = settings.get("patch_size", 0)
        self._pads_with_floats = padded and behaviour_of(family).pads_with_floats
        self._return_tensors = settings["return_tensors"]
        self._left_as_lists = [each.name for each in self._outputs if each.stays_a_list] or None
        self._has_masks = padded and any(each.form == Form.masks for each in self._outputs)
        self._holds_torch = only_torchvision(family)

    def apply(self, batch: Batch, images_per_sample: Sequence[int]) -> BatchFeature:
        tensors = batch.tensors
        masks_on_gpu = self._has_masks and getattr(batch.pixel_values, "is_cuda", False)
        sides = {} if masks_on_gpu else batch.plan._sides()
        data = {}
        is_converted = self._return_tensors == "pt"
        for name, form, _, stays_a_list, is_always_stacked in self._outputs:
            if form == Form.scales:
                samples = by_sample(batch.plan.images, images_per_sample)
                value = [[sample[0].resized.height / sample[0].source.height] for sample in samples if sample]
            elif form == Form.strip:
                value = self._held(joined_strips(tensors[name], batch.plan._tensors[name].parts, self._patch))
            elif name in tensors and form == Form.tiles_by_sample and tensors[name].ndim == 1:
                value = self._uneven_tiles(batch, name, images_per_sample)
            elif name in tensors:
                value = self._pixels(tensors[name], batch.plan._tensors[name].parts, form, images_per_sample)
            elif form == Form.masks and masks_on_gpu:
                corners = [(image.resized.height, image.resized.width) for image in batch.plan.images]
                value = self._listed(
                    corner_masks(corners, batch.pixel_values), Form.array if is_always_stacked else form
                )
            elif name not in sides:
                continue
            elif form == Form.numbers_by_sample:
                value = by_sample(sides[name].values.tolist(), images_per_sample)
            elif sides[name].repeat > 1:
                value = self._listed(self._held(_mask_of_pixels(batch, images_per_sample)), form)
            else:
                value = self._integers(sides[name].array(), Form.array if is_always_stacked else form)
            data[name] = list(value) if stays_a_list and form == Form.tiles else value
            is_converted = is_converted and (stays_a_list or _torch.owns(value))
        return self._result_type(data, None if is_converted else self._return_tensors, self._left_as_lists)

    def _listed(self, stack: Any, form: Form) -> Any:
        """The stock processor builds most forms as lists, and stacks them only for `return_tensors`."""
        return list(stack) if self._return_tensors is None and form != Form.array else stack

    def _held(self, array: Any) -> Any:
        """torchvision's processors hold tensors where Pillow's hold arrays."""
        if not self._holds_torch or not isinstance(array, np.ndarray):
            return array
        import torch

        return torch.from_numpy(array)

    def _integers(self, array: Any, form: Form) -> Any:
        if form == Form.numbers or array.shape == (0,):
            return array.tolist()
        if form == Form.tuples or (form == Form.shapes and not self._holds_torch):
            return [tuple(row) for row in array.tolist()]
        if form in (Form.shapes, Form.tensors):
            import torch

            return list(map(torch.Size if form == Form.shapes else torch.tensor, array.tolist()))
        return self._listed(self._held(array), form)

    def _uneven_tiles(self, batch: Batch, name: str, images_per_sample: Sequence[int]) -> list[list[Any]]:
        """A list of tiles for each sample, where the tiles differ in size."""
        if self._stacks_samples:
            raise ValueError("the tiles differ in size, and so make no tensor; pass do_pad=True")
        pixels, parts, sides = self._held(batch.tensors[name]), batch.plan._tensors[name].parts, batch.plan._sides()
        if "tile_sizes" in sides:
            sizes = sides["tile_sizes"].array().tolist()
            flat = cut(pixels, [3 * height * width for height, width in sizes])
            tiles = [tile.reshape(3, *size) for tile, size in zip(flat, sizes, strict=True)]
        else:
            tiles = [tile for image in tiles_by_image(pixels, parts) for tile in image]
        return by_sample(tiles, tiles_by_sample(parts, images_per_sample))

    def _pixels(self, pixels: Any, parts: Sequence[Any], form: Form, images_per_sample: Sequence[int]) -> Any:
        if self._pads_with_floats and pixels.itemsize == 1 and len(set(tiles_by_sample(parts, images_per_sample))) > 1:
            pixels = pixels.astype(np.float32) if isinstance(pixels, np.ndarray) else pixels.float()
        pixels = self._held(pixels)
        if form == Form.tiles and pixels.ndim == 1:  # Tiles of different sizes, which `BatchFeature` refuses to stack.
            return [tile for image in tiles_by_image(pixels, parts) for tile in image]
        if form == Form.joined_tiles and self._return_tensors is None:
            return tiles_by_image(pixels, parts)
        if form == Form.tiles_by_image:
            if not self._padded and len({(part.tiles, part.tile) for part in parts}) > 1:
                return tiles_by_image(pixels, parts)
            pixels = pixels.reshape(len(parts), -1, *pixels.shape[-3:])
        if form == Form.tiles_by_sample:
            tiles = tiles_by_sample(parts, images_per_sample)
            if len(set(tiles)) == 1 and self._return_tensors is not None:
                return pixels.reshape(len(tiles), -1, *pixels.shape[1:])
            if self._stacks_samples:
                raise ValueError(f"the samples have {tiles} tiles, and so make no tensor; pass do_pad=True")
            return by_sample(pixels, tiles)
        return self._listed(pixels, form)


def _mask_of_pixels(batch: Batch, images_per_sample: Sequence[int]) -> Any:
    pixels = batch.pixel_values
    tiles = tiles_by_sample(batch.plan.images, images_per_sample)
    height, width = pixels.shape[-2:]
    if getattr(pixels, "is_cuda", False):
        return device_mask(tiles, height, width, pixels.device)
    return host_mask(tiles, height, width)
