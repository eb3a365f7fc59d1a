from random import Random

from transformers.image_utils import SizeDict

from hf.families import Settings, any_size, extent


def resize(rng: Random) -> Settings:
    edge = rng.randint(32, 70)
    edges = {"shortest_edge": edge, "longest_edge": rng.randint(edge, 2 * edge)}
    return {"do_resize": rng.random() < 0.9, "size": rng.choice([edges, edges, extent(rng), any_size(rng)])}


def detr(rng: Random) -> Settings:
    return resize(rng) | {
        "do_pad": rng.random() < 0.7,
        "pad_size": rng.choice([None, None, extent(rng, 130, 200)]),
        "do_center_crop": rng.random() < 0.2,  # These classes ignore it.
        "crop_size": extent(rng),
    }


def mask_former(rng: Random) -> Settings:
    pad_size = rng.choice([None, None, SizeDict(**extent(rng, 130, 200))])  # A call takes no dict for it.
    return detr(rng) | {"size_divisor": rng.choice([0, 1, 7, 32]), "pad_size": pad_size}


GEOMETRY = {
    **dict.fromkeys(["ConditionalDetr", "DeformableDetr", "Detr", "GroundingDino", "OneFormer", "RTDetr"], detr),
    **dict.fromkeys(["Mask2Former", "MaskFormer"], mask_former),
    "Yolos": detr,
}
