"""Seeded random settings and clips for each video class."""

from collections.abc import Callable
from random import Random
from typing import Any

import numpy as np
import pytest

from hf.cases import need_torchvision, transformers_class

pytest.importorskip("transformers", minversion="5.25")

Settings = dict[str, Any]


def patches(rng: Random, step: int | None = None) -> Settings:
    return {
        "patch_size": rng.choice([4, 7, 8]),
        "merge_size": rng.randint(1, 2),
        "temporal_patch_size": step or rng.randint(1, 3),
    }


def area(rng: Random, step: int | None = None) -> Settings:
    least = rng.randint(300, 9000)
    return patches(rng, step) | {"size": {"shortest_edge": least, "longest_edge": least * rng.choice([1, 3, 30])}}


def capped(rng: Random) -> Settings:
    return area(rng) | {"cap_pixels_per_frame": rng.random() < 0.5, "max_video_tokens": rng.randint(4, 200)}


def crop(rng: Random) -> Settings:
    size = rng.choice(
        [{"shortest_edge": rng.randint(8, 60)}, {"height": rng.randint(8, 60), "width": rng.randint(8, 60)}]
    )
    return {
        "size": size,
        "do_center_crop": rng.random() < 0.6,
        "crop_size": {"height": rng.randint(8, 40), "width": 24},
    }


def square(rng: Random) -> Settings:
    return crop(rng) | {"size": {"height": rng.randint(8, 60), "width": rng.randint(8, 60)}}


def gemma(rng: Random) -> Settings:
    return {
        "patch_size": rng.choice([2, 4]),
        "pooling_kernel_size": rng.randint(1, 3),
        "max_soft_tokens": rng.choice([70, 140]),
    }


def molmo(rng: Random) -> Settings:
    side = 4 * rng.randint(2, 9)
    size = {"size": {"height": side, "width": side}, "resample": rng.choice([2, 3])}
    return size | {"patch_size": 4, "pooling_size": [rng.randint(1, 3), rng.randint(1, 3)]}


def smolvlm(rng: Random) -> Settings:
    edges = {"size": {"longest_edge": rng.randint(20, 130)}, "max_image_size": {"longest_edge": rng.randint(8, 40)}}
    return edges | {"do_pad": rng.random() < 0.7}


GEOMETRY: dict[str, Callable[[Random], Settings]] = {
    **dict.fromkeys(["Qwen2VL", "Qwen3VL", "CohereCompass"], capped),
    **dict.fromkeys(["Glm4v", "Glm46V", "Ovis2_5"], area),
    "Cosmos3Edge": lambda rng: area(rng, 1),
    "Glmga": lambda rng: area(rng) | {"patch_expand_factor": rng.randint(1, 2)},
    "Glm5Next": lambda rng: (
        patches(rng) | {"min_image_tokens": rng.randint(1, 300), "max_image_tokens": rng.randint(12, 900)}
    ),
    "HYV4VL": lambda rng: area(rng) | {"max_image_size": {"longest_edge": rng.randint(300, 9000)}},
    "MuseGlimmer": lambda rng: patches(rng) | {"max_video_frame_tokens": rng.randint(1, 60)},
    "Kimi_K25": lambda rng: patches(rng) | {"max_patches": rng.randint(4, 300)},
    "MiniMaxM3VL": lambda rng: (
        patches(rng)
        | {"min_pixels": 900, "max_pixels": rng.randint(900, 9000), "vision_segment_max_frames": rng.randint(1, 3)}
    ),
    **dict.fromkeys(["Gemma4", "Gemma4Unified", "EmbeddingGemma2"], gemma),
    **dict.fromkeys(["Molmo2", "Molmo3"], molmo),
    "SmolVLM": smolvlm,
    **dict.fromkeys(["InternVL", "LlavaOnevision", "LlavaNextVideo", "VideoLlava", "InstructBlipVideo"], crop),
    **dict.fromkeys(["PerceptionLM", "VideoMAE", "Timesformer", "Vivit", "Videomt"], crop),
    "VJEPA2": lambda rng: {"crop_size": rng.randint(8, 50)},
    "Sam2Video": square,
    "PeVideo": lambda rng: square(rng) | {"do_resize": True, "do_rescale": True, "image_mean": 0.5, "image_std": 0.4},
}


def stock_class(family: str) -> Any:
    need_torchvision()
    return transformers_class(f"{family}VideoProcessor")


def random_settings(family: str, rng: Random) -> Settings:
    settings: Settings = {"resample": rng.randrange(4), "do_sample_frames": False}
    if rng.random() < 0.4:
        settings |= {
            "image_mean": [rng.random() for _ in range(3)],
            "image_std": [rng.uniform(0.1, 1) for _ in range(3)],
        }
    if rng.random() < 0.2:
        settings |= {"do_rescale": rng.random() < 0.5, "do_normalize": rng.random() < 0.5}
    return settings | GEOMETRY[family](rng)


def random_sampling(rng: Random) -> Settings:
    count, rate = rng.choice([1, 2, 7, 16, 33, 100, rng.randint(1, 700)]), rng.choice([0.5, 1, 2, 3, 2.5, 24])
    ways = [
        {},
        {"num_frames": count, "fps": None},
        {"num_frames": None, "fps": rate},
        {"num_frames": count, "fps": rate},
    ]
    return {"do_sample_frames": True, **rng.choice(ways)}


def clip_of(frames: int, height: int, width: int, seed: int = 0) -> Any:
    return np.random.default_rng([seed, frames, height, width]).integers(0, 256, (frames, height, width, 3), np.uint8)
