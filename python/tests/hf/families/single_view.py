from hf.families import one_view

GEOMETRY = dict.fromkeys(["Bit", "CLIP", "DeiT", "Siglip", "ViT"], one_view)
