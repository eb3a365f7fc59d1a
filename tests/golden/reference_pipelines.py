"""Runs torchvision's or timm's own transforms for a model in cases/ that has `transforms` or a `pretrained_cfg`."""

from collections.abc import Sequence
from typing import Any

import timm.data
import torch
from reference import Json
from torchvision.transforms import v2


def make_step(step: Json) -> Any:
    arguments = dict(step)
    name = arguments.pop("type")
    if "dtype" in arguments:
        arguments["dtype"] = getattr(torch, arguments["dtype"])
    return getattr(v2 if hasattr(v2, name) else timm.data.transforms, name)(**arguments)


class PipelineReference:
    def __init__(self, model: Json, variant: str) -> None:
        config = model["config"] | model["variants"][variant]
        if "transforms" in config:
            self.transform = v2.Compose([make_step(step) for step in config["transforms"]])
        else:
            settings = timm.data.resolve_data_config(pretrained_cfg=config["pretrained_cfg"])
            self.transform = timm.data.create_transform(**settings)

    def run(self, images: Sequence[Any]) -> Json:
        return {"pixel_values": torch.stack([self.transform(image) for image in images])}
