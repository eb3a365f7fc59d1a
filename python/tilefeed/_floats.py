"""Arrays that do not hold bytes, taken as the match's stock processor takes them."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from . import _native, _torch
from ._errors import Lacking
from ._recipe import Recipe


def is_wide(image: object) -> bool:
    """Whether it is an array whose elements are not bytes."""
    return bool(getattr(getattr(image, "dtype", None), "itemsize", 1) != 1)


def adapted(images: Sequence[Any], recipe: Recipe) -> tuple[list[Any], Recipe]:
    """Images that the returned recipe reads, and turns into the stock bits for `images`. Each is one image."""
    if recipe.match == "torchvision":
        if not all(str(getattr(image, "dtype", "")).endswith("float32") for image in images):
            raise Lacking("with the torchvision match, the images must all be uint8 or all be float32")
        return list(images), _changed(recipe, float_pixels=True)

    settings = recipe.settings
    spec = _native.spec_of_class(settings.get("image_processor_type", ""))
    if spec is None or not spec.takes_floats_with_pillow or not settings.get("do_resize"):
        raise Lacking("this model's Pillow processor does not start by turning floats into bytes; pass uint8")
    are_fractions = [is_wide(image) and not _holds_whole_numbers(image) for image in images]
    if any(are_fractions):
        if not all(are_fractions):
            raise Lacking("Pillow scales the images with fractions and not those without, so they cannot share a call")
        if settings["do_rescale"]:
            raise Lacking("the images are from 0 to 1 already, so do_rescale must be off")
        recipe = _changed(recipe, do_rescale=True, rescale_factor=1 / 255)
    return [_as_bytes(image, any(are_fractions)) if is_wide(image) else image for image in images], recipe


@functools.lru_cache(maxsize=32)
def _changed(recipe: Recipe, **overrides: object) -> Recipe:
    return Recipe(recipe, overrides=overrides)


def _holds_whole_numbers(image: Any) -> bool:
    """With the tolerance of `numpy.allclose`. A sample settles it for nearly every picture."""

    def is_whole(part: Any) -> bool:
        whole = part // 1
        return bool((part - whole <= 1e-8 + 1e-5 * abs(whole)).all())

    return is_whole(image[::16, ::16]) and is_whole(image)


def _as_bytes(image: Any, scales: bool) -> Any:
    """As transformers does for Pillow, it rounds a product to float32 and then truncates."""
    least, most, limit = float(image.min()), float(image.max()), 1 if scales else 255
    if not 0 <= least <= most <= limit:
        raise ValueError(f"an image has values from {least} to {most}; Pillow's processors need them from 0 to {limit}")
    factor = 255 // limit
    if _torch.owns(image):
        return ((image.float() if image.itemsize < 4 else image) * factor).float().byte()
    if image.dtype != np.float32:
        return (image.astype(np.float64) * factor).astype(np.float32).astype(np.uint8)
    return (image * factor).astype(np.uint8)
