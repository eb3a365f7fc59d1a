from random import Random

from hf.families import Settings, extent


def gemma3(rng: Random) -> Settings:
    return {
        "size": extent(rng),
        "do_pan_and_scan": rng.random() < 0.7,
        "pan_and_scan_min_crop_size": rng.randint(8, 40),
        "pan_and_scan_max_num_crops": rng.randint(2, 5),
        "pan_and_scan_min_ratio_to_activate": rng.uniform(1, 2),
    }


GEOMETRY = {"Gemma3": gemma3}
