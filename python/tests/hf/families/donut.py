from random import Random

from hf.families import Settings, extent


def page(rng: Random) -> Settings:
    side = rng.randint(20, 120)
    settings: Settings = {"size": rng.choice([extent(rng, 20, 120), [side, side + 9], side])}
    for step in ("do_resize", "do_thumbnail", "do_pad"):
        settings[step] = rng.random() < 0.8
    return settings


def donut(rng: Random) -> Settings:
    crop = {"do_center_crop": rng.random() < 0.3, "crop_size": extent(rng, 8, 130)}
    return page(rng) | crop | {"do_align_long_axis": rng.random() < 0.5}


def formula_net(rng: Random) -> Settings:
    return page(rng) | {"do_crop_margin": rng.random() < 0.5}


def nougat(rng: Random) -> Settings:
    settings = formula_net(rng)
    if settings["do_thumbnail"]:  # A thumbnail that is a quarter of the size or less is refused.
        settings |= {"do_resize": False, "size": extent(rng, 85, 120)}
    return settings | {"do_align_long_axis": rng.random() < 0.3}


GEOMETRY = {"Donut": donut, "Nougat": nougat, "PPFormulaNet": formula_net}
