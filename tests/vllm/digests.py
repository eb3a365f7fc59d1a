"""usage: digests.py OUTPUT MODEL_FOLDER...

Runs requests through each model's processor as vLLM's front end does, and writes a digest of every result as JSON. It
also counts the calls of torchvision's resize, which show that a stock class has worked on the pixels.
"""

import hashlib
import json
import logging
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import torch
from PIL import Image
from served_models import FAMILIES
from torchvision.transforms.v2 import functional
from vllm.config import VllmConfig
from vllm.engine.arg_utils import EngineArgs
from vllm.multimodal import MULTIMODAL_REGISTRY
from vllm.multimodal.cache import processor_only_cache_from_config

KWARGS: dict[str, dict[str, Any]] = {
    "Qwen2_5_VL": {"min_pixels": 3136, "max_pixels": 50000},
    "Qwen3VL": {"size": {"shortest_edge": 4096, "longest_edge": 50000}},
    "SmolVLM": {"size": {"longest_edge": 1024}},
    "Gemma3": {"do_pan_and_scan": True, "pan_and_scan_min_crop_size": 40},
    "Llava": {"image_mean": [0.1, 0.2, 0.3]},
    "LlavaOnevision": {"image_std": [0.1, 0.2, 0.3]},
}


def noise(*shape: int) -> Any:
    return np.random.default_rng(shape).integers(0, 256, (*shape, 3), np.uint8)


def digest(value: Any) -> Any:
    if torch.is_tensor(value):
        data = value.contiguous().reshape(-1).view(torch.uint8).numpy()
        return f"{value.dtype} {list(value.shape)} {hashlib.sha256(data).hexdigest()}"
    if isinstance(value, Mapping):
        return {key: digest(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(digest, value))
    if hasattr(value, "is_embed"):  # A range of placeholders.
        return [value.offset, value.length, digest(value.is_embed)]
    return digest(value.data) if hasattr(value, "field") else value


def requests(name: str) -> Iterator[tuple[str, dict[str, list[Any]], dict[str, Any]]]:
    first, second, third = (Image.fromarray(noise(*shape)) for shape in [(130, 97), (64, 300), (411, 230)])
    yield "an image", {"image": [first]}, {}
    yield "three images, one cached", {"image": [second, first, third.convert("L")]}, {}
    yield "all cached", {"image": [first, second]}, {}
    yield "kwargs", {"image": [third, second]}, KWARGS[name]
    yield "bad kwargs", {"image": [third]}, {"resample": 99}
    if FAMILIES[name].video:
        metadata = {
            "total_num_frames": 60,
            "fps": 12,
            "duration": 5,
            "frames_indices": [0, 12, 24, 36, 48],
            "video_backend": "opencv",
        }
        yield "a clip", {"video": [(noise(5, 90, 160), metadata)]}, {}
        yield "a clip and an image", {"image": [third], "video": [(noise(5, 170, 164), metadata)]}, KWARGS[name]


def results(folder: str, normalizes_on_device: bool) -> Iterator[tuple[str, Any]]:
    family = FAMILIES[Path(folder).name]
    config = EngineArgs(folder, max_model_len=32768, mm_device_do_normalize=normalizes_on_device).create_model_config()
    processor = MULTIMODAL_REGISTRY.create_processor(config)
    cache = processor_only_cache_from_config(VllmConfig(model_config=config))
    keys = ("prompt_token_ids", "mm_kwargs", "mm_placeholders", "mm_hashes")
    for label, data, kwargs in requests(Path(folder).name):
        prompt = family.image * len(data.get("image", [])) + family.video * len(data.get("video", [])) + " Read"
        try:
            made = processor(prompt, processor.info.parse_mm_data(data), hf_processor_mm_kwargs=kwargs, cache=cache)
            yield label, {key: digest(made[key]) for key in keys}
        except ValueError as error:
            yield label, f"refused: {error.__cause__}"
    made = processor.get_dummy_mm_inputs({"image": 1})
    yield "profiling", {key: digest(made[key]) for key in keys}


def main(output: str, *folders: str) -> None:
    logging.basicConfig(level=logging.INFO)
    report = {}
    resize = functional.resize = mock.Mock(wraps=functional.resize)
    for folder in folders:
        for on_device in {False, "Qwen" in Path(folder).name}:
            for label, result in results(folder, on_device):
                name = f"{Path(folder).name}{', in bytes' * on_device}: {label}"
                report[name] = {"result": result, "stock_resizes": resize.call_count}
                resize.reset_mock()
    Path(output).write_text(json.dumps(report, indent=1))


if __name__ == "__main__":
    main(*sys.argv[1:])
