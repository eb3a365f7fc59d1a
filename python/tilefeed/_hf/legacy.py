"""What the classes that are older than transformers' two kinds of processor lack for a stand-in."""

import inspect
from collections.abc import Iterable, Mapping
from typing import Any

from transformers.image_processing_backends import PilBackend

from .._errors import Lacking
from .._options import Size
from .classes import known_settings, named_parameters, stock_class


def members(family: str) -> dict[str, Any]:
    """They read an image as the Pillow processors do. One for clips has a function that groups its frames."""
    found = {"process_image": PilBackend.process_image, "convert_to_rgb": PilBackend.convert_to_rgb}
    if group := getattr(inspect.getmodule(stock_class(family)), "make_batched", None):
        found["_prepare_images_structure"] = staticmethod(group)
    return found


def check_heights(sizes: Iterable[Size], settings: Mapping[str, Any]) -> None:
    """These classes guess where the channels are even for a PIL image."""
    if settings["input_data_format"] is None and any(size.height in (1, 3) for size in sizes):
        raise Lacking("this class takes a height of 1 or 3 for the channels; pass input_data_format")


def merged_settings(processor: Any, arguments: Mapping[str, Any]) -> dict[str, Any]:
    """A setting is the argument, or else its default, or else the attribute. Of the rest, only `device` counts."""
    settings = dict.fromkeys(known_settings(processor._family))
    for name, default in {**named_parameters(processor._family), "device": None}.items():
        value = arguments.get(name, default)
        settings[name] = getattr(processor, name, None) if value is None else value
    return settings
