"""The classes that resize floats."""

from random import Random

from transformers.image_utils import SizeDict

from hf.families import Settings, any_size, extent, one_view
from hf.families.detr import detr
from hf.families.paddle import aliased_filter, layout, text_line


def often(rng: Random) -> bool:
    return rng.random() < 0.85


def either_kernel(rng: Random) -> Settings:
    """torch has another bilinear kernel for a target whose sides add up to 128 at most."""
    return extent(rng, 8, 130)


def text_detector(rng: Random) -> Settings:
    return {
        "do_resize": often(rng),
        "limit_side_len": rng.randint(20, 130),
        "limit_type": rng.choice(["max", "min", "resize_long"]),
        "max_side_limit": rng.choice([4000, rng.randint(40, 150)]),
    }


def molmo(rng: Random) -> Settings:
    patch, margins = rng.randint(2, 8), [rng.randint(0, 3), rng.randint(0, 3)]
    side = patch * (sum(margins) + rng.randint(1, 5))
    return aliased_filter(rng) | {
        "size": {"height": side, "width": side},
        "patch_size": patch,
        "overlap_margins": margins,
        "max_crops": rng.randint(1, 9),
        "pooling_size": [rng.randint(1, 3), rng.randint(1, 3)],
    }


def nemotron(rng: Random) -> Settings:
    return {
        "patch_size": rng.randint(2, 16),
        "downsample_ratio": rng.choice([1.0, 0.5, 0.5, 0.34]),
        "min_num_patches": rng.randint(1, 60),
        "max_num_patches": rng.choice([0, rng.randint(30, 300)]),
        "max_model_len": rng.randint(5, 100),
    }


def phi4(rng: Random) -> Settings:
    side = rng.randint(20, 70)
    return aliased_filter(rng) | {
        "size": {"height": side, "width": side},
        "patch_size": rng.randint(2, 14),
        "dynamic_hd": rng.randint(1, 12),
    }


def numbered_patches(rng: Random) -> Settings:
    side = rng.randint(1, 16)
    return {
        "patch_size": {"height": side, "width": side},
        "max_patches": rng.randint(1, 200),
        "do_normalize": often(rng),
    }


def kosmos(rng: Random) -> Settings:
    settings = numbered_patches(rng)
    return settings | {"patch_size": SizeDict(**settings["patch_size"])}  # A call takes no dict for it.


def zoedepth(rng: Random) -> Settings:
    return {
        "size": either_kernel(rng),
        "resample": rng.choice([2, 3]),
        "do_resize": often(rng),
        "do_pad": often(rng),
        "keep_aspect_ratio": rng.random() < 0.5,
        "ensure_multiple_of": rng.choice([1, 2, 8]),
    }


GEOMETRY = {
    "DINOv3ViT": lambda rng: one_view(rng) | {"do_resize": often(rng)},
    "DepthPro": lambda rng: (
        aliased_filter(rng) | {"size": rng.choice([either_kernel(rng), any_size(rng)]), "do_resize": often(rng)}
    ),
    "Kosmos2_5": kosmos,
    "Molmo2": molmo,
    "NemotronH_Omni_Reasoning_V3": nemotron,
    "Owlv2": lambda rng: {"size": either_kernel(rng), "do_pad": often(rng), "do_resize": often(rng)},
    "PPDocLayoutV4": layout,
    "PPOCRV5ServerDet": text_detector,
    "PPOCRV5ServerRec": lambda rng: text_line(rng) | {"resample": rng.randrange(4)},
    "Phi4Multimodal": phi4,
    "Pix2Struct": numbered_patches,
    "RfDetr": lambda rng: detr(rng) | aliased_filter(rng),
    "SLANeXt": lambda rng: one_view(rng) | {"size": extent(rng), "do_resize": often(rng)},
    "UVDoc": lambda rng: {
        "size": either_kernel(rng),
        "do_resize": often(rng),
        "image_mean": [0.4, 0.5, 0.6],
        "image_std": 0.3,
        "do_normalize": rng.random() < 0.5,
    },
    "ZoeDepth": zoedepth,
}
