"""Random settings for each class. A module's `GEOMETRY` maps its classes to a function that draws theirs."""

from random import Random
from typing import Any

Settings = dict[str, Any]

ABSENT = object()
"""The value that removes a setting which all other classes have."""


def extent(rng: Random, least: int = 8, most: int = 70) -> Settings:
    return {"height": rng.randint(least, most), "width": rng.randint(least, most)}


def any_size(rng: Random) -> Any:
    edge = rng.randint(20, 60)
    return rng.choice(
        [
            edge,
            extent(rng),
            [edge, edge + 5],
            {"shortest_edge": edge},
            {"shortest_edge": edge, "longest_edge": 3 * edge},
            {"max_height": 2 * edge, "max_width": 3 * edge},
        ]
    )


def one_view(rng: Random) -> Settings:
    return {
        "size": any_size(rng),
        "do_center_crop": rng.random() < 0.5,
        "crop_size": rng.choice([extent(rng), rng.randint(8, 70)]),
        "do_pad": rng.random() < 0.3,
        "pad_size": rng.choice([None, None, extent(rng, 150, 200)]),
    }


def closest_grid(rng: Random) -> Settings:
    return {
        "size": extent(rng, 8, 40),
        "crop_to_patches": rng.random() < 0.7,
        "min_patches": rng.randint(1, 2),
        "max_patches": rng.randint(2, 12),
    }
