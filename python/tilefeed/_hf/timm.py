"""What an `ImageProcessor` does for `TimmWrapperImageProcessor`, whose only setting is a torchvision pipeline."""

import functools
import json
from typing import Any

from transformers.image_processing_base import BatchFeature
from transformers.image_transforms import to_pil_image
from transformers.image_utils import make_flat_list_of_images

from .. import _torch
from .._options import Match
from .._preprocess import preprocess as run
from .._recipe import Recipe
from .._stock import TIMM
from .._transforms import steps_of
from .classes import stock_class


@functools.lru_cache(maxsize=32)
def _cached_recipe(steps: str, match: Match) -> Recipe:
    return Recipe({"transforms": json.loads(steps)}, match=match)


def recipe_of(processor: Any) -> Recipe:
    """The pipeline is read in each call, since its owner may change it."""
    return _cached_recipe(json.dumps(steps_of(processor.val_transforms)), processor._options.match)


@functools.lru_cache(maxsize=32)
def _dtype_of(recipe: Recipe) -> str:
    steps = recipe.settings["transforms"]
    return "float32" if any(step["type"] == "ToTensor" or step.get("dtype") == "float32" for step in steps) else "uint8"


def preprocess(processor: Any, images: Any, return_tensors: str | None = "pt") -> BatchFeature:
    """The stock class keeps what is not RGB, and a bare tensor, which it resizes in floats."""
    import torch

    options = processor._options
    if return_tensors == "pt" and not _torch.owns(images):
        images = [to_pil_image(image) for image in make_flat_list_of_images(images)]
        if images and all(image.mode == "RGB" for image in images):
            recipe = recipe_of(processor)
            batch = run(
                images,
                recipe,
                device=processor.device,
                dtype=options.dtype or _dtype_of(recipe),
                padded=True,
                threads=options.threads,
                framework="torch",
            )
            return BatchFeature({"pixel_values": batch.pixel_values})
    pixels = stock_class(TIMM).preprocess(processor, images, return_tensors)["pixel_values"]
    return BatchFeature({"pixel_values": pixels.to(processor.device, options.dtype and getattr(torch, options.dtype))})
