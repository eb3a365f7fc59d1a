"""A model's settings for video."""

import functools
import json
import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from . import _hub, _native
from ._options import shown
from ._pickles import versioned
from ._recipe import Model, Recipe, plain_setting


def is_video_processor(value: object) -> bool:
    module = sys.modules.get("transformers.video_processing_utils")
    return module is not None and isinstance(value, module.BaseVideoProcessor)


def spec_of_video(stock: Any) -> _native.VideoSpec:
    """Refuses a class that is not transformers' own, since it may do anything to the pixels."""
    kind = getattr(stock, "_stock_class", type(stock))
    if not kind.__module__.startswith("transformers."):
        raise TypeError(f"{kind.__module__}.{kind.__name__} is not one of transformers' own video processors")
    if (spec := _native.video_spec_of_class(kind.__name__)) is None:
        raise ValueError(f"the video processor is {kind.__name__}; {_native.why_no_video(kind.__name__)}")
    return spec


def _config_of(processor: Any) -> dict[str, Any]:
    """A whole `Processor` adds what it knows of tokens."""
    stock = getattr(processor, "video_processor", processor)
    config = stock.to_dict() | {"video_processor_type": f"{spec_of_video(stock).name}VideoProcessor"}
    config |= AS_THEY_STAND
    return config if stock is processor else {**processor.to_dict(), "video_processor": config}


AS_THEY_STAND = {"video_sampling": None, "size_follows_crop": False}
"""For the settings of a processor that exists. Its constructor has derived some from others, and must not again."""


class VideoRecipe(Recipe):
    """The settings of a model's video processor. Immutable, and safe to share between threads.

    Args:
        model: A name from `video_presets`, a model's folder, one config file, a hub id, the content of a
            video_preprocessor_config.json, another `VideoRecipe`, or one of transformers' processors.
        overrides: Settings that win over the model's, such as `{"fps": 1}`.

    Raises:
        ValueError: The processor or a setting is not supported.
        OSError: A file cannot be read.
    """

    def __init__(self, model: Model, *, overrides: Mapping[str, Any] | None = None) -> None:
        if is_video_processor(getattr(model, "video_processor", model)):
            model = _config_of(model)
        elif isinstance(model, VideoRecipe):
            model = model.settings
        elif isinstance(model, str) and _hub.is_id(model):
            model = _hub.download(model, _hub.VIDEO_FILES)
        changes = json.dumps(overrides or {}, default=plain_setting)
        if isinstance(model, Mapping):
            self._video = _native.video_recipe_from_json(json.dumps(model, default=plain_setting), changes)
        elif isinstance(model, str | os.PathLike) and "\0" not in os.fsdecode(model):
            self._video = _native.video_recipe_from_config(
                model if isinstance(model, str) else str(Path(model).absolute()), changes
            )
        else:
            raise TypeError(
                f"model is {shown(model)}; it must be a name, a path, a mapping, a video processor or a VideoRecipe"
            )
        self._adopt(self._video.frame())

    def __reduce__(self) -> tuple[object, ...]:
        return versioned(VideoRecipe, self.settings)

    def __repr__(self) -> str:
        return f"VideoRecipe({self.settings!r})"


def video_presets() -> dict[str, str]:
    """The presets for video, each with the models that have its settings."""
    return dict(_native.video_presets())


_PRESETS = frozenset(video_presets())
_by_name = functools.lru_cache(maxsize=128)(VideoRecipe)


def as_video_recipe(model: Model) -> VideoRecipe:
    """Presets and hub ids are read once. A path is read each time, since its files may change."""
    if isinstance(model, VideoRecipe):
        return model
    is_name = isinstance(model, str) and (model in _PRESETS or _hub.is_id(model))
    return _by_name(model) if is_name else VideoRecipe(model)  # type: ignore[arg-type]


@functools.lru_cache(maxsize=32)
def changed(recipe: VideoRecipe, **settings: bool) -> VideoRecipe:
    return VideoRecipe(recipe.settings | settings)
