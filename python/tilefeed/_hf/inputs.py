"""Reads an image as the stock processor would, and with no copy where that changes no pixel."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from PIL import Image
from transformers.image_utils import ChannelDimension

from .._errors import Lacking
from .classes import behaviour_of

_CHANNEL_COUNTS = (1, 3, 4)


def channels_last(stock: Any, image: Any, settings: Mapping[str, Any]) -> Any:
    """A PIL image, or a [height, width, channels] view of an array or tensor."""
    converts = bool(settings["do_convert_rgb"])
    if isinstance(image, Image.Image):
        if image.info.get("transparency") is None and (image.mode == "RGB" or (converts and image.mode == "L")):
            return image
        # What becomes of alpha depends on transformers' version.
        pixels = np.moveaxis(np.asarray(stock.process_image(image, do_convert_rgb=converts)), 0, -1)
    else:
        pixels = _array_view(stock, image, settings["input_data_format"])
        if pixels.shape[-1] == 4 and converts and behaviour_of(stock._family).has_own_blend:
            planar = stock.process_image(image, do_convert_rgb=True, input_data_format=settings["input_data_format"])
            pixels = planar.permute(1, 2, 0)
    return pixels


def stay_gray(images: Iterable[Any], settings: Mapping[str, Any]) -> bool:
    """Whether the images, as `channels_last` gives them, make a tensor of one channel."""
    if settings["do_convert_rgb"]:
        return False
    counts = {3 if isinstance(image, Image.Image) else image.shape[-1] for image in images}
    if counts == {3}:
        return False
    statistics = (settings["image_mean"], settings["image_std"]) if settings["do_normalize"] else ()
    if counts == {1} and all(np.size(each) == 1 for each in statistics):
        return True
    raise Lacking(
        f"an image has {max(counts - {3})} channel(s), but pixel_values can only be RGB, or all gray with one mean "
        "and one std; convert the image, or pass do_convert_rgb=True if the class heeds it"
    )


def _array_view(stock: Any, image: Any, data_format: str | None) -> Any:
    if image.ndim == 2:
        return image[:, :, None]
    if image.ndim != 3:
        raise ValueError(f"an image has the shape {tuple(image.shape)}; it must have 2 or 3 dimensions")
    if data_format is not None:
        first = ChannelDimension(data_format) == ChannelDimension.FIRST
    elif image.shape[0] in _CHANNEL_COUNTS and image.shape[2] in _CHANNEL_COUNTS:
        first = _is_guessed_planar(stock, tuple(image.shape))
    else:
        first = image.shape[0] in _CHANNEL_COUNTS
    return image.swapaxes(0, 1).swapaxes(1, 2) if first else image


def _is_guessed_planar(stock: Any, shape: tuple[int, ...]) -> bool:
    """Lets the stock class guess, and so warn. It moves the channels of a probe only if it takes them to be last."""
    probe = np.zeros(shape, np.uint8)
    probe[0] = 1  # Read as planar, this is all of the first channel.
    seen = np.asarray(stock.process_image(probe))
    return bool(seen.shape == shape and seen[0].all())
