from random import Random

from hf.families import Settings


def llava_next(rng: Random) -> Settings:
    tile = 4 * rng.randint(4, 10)
    return {
        "size": rng.choice([{"shortest_edge": tile}, {"height": tile, "width": tile}]),
        "crop_size": {"height": tile, "width": tile},
        "image_grid_pinpoints": [[tile * rng.randint(1, 3), tile * rng.randint(1, 3)] for _ in range(4)],
        "do_pad": rng.random() < 0.7,
    }


GEOMETRY = {"LlavaNext": llava_next}
