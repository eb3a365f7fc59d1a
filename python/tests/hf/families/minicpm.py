from random import Random

from hf.families import Settings


def minicpm(rng: Random) -> Settings:
    return {
        "max_slice_nums": rng.randint(1, 12),
        "scale_resolution": rng.randint(20, 100),
        "patch_size": rng.choice([2, 3, 7, 14]),
        "slice_mode": rng.random() < 0.85,
        "downsample_mode": rng.choice(["4x", "16x"]),
    }


def minicpm_ocr(rng: Random) -> Settings:
    return minicpm(rng) | {"small_image_upsize": rng.choice(["always", "never"])}


GEOMETRY = {"MiniCPMV4_6": minicpm, "MiniCPMOcr": minicpm_ocr}
