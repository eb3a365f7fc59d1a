"""From a stock processor's arguments to a recipe."""

import enum
import functools
import json
from collections.abc import Mapping
from typing import Any

import numpy as np
from transformers.image_utils import SizeDict

from .._errors import Lacking
from .._options import Match
from .._recipe import Recipe
from .classes import behaviour_of, is_legacy, known_settings
from .machine import torch_threads

# None of these changes a pixel's value.
_NOT_OF_THE_RECIPE = frozenset(
    ("data_format", "device", "disable_grouping", "image_seq_length", "input_data_format", "return_tensors")
)


def check_arguments(family: str, arguments: Mapping[str, Any]) -> None:
    """Refuses what the stock class does not know, and an order of channels that it would take and then ignore."""
    known = known_settings(family)
    for name in arguments:
        if name not in known:
            raise TypeError(f"{name} is not a setting of {family}ImageProcessor; it has {', '.join(sorted(known))}")
    if arguments.get("data_format") not in (None, "channels_first"):
        kind = Lacking if is_legacy(family) else ValueError
        raise kind(f"data_format is {arguments['data_format']!r}; pixel_values can only be channels_first")


def settings_in_effect(stock: Any, merged: Mapping[str, Any]) -> dict[str, Any]:
    """Most classes use the settings that a call has merged. Some ignore one, or read it from their attributes."""
    behaviour = behaviour_of(stock._family)
    for name in behaviour.switched_by_attribute:
        if (merged[name] is None) != (getattr(stock, name) is None):
            raise ValueError(
                f"{name} is {merged[name]} in the call and {getattr(stock, name)} on the processor, whose own value "
                "decides whether the step runs; set the attribute instead"
            )
    return {
        **merged,
        **{name: getattr(stock, name) for name in behaviour.attribute_settings},
        **{f"own_{name}": getattr(stock, name) for name in behaviour.twofold_settings},
        "do_convert_rgb": merged["do_convert_rgb"] and behaviour.converts_to_rgb,
        "torch_threads": torch_threads(),
        "planar_statistics": False,
    }


def recipe_for(family: str, settings: Mapping[str, Any], match: Match, token_settings: Mapping[str, Any]) -> Recipe:
    """No `processor_class` is named, because what a `Processor` passes is among the settings already."""
    ignored = _NOT_OF_THE_RECIPE.union(behaviour_of(family).constructor_settings)
    config = {name: value for name, value in settings.items() if name not in ignored}
    config |= token_settings
    config["image_processor_type"] = f"{family}ImageProcessor"
    return _cached_recipe(json.dumps(config, sort_keys=True, default=plain_argument), match)


def plain_argument(value: Any) -> Any:
    if isinstance(value, SizeDict):
        return dict(value)
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    raise TypeError(f"a setting is {value!r}; it must be a number, a string, a list or a dict")


@functools.lru_cache(maxsize=32)
def _cached_recipe(config: str, match: Match) -> Recipe:
    """Recipes keep their weights. They are held here and not by a processor, whose attributes are copied and saved."""
    return Recipe(json.loads(config), match=match)
