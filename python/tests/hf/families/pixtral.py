from random import Random

import transformers

from hf.families import Settings, extent


def pixtral(rng: Random) -> Settings:
    settings = {
        "size": rng.choice([{"longest_edge": rng.randint(60, 200)}, extent(rng, 60, 150)]),
        "patch_size": rng.choice([4, 14, {"height": 8, "width": 6}]),
    }
    if hasattr(transformers.PixtralImageProcessorPil, "do_pad"):
        settings["do_pad"] = rng.random() < 0.7
    return settings


GEOMETRY = {"Pixtral": pixtral}
