from random import Random

from hf.families import Settings, closest_grid, extent


def deepseek_ocr2(rng: Random) -> Settings:
    settings = closest_grid(rng) | {"size": extent(rng, 20, 70), "tile_size": rng.randint(20, 90)}
    return settings | {"background_color": [rng.randrange(256) for _ in range(3)]}


def unlimited_ocr(rng: Random) -> Settings:
    return deepseek_ocr2(rng) | {"maximum_pad_value": rng.randint(20, 90)}


GEOMETRY = {"DeepseekOcr2": deepseek_ocr2, "UnlimitedOcr": unlimited_ocr}
