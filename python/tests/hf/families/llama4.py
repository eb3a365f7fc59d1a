from random import Random

from hf.families import Settings


def llama4(rng: Random) -> Settings:
    side = rng.randint(8, 64)
    return {
        "size": rng.choice([side, {"height": side, "width": side}]),
        "max_patches": rng.randint(1, 16),
        "resize_to_max_canvas": rng.random() < 0.4,
    }


GEOMETRY = {"Llama4": llama4}
