from random import Random

from hf.families import Settings


def swin2sr(rng: Random) -> Settings:
    """The class ignores the mean and std, but with `do_normalize` it checks that they are given."""
    settings: Settings = {"do_pad": rng.random() < 0.8, "size_divisor": rng.randint(1, 40)}
    return settings | {"image_mean": 0.5, "image_std": 0.5}


GEOMETRY = {"Swin2SR": swin2sr}
