from random import Random

from hf.families import ABSENT, Settings, extent


def resize_and_crop(rng: Random) -> Settings:
    edge = rng.randint(20, 60)
    return {
        "do_resize": rng.random() < 0.9,
        "size": rng.choice([edge, extent(rng), {"shortest_edge": edge}, {"shortest_edge": edge, "longest_edge": 70}]),
        "do_center_crop": rng.random() < 0.7,
        "crop_size": rng.choice([extent(rng), rng.randint(8, 70)]),
    }


def emu3(rng: Random) -> Settings:
    least = rng.randint(100, 4000)
    return {
        "do_resize": rng.random() < 0.9,
        "do_pad": rng.random() < 0.7,
        "min_pixels": least,
        "max_pixels": least * rng.randint(1, 4),
        "spatial_factor": rng.choice([1, 4, 8]),
    }


GEOMETRY = {
    "Emu3": emu3,
    "VideoLlava": resize_and_crop,
    "Vivit": lambda rng: resize_and_crop(rng) | {"offset": rng.random() < 0.6, "do_convert_rgb": ABSENT},
}
