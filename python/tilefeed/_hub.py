"""The config files of a model on the Hugging Face hub."""

import importlib.util
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

_FILES = ("preprocessor_config.json", "processor_config.json", "config.json", "tokenizer_config.json")
VIDEO_FILES = ("video_preprocessor_config.json", *_FILES)


def is_id(name: str) -> bool:
    """Whether `name` looks like "org/name" and is no path here. Without huggingface_hub, only its cache is read."""
    looks_like_one = re.fullmatch(r"\w[\w.-]{0,95}/\w[\w.-]{0,95}", name, re.ASCII) is not None and not name.endswith(
        ".json"
    )
    return looks_like_one and not Path(name).exists() and importlib.util.find_spec("huggingface_hub") is not None


def download(model_id: str, files: tuple[str, ...] = _FILES, /, **options: Any) -> str:
    """Returns their folder in the hub's cache. No weights are fetched. `options` are those of `hf_hub_download`."""
    from huggingface_hub import errors, hf_hub_download

    paths = []
    try:
        for name in files:
            with suppress(errors.EntryNotFoundError):  # A model need not have them all.
                paths.append(hf_hub_download(model_id, name, **options))
    except (OSError, ValueError) as error:
        raise ValueError(
            f'unknown model "{model_id}": it is no folder, file or preset, and the hub says: {error}'
        ) from error
    if not paths:
        raise ValueError(
            f'unknown model "{model_id}": it is no folder, file or preset, and no config of that id could be fetched '
            "from the hub or found in its cache"
        )
    return str(Path(paths[0]).parent)
