from random import Random

from hf.families import Settings, any_size


def eomt(rng: Random) -> Settings:
    edge = rng.randint(10, 60)
    edges = {"shortest_edge": edge} | rng.choice([{}, {"longest_edge": edge}, {"longest_edge": 2 * edge}])
    return {
        "do_resize": rng.random() < 0.8,
        "size": rng.choice([edges, edges, any_size(rng)]),
        "do_split_image": rng.random() < 0.5,
        "do_pad": rng.random() < 0.5,
    }


GEOMETRY = {"Eomt": eomt}
