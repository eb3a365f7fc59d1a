from random import Random

from hf.families import Settings
from hf.families.single_view import or_unresized


def statistics(rng: Random) -> Settings:
    """For a class with no defaults for them, which would refuse most settings that rescale or normalise."""
    return {"image_mean": [rng.random() for _ in range(3)], "image_std": 0.4, "rescale_factor": 1 / 255}


def never_gray(rng: Random) -> Settings:
    """A class that ignores do_convert_rgb can mix gray and RGB in a batch, which tilefeed refuses by name.

    With three means, the stock class refuses it too.
    """
    return statistics(rng) | {"do_normalize": True}


def with_labels(rng: Random) -> Settings:
    return or_unresized(rng) | {"do_reduce_labels": rng.random() < 0.5}


def layoutlmv2(rng: Random) -> Settings:
    return or_unresized(rng) | statistics(rng) | {"apply_ocr": False}


def layoutlmv3(rng: Random) -> Settings:
    return or_unresized(rng) | {"apply_ocr": False, "do_center_crop": rng.random() < 0.2}


GEOMETRY = {
    **dict.fromkeys(["Beit", "MobileNetV2", "Segformer"], with_labels),
    **dict.fromkeys(["Flava", "SuperPoint", "VideoMAE"], or_unresized),
    "LayoutLMv2": layoutlmv2,
    "LayoutLMv3": layoutlmv3,
    "MobileViT": lambda rng: with_labels(rng) | {"do_flip_channel_order": rng.random() < 0.7},
    "SegGpt": lambda rng: or_unresized(rng) | never_gray(rng),
}
