"""A model's preprocessing settings."""

import functools
import json
import os
from collections.abc import Mapping
from typing import Any, TypeAlias, cast

import numpy as np

from . import _native
from ._options import Match, checked_match

Config: TypeAlias = str | os.PathLike[str] | Mapping[str, Any]


def presets() -> dict[str, str]:
    """The presets' names, each with the models that have its settings."""
    return dict(_native.presets())


def _plain(value: object) -> object:
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    raise TypeError(f"a setting holds a {type(value).__name__}, which has no form in JSON")


class Recipe:
    """A model's preprocessing settings. Immutable, and safe to share between threads.

    Args:
        model: A preset's name, a model's folder, one config file, or the content of a preprocessor_config.json.
        overrides: Settings that win over the model's, such as `{"max_pixels": 200_000}`.
        match: Whose bits to reproduce. By default, those of the installed Pillow.

    Raises:
        ValueError: The processor or a setting is not supported.
        OSError: A file cannot be read.
    """

    def __init__(
        self, model: Config = "smolvlm", *, overrides: Mapping[str, Any] | None = None, match: Match | None = None
    ) -> None:
        self._match = checked_match(match)
        options = json.dumps({} if overrides is None else overrides, default=_plain), _native.Match[self._match]
        if isinstance(model, Mapping):
            self._handle = _native.recipe_from_json(json.dumps(model, default=_plain), *options)
        elif isinstance(model, str):
            self._handle = _native.recipe_from_config(model, *options)
        elif isinstance(model, os.PathLike):
            # Path("./clip") has lost its dot, and would be taken for the preset.
            path = os.fspath(model)
            self._handle = _native.recipe_from_config(f"./{path}" if path in _PRESETS else path, *options)
        else:
            raise TypeError(f"model is a {type(model).__name__}; it must be a preset's name, a path or a mapping")
        self._identity = self._handle.settings(), self._match
        self._alpha = _native.Alpha.blend_float32 if self._match == "torchvision" else _native.Alpha.blend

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
        return functools.partial(Recipe, match=self.match), (self.settings,)

    def __repr__(self) -> str:
        return f"Recipe({self.settings!r}, match={self._match!r})"


_PRESETS = frozenset(presets())
_preset = functools.cache(Recipe)


def as_recipe(model: Recipe | Config) -> Recipe:
    """Only presets are kept, since a file may change."""
    if isinstance(model, Recipe):
        return model
    return _preset(model) if isinstance(model, str) and model in _PRESETS else Recipe(model)
