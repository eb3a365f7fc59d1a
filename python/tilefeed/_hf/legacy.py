"""What the classes that are older than transformers' two kinds of processor lack for a stand-in."""

import inspect
from collections.abc import Mapping
from typing import Any

from transformers.image_processing_backends import PilBackend

from .classes import known_settings, named_parameters, stock_class


def members(family: str) -> dict[str, Any]:
    """They read an image as the Pillow processors do. One for clips has a function that groups its frames."""
    found = {"process_image": PilBackend.process_image, "convert_to_rgb": PilBackend.convert_to_rgb}
    if group := getattr(inspect.getmodule(stock_class(family)), "make_batched", None):
        found["_prepare_images_structure"] = staticmethod(group)
    return found


def merged_settings(processor: Any, arguments: Mapping[str, Any]) -> dict[str, Any]:
    """A setting is the argument, or else its default, or else the attribute. Of the rest, only `device` counts."""
    settings = dict.fromkeys(known_settings(processor._family))
    for name, default in {**named_parameters(processor._family), "device": None}.items():
        value = arguments.get(name, default)
        settings[name] = getattr(processor, name, None) if value is None else value
    return settings
