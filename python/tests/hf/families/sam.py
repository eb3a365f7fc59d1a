from random import Random

from hf.families import Settings, any_size, extent, one_view


def any_view(rng: Random) -> Settings:
    return one_view(rng) | {"do_resize": rng.random() < 0.9}


def padded_view(rng: Random) -> Settings:
    return any_view(rng) | {"do_pad": rng.random() < 0.6, "pad_size": extent(rng, 110, 200)}


def long_edge(rng: Random) -> Settings:
    longest = {"longest_edge": rng.randint(20, 110)}
    return padded_view(rng) | {"size": rng.choice([longest, longest, longest | {"shortest_edge": 9}])}


def tvp(rng: Random) -> Settings:
    return (
        long_edge(rng) | rng.choice([{}, {}, {"size": any_size(rng)}]) | {"do_flip_channel_order": rng.random() < 0.7}
    )


GEOMETRY = {"PI0": padded_view, "Sam": long_edge, "Sam2": any_view, "Sam3": any_view, "Tvp": tvp}
