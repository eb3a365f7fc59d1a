from random import Random

from hf.families import Settings, closest_grid


def cohere2_vision(rng: Random) -> Settings:
    return closest_grid(rng) | {"max_patches": rng.randint(1, 20), "do_resize": rng.random() < 0.8}


GEOMETRY = {"Cohere2Vision": cohere2_vision}
