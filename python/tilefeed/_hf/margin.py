"""Nougat's `do_crop_margin`. It depends on the pixels, which a plan never sees, so the image is cropped first."""

from typing import Any

import numpy as np
from PIL import Image

from .._errors import Lacking
from .._floats import is_wide

_LEAST_BLANK = 200


def without_margin(image: Any, match: str) -> Any:
    """The smallest part that holds every dark pixel. `image` is as `channels_last` gives it."""
    is_pillows = isinstance(image, Image.Image)
    if not is_pillows and (is_wide(image) or image.shape[-1] == 4):
        raise Lacking("do_crop_margin needs gray or RGB bytes")
    gray = _torchvision_gray(image) if match == "torchvision" else _pillow_gray(image)
    by_row, by_column, lightest = gray.min(axis=1), gray.min(axis=0), gray.max()
    darkest = by_row.min()
    if darkest == lightest:
        return image
    number = np.float32 if match == "torchvision" else np.float64

    def dark_range(minima: Any) -> tuple[int, int]:
        dark = np.flatnonzero((minima - darkest).astype(number) / number(lightest - darkest) * 255 < _LEAST_BLANK)
        return int(dark[0]), int(dark[-1]) + 1

    (top, bottom), (left, right) = dark_range(by_row), dark_range(by_column)
    return image.crop((left, top, right, bottom)) if is_pillows else image[top:bottom, left:right]


def _on_host(image: Any) -> Any:
    return np.asarray(image.cpu() if hasattr(image, "cpu") else image)


def _pillow_gray(image: Any) -> Any:
    if not isinstance(image, Image.Image):
        pixels = _on_host(image)
        image = Image.fromarray(pixels[..., 0] if pixels.shape[-1] == 1 else pixels)
    return np.asarray(image.convert("L"))


def _torchvision_gray(image: Any) -> Any:
    import torch
    from torchvision.transforms.v2.functional import rgb_to_grayscale

    planes = np.moveaxis(np.atleast_3d(_on_host(image)), -1, 0).copy()
    return rgb_to_grayscale(torch.from_numpy(planes).expand(3, -1, -1))[0].numpy()
