"""What a `VideoProcessor` does with its videos, once their frames are sampled and its settings are known."""

import functools
import json
from collections.abc import Mapping, Sequence
from typing import Any

import torch
import transformers

from .._errors import Lacking
from .._native import Form, Pads, VideoSpec
from .._preprocess import Batch, preprocess
from .._video_recipe import AS_THEY_STAND, VideoRecipe
from . import machine
from .mask import device_mask, host_mask
from .settings import plain_argument
from .video_inputs import Video

_recipe_from = functools.lru_cache(maxsize=32)(lambda config: VideoRecipe(json.loads(config)))


def _recipe_for(stock: Any, spec: VideoSpec, settings: Mapping[str, Any], floats: bool) -> VideoRecipe:
    """The stock class has sampled the frames already."""
    config = {name: value for name, value in settings.items() if name != "return_tensors"}
    if spec.name == "SmolVLM":
        config["max_image_size"] = stock.max_image_size  # It ignores a call's.
    if spec.name in ("Qwen2VL", "Qwen3VL", "CohereCompass") and config.get("max_video_tokens") is None:
        config["max_video_tokens"] = stock.max_video_tokens
    config |= AS_THEY_STAND | {
        "video_processor_type": f"{spec.name}VideoProcessor",
        "do_sample_frames": False,
        "float_pixels": floats,
        "torch_threads": machine.torch_threads(),
        "budget_before_5_26": machine.is_before(transformers, 5, 26),
    }
    recipe: VideoRecipe = _recipe_from(json.dumps(config, sort_keys=True, default=plain_argument))
    if floats or spec.name.startswith("Molmo"):
        machine.check_libraries(spec.name, config)
    return recipe


def run(
    stock: Any,
    spec: VideoSpec,
    videos: Sequence[Video],
    settings: Mapping[str, Any],
    converts: bool,
    device: str | None,
) -> dict[str, Any]:
    """The stock class's outputs, before `BatchFeature` converts them."""
    clips = [video.clip(converts) for video in videos]
    dtypes = {str(getattr(video.first(), "dtype", "uint8")).removeprefix("torch.") for video in videos}
    if dtypes not in ({"uint8"}, {"float32"}):
        raise Lacking(f"the videos hold {' and '.join(sorted(dtypes))}, and tilefeed takes uint8 or float32")
    keeps_bytes = dtypes == {"uint8"} and not (settings["do_rescale"] or settings["do_normalize"])
    stacks = settings["return_tensors"] is not None
    batch = preprocess(
        clips,
        _recipe_for(stock, spec, settings, floats=dtypes == {"float32"}),
        device=device,
        dtype=stock._options.dtype or ("uint8" if keeps_bytes else "float32"),
        padded=stacks if spec.pads == Pads.always else bool(settings["do_pad"]),
        channels="last",
        threads=stock._options.threads,
        framework="torch",
    )
    sides = batch.plan._sides()
    data = {}
    for output in spec.outputs:
        if output.form == Form.tiles:
            data[output.name] = _pixels(batch, stacks)
        elif output.name in sides:
            data[output.name] = _side(sides[output.name], output.form, batch.pixel_values, stacks)
    return data


def _pixels(batch: Batch, stacks: bool) -> Any:
    """Clips that have a dimension of their own are a list, until `return_tensors` stacks them."""
    pixels, plan = batch
    if pixels.ndim == 1:
        clips: Any = plan.clips  # type: ignore[attr-defined]
        parts = pixels.split([clip.nbytes // pixels.itemsize for clip in clips])
        return [part.view(-1, 3, clip.tile.height, clip.tile.width) for part, clip in zip(parts, clips, strict=True)]
    return list(pixels) if pixels.ndim == 5 and not stacks else pixels


def _side(side: Any, form: Form, pixels: Any, stacks: bool) -> Any:
    if form == Form.masks:
        count, frames, height, width = side.shape
        if pixels.is_cuda:
            mask = device_mask([frames] * count, height, width, pixels.device)
        else:
            mask = torch.from_numpy(host_mask([frames] * count, height, width))
        return mask if stacks else list(mask)
    if form == Form.array:
        return torch.from_numpy(side.array())
    rows = side.array().tolist()
    return rows if form == Form.numbers else list(map(torch.Size if form == Form.shapes else tuple, rows))
