from random import Random

from hf.families import Settings, extent


def step3p7(rng: Random) -> Settings:
    longest = rng.choice([3024, rng.randint(60, 150)])
    return {"size": extent(rng, 20, 150), "patch_size": rng.randint(15, 70), "max_image_size": longest}


GEOMETRY = {"Step3p7": step3p7}
