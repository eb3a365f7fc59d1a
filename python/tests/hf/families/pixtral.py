from random import Random

import transformers

from hf.families import Settings, extent


def pixtral(rng: Random) -> Settings:
    settings = {
        "size": rng.choice([{"longest_edge": rng.randint(60, 200)}, extent(rng, 60, 150)]),
        "patch_size": rng.choice([4, 14, {"height": 8, "width": 6}]),
        "do_center_crop": rng.random() < 0.3,
        "crop_size": extent(rng),
    }
    if hasattr(transformers.PixtralImageProcessorPil, "do_pad"):
        settings["do_pad"] = rng.random() < 0.7
    return settings


def apertus(rng: Random) -> Settings:
    return {
        "size": {"min_pixels": rng.randint(100, 3000), "max_pixels": rng.randint(3000, 20000)},
        "spatial_factor": rng.choice([1, 7, 16]),
        "do_resize": rng.random() < 0.85,
        "do_pad": rng.random() < 0.7,
    }


GEOMETRY = {"Pixtral": pixtral, "Apertus1p5": apertus}
