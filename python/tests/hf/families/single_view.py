from random import Random

from hf.families import Settings, one_view


def or_unresized(rng: Random) -> Settings:
    return one_view(rng) | {"do_resize": rng.random() < 0.85}


def idefics(rng: Random) -> Settings:
    return or_unresized(rng) | ({"image_size": rng.randint(8, 60)} if rng.random() < 0.4 else {})


GEOMETRY = {
    **dict.fromkeys(["Bit", "CLIP", "DeiT", "Siglip", "ViT"], one_view),
    **dict.fromkeys(["Blip", "Chameleon", "ChineseCLIP", "MobileNetV1", "OwlViT"], or_unresized),
    **dict.fromkeys(["PPChart2Table", "Pvt", "Tipsv2", "Tipsv2Dpt"], or_unresized),
    "Idefics": idefics,
}
