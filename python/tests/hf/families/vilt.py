from random import Random

from hf.families import Settings, extent


def vilt(rng: Random) -> Settings:
    edge = rng.randint(20, 70)
    return {
        "do_resize": rng.random() < 0.9,
        "size": rng.choice([edge, {"shortest_edge": edge}, {"shortest_edge": edge, "longest_edge": edge}]),
        "size_divisor": rng.choice([1, 1, 5, 16]),
        "do_center_crop": rng.random() < 0.5,
        "crop_size": {"shortest_edge": rng.randint(8, 70)},
        "do_pad": rng.random() < 0.7,
        "pad_size": rng.choice([None, extent(rng, 130, 200)]),
    }


GEOMETRY = dict.fromkeys(["BridgeTower", "Vilt"], vilt)
