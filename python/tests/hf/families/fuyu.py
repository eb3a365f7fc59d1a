from random import Random

from hf.families import Settings, extent


def fuyu(rng: Random) -> Settings:
    return {
        "size": extent(rng, 30, 200),
        "do_resize": rng.random() < 0.85,
        "do_pad": rng.random() < 0.8,
        "padding_value": rng.choice([1.0, float(rng.randrange(256))]),
    }


GEOMETRY = {"Fuyu": fuyu}
