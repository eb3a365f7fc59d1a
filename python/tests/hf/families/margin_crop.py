from random import Random

from hf.families import Settings, any_size, extent
from hf.families.single_view import or_unresized


def crop_pct(rng: Random) -> float:
    return rng.choice([0.875, 0.9, 1.0, rng.uniform(0.5, 1.5)])


def convnext(rng: Random) -> Settings:
    size = rng.choice([any_size(rng), rng.randint(8, 60), rng.randint(8, 60), {"shortest_edge": rng.randint(383, 385)}])
    return or_unresized(rng) | {"size": size, "crop_pct": crop_pct(rng)}


def poolformer(rng: Random) -> Settings:
    size = rng.choice([any_size(rng), any_size(rng), [rng.randint(8, 60)] * 2])
    return or_unresized(rng) | {"size": size, "crop_pct": crop_pct(rng)}


def lcnet(rng: Random) -> Settings:
    return or_unresized(rng) | {"resize_short": rng.randint(8, 60), "size_divisor": rng.choice([1, 1, 4, 7, 32])}


def perceiver(rng: Random) -> Settings:
    """Without a resize, the stock class makes an empty array of an empty crop, which tilefeed refuses."""
    settings = or_unresized(rng)
    if not settings["do_center_crop"]:
        return settings
    return settings | {"size": extent(rng, 20, 50), "crop_size": extent(rng, 20, 60 if settings["do_resize"] else 20)}


def sapiens(rng: Random) -> Settings:
    return or_unresized(rng) | ({"do_pad": True, "size": extent(rng)} if rng.random() < 0.5 else {"do_pad": False})


GEOMETRY = {
    "ConvNext": convnext,
    "Levit": or_unresized,
    "PPLCNet": lcnet,
    "Perceiver": perceiver,
    "PoolFormer": poolformer,
    "Sapiens2": sapiens,
}
