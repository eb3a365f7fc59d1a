from random import Random

from hf.families import Settings, extent


def idefics3(rng: Random) -> Settings:
    return {
        "size": rng.choice([{"longest_edge": rng.randint(20, 190)}] * 3 + [extent(rng, 20, 120)]),
        "max_image_size": {"longest_edge": rng.randint(32, 64)},
        "do_image_splitting": rng.random() < 0.8,
        "do_pad": rng.random() < 0.8,
        "return_row_col_info": rng.random() < 0.5,
    }


def ultravbert(rng: Random) -> Settings:
    return idefics3(rng) | {"max_image_tiles": rng.randint(1, 12), "do_resize": rng.random() < 0.9}


GEOMETRY = {"Idefics3": idefics3, "SmolVLM": idefics3, "UltraVBert": ultravbert}
