from random import Random

from hf.families import Settings, extent


def idefics2(rng: Random) -> Settings:
    edges = {"shortest_edge": rng.randint(8, 50), "longest_edge": rng.randint(40, 120)}
    return {
        "size": rng.choice([edges, edges, edges, extent(rng)]),
        "do_resize": rng.random() < 0.85,
        "do_image_splitting": rng.random() < 0.5,
        "do_pad": rng.random() < 0.7,
    }


GEOMETRY = {"Idefics2": idefics2}
