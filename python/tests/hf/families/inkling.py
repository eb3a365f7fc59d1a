from random import Random

from hf.families import Settings, extent


def inkling(rng: Random) -> Settings:
    side = rng.randint(4, 40)
    return {
        "size": {"height": side, "width": side},
        "rescale_image_frac": rng.choice([None, 1.0, 0.5, 2.0, rng.uniform(0.3, 2.5)]),
        "rescale_image_max_upscaled_long_edge": rng.choice([None, 2048, rng.randint(30, 200)]),
    }


def inkling2(rng: Random) -> Settings:
    return {"size": rng.choice([extent(rng, 4, 40), rng.randint(4, 40)])}


GEOMETRY = {"Inkling": inkling, "Inkling2": inkling2}
