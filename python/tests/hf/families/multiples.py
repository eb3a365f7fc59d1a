from random import Random

from hf.families import Settings, any_size, extent
from hf.families.selected_steps import never_gray
from hf.families.single_view import or_unresized


def with_divisor(rng: Random) -> Settings:
    return or_unresized(rng) | {"size_divisor": rng.choice([1, 2, 5, 8, 16])}


def dpt(rng: Random) -> Settings:
    return with_divisor(rng) | {
        "size": rng.choice([extent(rng), extent(rng), rng.randint(8, 70), any_size(rng)]),
        "keep_aspect_ratio": rng.random() < 0.6,
        "ensure_multiple_of": rng.choice([1, 2, 4, 14]),
        "do_pad": rng.random() < 0.5,
    }


def textnet(rng: Random) -> Settings:
    return with_divisor(rng) | {"size": rng.choice([rng.randint(8, 60), any_size(rng)])}


GEOMETRY = {
    "CHMv2": dpt,
    "DPT": dpt,
    "GLPN": with_divisor,
    "PromptDepthAnything": lambda rng: dpt(rng) | never_gray(rng),
    "TextNet": textnet,
}
