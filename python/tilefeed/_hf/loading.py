"""From any name for a model to its stock processor."""

import copy
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from transformers import is_torchvision_available

# In transformers 5.17 the top-level name demands torchvision, which most Pillow classes do without.
from transformers.models.auto.image_processing_auto import AutoImageProcessor

from .. import _hub, _stock
from .._options import Match, installed_match
from .._recipe import Model, Recipe, is_preset
from .classes import behaviour_of, known_settings, stock_class
from .settings import check_arguments


class Loaded(NamedTuple):
    stock: Any
    match: Match
    token_settings: dict[str, Any]
    """The model's settings that the stock class does not have, such as the tokens in a tile."""


def load(model: Model, match: Match | None, settings: Mapping[str, Any], hub_options: Mapping[str, Any]) -> Loaded:
    """`settings` replace the model's."""
    recipe = None
    if _stock.is_processor(model):
        stock = _stock.image_processor_of(model)
        family = _stock.family_of(stock)
        match = match or _stock.default_match(stock)
        if stock is not model or hasattr(stock, "_family"):
            recipe = _recipe_if_readable(model)
        if settings:
            stock = _from_config(family, stock.to_dict(), settings)
    elif isinstance(model, Mapping):
        stock = _from_config(_family_in(model), model, settings)
    elif isinstance(model, Recipe) or is_preset(model) or _is_hub_cache(model):
        recipe = model if isinstance(model, Recipe) else Recipe(model)
        match = match or (recipe.match if recipe is model else None)
        stock = _from_config(_family_in(recipe.settings), recipe.settings, settings)
    elif isinstance(model, str | os.PathLike):
        stock = AutoImageProcessor.from_pretrained(
            model, backend="pil", trust_remote_code=False, **hub_options, **copy.deepcopy(dict(settings))
        )
        _check_settings(_stock.family_of(stock), settings)
        recipe = _recipe_if_readable(model, hub_options)
    else:
        raise TypeError(f"{type(model).__name__} is not one of transformers' own image processors, or a model's name")
    if _stock.only_torchvision(_stock.family_of(stock)):
        match = "torchvision"
    elif match is None:
        # Where there is torchvision, that is what transformers loads, unless it is told otherwise.
        if is_torchvision_available() and stock_class(_stock.family_of(stock)).__name__.endswith("Pil"):
            _stock.warn_of_torchvision()
        match = installed_match()
    return Loaded(stock, match, {} if recipe is None else _token_settings(recipe, _stock.family_of(stock)))


def _family_in(config: Mapping[str, Any]) -> str:
    name = config.get("image_processor_type") or config.get("feature_extractor_type")
    if name is None and "pretrained_cfg" in config:
        return _stock.TIMM
    if name is None and "transforms" in config:
        raise ValueError("a list of transforms has no class in transformers; run it with tilefeed.preprocess")
    return _stock.family_named(name)


def _is_hub_cache(model: object) -> bool:
    """transformers cannot read such a folder itself."""
    return isinstance(model, str | os.PathLike) and Path(model).name.startswith("models--") and Path(model).is_dir()


def _check_settings(family: str, settings: Mapping[str, Any]) -> None:
    if family == _stock.TIMM and settings:
        raise TypeError(f"{', '.join(settings)} would be ignored, since timm's processor follows only pretrained_cfg")
    check_arguments(family, settings)


def _from_config(family: str, config: Mapping[str, Any], settings: Mapping[str, Any]) -> Any:
    _check_settings(family, settings)
    return stock_class(family).from_dict(copy.deepcopy(dict(config)), **copy.deepcopy(dict(settings)))


def _recipe_if_readable(model: Any, hub_options: Mapping[str, Any] | None = None) -> Recipe | None:
    """The pixels do not need it, so a setting that only `Recipe` refuses, such as a foreign Processor, is no error."""
    options = {name: value for name, value in (hub_options or {}).items() if name != "proxies"}
    with suppress(ValueError, OSError):
        if isinstance(model, str) and _hub.is_id(model):
            model = _hub.download(model, **options)
        elif options.get("subfolder"):
            model = Path(model, options["subfolder"])
        return Recipe(model, match=installed_match())
    return None


def _token_settings(recipe: Recipe, family: str) -> dict[str, Any]:
    others = {"image_processor_type", "planar_statistics", *known_settings(family)}
    others = others - {"image_seq_length"} | set(behaviour_of(family).processor_settings)
    return {name: value for name, value in recipe.settings.items() if name not in others}
