from random import Random

from hf.families import Settings, one_view


def efficientnet(rng: Random) -> Settings:
    return one_view(rng) | {
        "do_resize": rng.random() < 0.9,
        "rescale_offset": rng.random() < 0.5,
        "include_top": rng.random() < 0.6,
    }


GEOMETRY = {"EfficientNet": efficientnet}
