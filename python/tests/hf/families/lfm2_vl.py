from random import Random

from hf.families import Settings


def lfm2_vl(rng: Random) -> Settings:
    patch = rng.choice([2, 4, 7])
    return {
        "encoder_patch_size": patch,
        "tile_size": patch * rng.randint(3, 14),
        "downsample_factor": rng.randint(1, 3),
        "do_image_splitting": rng.random() < 0.8,
        "min_tiles": rng.randint(1, 2),
        "max_tiles": rng.randint(1, 10),
        "use_thumbnail": rng.random() < 0.7,
        "min_image_tokens": rng.randint(1, 16),
        "max_image_tokens": rng.randint(24, 80),
        "max_pixels_tolerance": rng.choice([1.0, 1.5, 2.0]),
        "do_resize": rng.random() < 0.9,
        "do_pad": rng.random() < 0.85,
        "return_row_col_info": rng.random() < 0.5,
    }


GEOMETRY = {"Lfm2Vl": lfm2_vl}
