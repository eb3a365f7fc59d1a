"""The pixels of a PIL image, as transformers' `convert_to_rgb` sees them, and without a copy where Pillow allows."""

import sys
from typing import TYPE_CHECKING, TypeGuard

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._host_memory import empty_host

if TYPE_CHECKING:
    from PIL.Image import Image


def is_image(value: object) -> "TypeGuard[Image]":
    module = sys.modules.get("PIL.Image")
    return module is not None and isinstance(value, module.Image)


def lost_range(image: "Image") -> str | None:
    """What to warn of, if the samples are wider than a byte and becoming one spoils them."""
    if not image.mode.startswith(("I", "F")):
        return None
    samples = np.asarray(image)
    low, high = samples.min(), samples.max()
    if not 0 <= low <= high <= 255 or (image.mode == "F" and 0 < high <= 1):
        return f"its mode is {image.mode}, with samples from {low} to {high}, which are read as 0 to 255 and not scaled"
    return None


def read(image: "Image") -> tuple[NDArray[np.uint8], _native.Alpha]:
    """An array [height, width, 1 or 4], and the meaning of its fourth channel."""
    image.load()  # Loading may change the mode and the size.
    if "A" in image.getbands() or image.info.get("transparency") is not None:
        return _storage(image if image.mode == "RGBA" else image.convert("RGBA")), _native.Alpha.blend
    if image.mode not in ("RGB", "RGBX", "L"):
        image = image.convert("L" if image.mode == "1" else "RGB")
    return _storage(image), _native.Alpha.drop


def _storage(image: "Image") -> NDArray[np.uint8]:
    """Pillow keeps four bytes for a pixel of colour."""
    import PIL.Image

    shape = (image.height, image.width, 1 if image.mode == "L" else 4)
    # Arrow export came in Pillow 11.2. Before 13 it ignores padding between rows, and crashes on an image that is a
    # view of foreign memory, which is what `readonly` marks.
    rows_are_packed = PIL.Image.core.get_alignment() == 1  # type: ignore[attr-defined]
    if hasattr(image, "__arrow_c_array__") and rows_are_packed and not image.readonly:
        try:
            return _native.arrow_bytes(image.__arrow_c_array__()[1]).reshape(shape)
        except ValueError:  # Above 16 MiB, an image is in several blocks.
            pass
    # Pasting copies whole rows, several times as fast as `tobytes` packs them.
    copy = empty_host(shape, np.uint8)
    mode = "L" if image.mode == "L" else "RGBX"
    view = PIL.Image.frombuffer(mode, image.size, copy, "raw", mode, 0, 1)
    view.im.paste(image.im, (0, 0, *image.size))
    return copy
