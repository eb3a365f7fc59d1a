from random import Random

from hf.families import Settings


def siglip2(rng: Random) -> Settings:
    return {"patch_size": rng.choice([4, 7, 16]), "max_num_patches": rng.randint(4, 100)}


GEOMETRY = {"Siglip2": siglip2}
