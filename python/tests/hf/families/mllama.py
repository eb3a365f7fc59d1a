from random import Random

from hf.families import Settings


def mllama(rng: Random) -> Settings:
    side = rng.randint(8, 70)
    return {"size": {"height": side, "width": side}, "max_image_tiles": rng.randint(1, 9)}


GEOMETRY = {"Mllama": mllama}
