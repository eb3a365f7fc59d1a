"""Writes video.json: what transformers' video processors make of clips that video_test.cpp can make too.

Needs the packages of requirements.txt, and an x86 CPU with AVX2.
"""

import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from numpy.typing import NDArray

AREA = {"size": {"shortest_edge": 4096, "longest_edge": 60000}}
SAMPLED = {"do_sample_frames": True}
CROP = {"size": {"shortest_edge": 40}, "crop_size": 32}
# Each clip is its width, height, frames and rate.
ONE = [(90, 61, 23, 10.0)]
TWO = [*ONE, (45, 70, 9, 2.0)]
CASES: list[tuple[str, dict[str, Any], list[tuple[int, int, int, float]]]] = [
    ("Qwen2VL", {}, [(130, 75, 3, 30.0)]),
    ("Qwen2VL", AREA | SAMPLED | {"fps": 2, "cap_pixels_per_frame": True, "max_video_tokens": 20}, TWO),
    ("Qwen3VL", AREA, TWO),
    ("Qwen3VL", AREA | {"temporal_patch_size": 3, "cap_pixels_per_frame": True, "max_video_tokens": 6}, TWO),
    ("Glm4v", AREA, TWO),
    ("Glm5Next", {"max_image_tokens": 40}, TWO),
    ("Cosmos3Edge", AREA, TWO),
    ("MuseGlimmer", {"max_video_frame_tokens": 6, "fps": 3}, TWO),
    ("Kimi_K25", {"max_patches": 12}, TWO),
    (
        "SmolVLM",
        SAMPLED | {"size": {"longest_edge": 128}, "max_image_size": {"longest_edge": 32}, "fps": 1, "num_frames": 8},
        TWO,
    ),
    ("InternVL", SAMPLED | {"size": {"height": 32, "width": 32}, "num_frames": 4}, TWO),
    ("LlavaOnevision", {"size": {"height": 32, "width": 32}}, ONE),
    ("LlavaNextVideo", CROP | SAMPLED | {"fps": 2}, ONE),
    ("Gemma4", {"patch_size": 2, "num_frames": 3}, TWO),
    ("Molmo2", {"size": {"height": 70, "width": 70}, "do_rescale": True, "do_normalize": True}, TWO),
    ("VideoMAE", CROP | SAMPLED | {"num_frames": 4}, TWO),
    ("Vivit", CROP | SAMPLED | {"num_frames": 4}, TWO),
    ("VJEPA2", {"crop_size": 32}, ONE),
]


def pixels(width: int, height: int, frames: int) -> NDArray[np.uint8]:
    """[frames, height, width, 3], with each byte a hash of its place."""
    places = np.arange(frames * height * width * 3, dtype=np.uint32)
    return (places * places * np.uint32(2654435761) >> 24).astype(np.uint8).reshape(frames, height, width, 3)


def record(family: str, settings: dict[str, Any], clips: list[tuple[int, int, int, float]]) -> dict[str, Any]:
    name = f"{family}VideoProcessor"
    metadata = [{"total_num_frames": frames, "fps": fps, "duration": frames / fps} for _, _, frames, fps in clips]
    videos = [pixels(*clip[:3]) for clip in clips]
    stock = getattr(transformers, name)(**json.loads(json.dumps(settings)))
    outputs = stock(videos, video_metadata=metadata, return_tensors="pt", return_metadata=True)
    sampled = [each.frames_indices for each in outputs.pop("video_metadata")]
    return {
        "config": {"video_processor_type": name, "torch_threads": torch.get_num_threads(), **settings},
        "clips": clips,
        "frames": [
            list(map(int, range(clip[2]) if own is None else own)) for own, clip in zip(sampled, clips, strict=True)
        ],
        "outputs": {
            key: [list(value.shape), hashlib.sha256(value.numpy().tobytes()).hexdigest()]
            for key, value in outputs.items()
        },
    }


if __name__ == "__main__":
    torch.set_num_threads(2)
    lines = ",\n".join(json.dumps(record(*case)) for case in CASES)
    Path(__file__).with_name("video.json").write_text(f"[\n{lines}\n]\n")
