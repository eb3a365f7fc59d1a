from random import Random

from hf.families import Settings, extent, one_view


def aliased_filter(rng: Random) -> Settings:
    """Lanczos is refused without antialiasing."""
    return {"resample": rng.choice([0, 2, 2, 3, 3])}


def layout(rng: Random) -> Settings:
    return one_view(rng) | aliased_filter(rng) | {"do_resize": rng.random() < 0.9}


def text_line(rng: Random) -> Settings:
    height = rng.randint(8, 48)
    return aliased_filter(rng) | {
        "size": {"height": height, "width": rng.randint(8, 120)},
        "max_image_width": rng.choice([3200, rng.randint(20, 150)]),
        "do_resize": rng.random() < 0.9,
        "do_center_crop": rng.random() < 0.2,
        "crop_size": extent(rng, 8, 40),
        "do_pad": rng.random() < 0.7,
        "pad_size": {"height": rng.choice([height, 48, 160]), "width": rng.randint(20, 160)},
    }


GEOMETRY = {"PPDocLayoutV2": layout, "PPDocLayoutV3": layout, "PPOCRV6SmallRec": text_line}
