"""The stock classes that have a stand-in, and how each arranges its outputs."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import transformers
from transformers.image_processing_base import BatchFeature

from . import outputs


@dataclass(frozen=True)
class Family:
    arrange: Callable[[outputs.Result], BatchFeature]
    padded: bool | None = None
    """Whether the batch is padded. None leaves that to `do_pad`."""
    crops: bool = False
    """Whether the class has the step that `do_center_crop` asks for."""
    keeps_bytes: bool = True
    """Whether pixels that are neither rescaled nor normalised stay uint8."""


_SINGLE_VIEW = Family(outputs.single_view, crops=True)
_IDEFICS3 = Family(outputs.idefics3)

# By the class's name without "ImageProcessor".
FAMILIES: Mapping[str, Family] = {
    "Bit": _SINGLE_VIEW,
    "CLIP": _SINGLE_VIEW,
    "DeiT": _SINGLE_VIEW,
    "Gemma3": Family(outputs.gemma3, padded=False),
    "GotOcr2": Family(outputs.got_ocr2, padded=False),
    "GraniteDocling": Family(outputs.granite_docling, padded=True, keeps_bytes=False),
    "Idefics3": _IDEFICS3,
    "LlavaNext": Family(outputs.llava_next, crops=True),
    "Pixtral": Family(outputs.pixtral, crops=True),
    "Qwen2VL": Family(outputs.qwen2_vl, padded=False, keeps_bytes=False),
    "Siglip": _SINGLE_VIEW,
    "Siglip2": Family(outputs.siglip2, padded=True),
    "SmolVLM": _IDEFICS3,
    "ViT": _SINGLE_VIEW,
}


def family_named(class_name: Any) -> str:
    found = re.fullmatch(r"(.+)(?:ImageProcessor(?:Fast|Pil)?|FeatureExtractor)", str(class_name))
    family = found[1].replace("Qwen2_5_VL", "Qwen2VL") if found else ""
    if family not in FAMILIES:
        raise ValueError(
            f"the image processor is {class_name}; those that are supported are those of {', '.join(FAMILIES)}"
        )
    return family


def family_of(stock: Any) -> str:
    """Refuses a class that is not transformers' own, since it may do anything to the pixels."""
    kind = type(stock)
    if not (isinstance(stock, transformers.BaseImageProcessor) and kind.__module__.startswith("transformers.")):
        raise TypeError(
            f"{kind.__module__}.{kind.__name__} is not one of transformers' own image processors; "
            "for a folder or a hub id, use ImageProcessor.from_pretrained"
        )
    return family_named(kind.__name__)


def stock_class(family: str) -> Any:
    name = f"{family}ImageProcessorPil"
    if not hasattr(transformers, name):
        raise ImportError(f"transformers {transformers.__version__} has no {name}; upgrade it")
    return getattr(transformers, name)


def is_padded(family: str, do_pad: bool | None) -> bool:
    if family == "Pixtral" and not hasattr(stock_class(family), "do_pad"):
        return True  # In transformers 5.17 this class has no such switch.
    padded = FAMILIES[family].padded
    return bool(do_pad) if padded is None else padded
