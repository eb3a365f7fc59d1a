from random import Random

from hf.families import Settings


def gemma4(rng: Random) -> Settings:
    settings = {"patch_size": rng.choice([2, 3, 7]), "pooling_kernel_size": rng.randint(1, 3), "do_resize": True}
    if rng.random() < 0.2:
        settings = {"patch_size": rng.randint(1, 2), "pooling_kernel_size": 1, "do_resize": False}
    return settings | {"max_soft_tokens": rng.choice([70, 140, 280, 560, 1120])}


GEOMETRY = dict.fromkeys(["Gemma4", "Gemma4Unified"], gemma4)
