"""A model's preprocessing settings."""

import functools
import json
import os
from collections.abc import Mapping
from typing import Any, Protocol, TypeAlias, cast

import numpy as np

from . import _hub, _native, _stock, _transforms
from ._options import Match, checked_match, shown
from ._pickles import versioned


class _Processor(Protocol):
    """One of transformers' image processors, or a whole `Processor`."""

    def to_dict(self) -> dict[str, Any]: ...


Model: TypeAlias = "str | os.PathLike[str] | Mapping[str, Any] | Recipe | _Processor"


def presets() -> dict[str, str]:
    """The presets' names, each with the models that have its settings."""
    return dict(_native.presets())


def plain_setting(value: object) -> object:
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    raise TypeError(f"a setting holds a {type(value).__name__}, which has no form in JSON")


class Recipe:
    """A model's preprocessing settings. Immutable, and safe to share between threads.

    Args:
        model: A preset's name, a model's folder, one config file, a hub id such as "org/name", the content of a
            preprocessor_config.json, another `Recipe`, or one of transformers' processors.
        overrides: Settings that win over the model's, such as `{"max_pixels": 200_000}`.
        match: Whose bits to reproduce. By default those of the installed Pillow, or of the recipe that is given.
            A class that transformers has only for torchvision always matches that.

    Raises:
        ValueError: The processor or a setting is not supported.
        OSError: A file cannot be read.
    """

    def __init__(
        self, model: Model = "smolvlm", *, overrides: Mapping[str, Any] | None = None, match: Match | None = None
    ) -> None:
        if _stock.is_processor(model):
            processor: Any = model
            match = match or _stock.default_match(_stock.image_processor_of(processor))
            model = processor.recipe if hasattr(processor, "_family") else _stock.config_of(processor)
        if isinstance(model, Recipe):
            match = match or model.match
            model = model.settings
        elif isinstance(model, str) and _hub.is_id(model):
            model = _hub.download(model)
        options = (
            json.dumps({} if overrides is None else overrides, default=plain_setting),
            _native.Match[checked_match(match)],
        )
        if isinstance(model, str | os.PathLike) and "\0" in os.fsdecode(model):
            raise ValueError(f"the model {shown(model)} has a null character")
        if isinstance(model, Mapping):
            handle = _native.recipe_from_json(json.dumps(model, default=plain_setting), *options)
        elif isinstance(model, str):
            handle = _native.recipe_from_config(model, *options)
        elif isinstance(model, os.PathLike):
            # Path("./clip") has lost its dot, and would be taken for the preset.
            path = os.fspath(model)
            handle = _native.recipe_from_config(f"./{path}" if path in _PRESETS else path, *options)
        else:
            raise TypeError(f"model is a {type(model).__name__}; it must be a name, a path, a mapping or a processor")
        self._adopt(handle)

    def _adopt(self, handle: _native.Recipe) -> None:
        self._handle = handle
        self._match = cast("Match", self._handle.match().name)
        self._identity = self._handle.settings(), self._match
        self._alpha = _native.Alpha.blend_float32 if self._match == "torchvision" else _native.Alpha.blend
        settings = self.settings
        if "transforms" in settings or "pretrained_cfg" in settings:
            self._alpha = _native.Alpha.drop  # A pipeline's images are those of Pillow's `convert("RGB")`.
        self._takes_floats = bool(settings.get("float_pixels"))
        self._rescales = bool(settings.get("do_rescale", True))
        self._converts_late = _transforms.converts_late(settings.get("transforms", ()))

    @classmethod
    def from_transforms(cls, transforms: object, *, match: Match | None = None) -> "Recipe":
        """The recipe that gives the bits of a torchvision pipeline on PIL images, as timm and open_clip build them.

        Args:
            transforms: A `Compose` of either API, a list of transforms, or one. They may resize, crop the centre, pad,
                convert to RGB and to a tensor, and normalise.
            match: The Pillow whose bits to reproduce. By default the installed one.

        Raises:
            ValueError: A step, an argument or their order is not supported.
        """
        return cls({"transforms": _transforms.steps_of(transforms)}, match=match)

    @property
    def settings(self) -> dict[str, Any]:
        """The settings in effect, from which `Recipe` makes the same recipe."""
        return cast("dict[str, Any]", json.loads(self._handle.settings()))

    @property
    def match(self) -> Match:
        return self._match

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Recipe):
            return NotImplemented
        return self._identity == other._identity

    def __hash__(self) -> int:
        return hash(self._identity)

    def __reduce__(self) -> tuple[object, ...]:
        # The receiver may have neither the model's folder nor the same Pillow.
        return versioned(functools.partial(Recipe, match=self.match), self.settings)

    def __repr__(self) -> str:
        return f"Recipe({self.settings!r}, match={self._match!r})"


_PRESETS = frozenset(presets())
_by_name = functools.lru_cache(maxsize=128)(Recipe)


def is_preset(model: object) -> bool:
    return isinstance(model, str) and model in _PRESETS


def as_recipe(model: Model) -> Recipe:
    """Presets and hub ids are read once. A path is read each time, since its files may change."""
    if isinstance(model, Recipe):
        return model
    return _by_name(model) if isinstance(model, str) and (model in _PRESETS or _hub.is_id(model)) else Recipe(model)
