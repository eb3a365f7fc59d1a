from random import Random

from hf.families import Settings, closest_grid


def granite_docling(rng: Random) -> Settings:
    dense = {"dense_max_patches": rng.randint(4, 20), "dense_max_scale": rng.choice([0.0, 0.9])}
    return closest_grid(rng) | dense | {"dense_min_aspect": rng.choice([0.0, 0.8])}


GEOMETRY = {"GraniteDocling": granite_docling}
