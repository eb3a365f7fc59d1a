from random import Random

from hf.families import Settings


def perception_lm(rng: Random) -> Settings:
    return {
        "vision_input_type": rng.choice(["thumb+tile"] * 4 + ["vanilla"]),
        "tile_size": rng.randint(8, 50),
        "max_num_tiles": rng.choice([1, 4, 36, rng.randint(2, 40)]),
        "do_resize": rng.random() < 0.9,
    }


GEOMETRY = {"PerceptionLM": perception_lm}
