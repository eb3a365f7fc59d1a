from random import Random

from hf.families import Settings, one_view


def llava(rng: Random) -> Settings:
    return one_view(rng) | {"do_pad": rng.random() < 0.6, "do_resize": rng.random() < 0.85}


GEOMETRY = {"Llava": llava}
