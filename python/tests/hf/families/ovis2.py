from random import Random

from hf.families import Settings, closest_grid, extent


def ovis2(rng: Random) -> Settings:
    return closest_grid(rng) | {
        "max_patches": rng.randint(1, 20),
        "use_covering_area_grid": rng.random() < 0.7,
        "do_resize": rng.random() < 0.8,
        "do_center_crop": rng.random() < 0.3,
        "crop_size": extent(rng, 8, 40),
    }


GEOMETRY = {"Ovis2": ovis2}
