from random import Random

from hf.families import Settings


def aria(rng: Random) -> Settings:
    return {
        "max_image_size": rng.choice([490] * 7 + [980]),
        "min_image_size": rng.randint(1, 490),
        "split_image": rng.random() < 0.5,
        "split_resolutions": [[rng.choice([490, rng.randint(20, 600)]), rng.randint(20, 980)] for _ in range(3)],
    }


GEOMETRY = {"Aria": aria}
