from random import Random

from hf.families import Settings, extent


def llava_next(rng: Random) -> Settings:
    tile = 4 * rng.randint(4, 10)
    settings: Settings = {
        "size": rng.choice([{"shortest_edge": tile}, {"height": tile, "width": tile}]),
        "crop_size": {"height": tile, "width": tile},
        "do_center_crop": rng.random() < 0.7,
        "image_grid_pinpoints": [[tile * rng.randint(1, 3), tile * rng.randint(1, 3)] for _ in range(4)],
        "do_pad": rng.random() < 0.7,
    }
    # Each of these makes the pieces of the grid need a resize or a crop of their own.
    if rng.random() < 0.3:
        settings["image_grid_pinpoints"] = [[rng.randint(10, 110), rng.randint(10, 110)] for _ in range(4)]
    if rng.random() < 0.3:
        settings["crop_size"] = extent(rng, 12, 50)
    if rng.random() < 0.2:
        settings["size"] = rng.choice([extent(rng, 12, 50), {"shortest_edge": tile, "longest_edge": 2 * tile}])
    return settings | {"do_resize": rng.random() < 0.8}


def llava_onevision(rng: Random) -> Settings:
    settings = llava_next(rng)
    # A sample of several images is refused if they are neither resized nor cropped.
    return settings | {"do_center_crop": settings["do_center_crop"] or not settings["do_resize"]}


GEOMETRY = {"LlavaNext": llava_next, "LlavaOnevision": llava_onevision}
