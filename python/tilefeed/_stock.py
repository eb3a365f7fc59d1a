"""transformers' own processor objects, where one stands for a model. Nothing here imports transformers."""

import sys
import warnings
from typing import Any

from . import _native
from ._errors import MatchWarning
from ._options import Match, installed_match
from ._transforms import steps_of

TIMM = "TimmWrapper"

_has_warned = False


def is_processor(value: object) -> bool:
    """Whether it is an image processor, or a whole `Processor`."""
    modules = sys.modules.get("transformers.image_processing_base"), sys.modules.get("transformers.processing_utils")
    names = "ImageProcessingMixin", "ProcessorMixin"
    return any(module and isinstance(value, getattr(module, name)) for module, name in zip(modules, names, strict=True))


def image_processor_of(processor: Any) -> Any:
    return getattr(processor, "image_processor", processor)


def family_named(class_name: Any) -> str:
    """The name of the installed class without "ImageProcessor", from any of its names."""
    spec = _native.spec_of_class(str(class_name))
    if spec is None:
        raise ValueError(f"the image processor is {class_name}; {_native.why_unsupported(str(class_name))}")
    return spec.classes[0]


def family_of(stock: Any) -> str:
    """Refuses a class that is not transformers' own, since it may do anything to the pixels."""
    if hasattr(stock, "_family"):  # It is tilefeed's stand-in.
        return str(stock._family)
    kind = type(stock)
    if not kind.__module__.startswith("transformers."):
        raise TypeError(f"{kind.__module__}.{kind.__name__} is not one of transformers' own image processors")
    return family_named(kind.__name__)


def spec_of(family: str) -> _native.ModelSpec:
    spec = _native.spec_of_class(f"{family}ImageProcessor")
    assert spec is not None, "a family's name comes from its spec"
    return spec


def only_torchvision(family: str) -> bool:
    return spec_of(family).only_torchvision


def config_of(processor: Any) -> dict[str, Any]:
    """What `save_pretrained` would write, or the steps of timm's processor, which saves nothing."""
    stock = image_processor_of(processor)
    if family_of(stock) == TIMM:
        return {"transforms": steps_of(stock.val_transforms)}
    config = stock.to_dict() | {"image_processor_type": f"{family_of(stock)}ImageProcessor"}
    if stock is processor:
        config.pop("processor_class", None)  # Alone, the image processor gets nothing from a Processor.
        return dict(config)
    return {**processor.to_dict(), "image_processor": config, "processor_class": type(processor).__name__}


def default_match(stock: Any) -> Match:
    """For a caller who named none."""
    if hasattr(stock, "_family"):
        match: Match = stock._options.match
        return match
    if only_torchvision(family_of(stock)):
        return "torchvision"
    if getattr(stock, "backend", None) == "torchvision":
        warn_of_torchvision()
    return installed_match()


def warn_of_torchvision() -> None:
    global _has_warned
    if _has_warned:
        return
    _has_warned = True
    pillow = installed_match()
    warnings.warn(
        "tilefeed gives the bits of transformers' Pillow processor, but transformers itself uses its torchvision "
        'processor here, whose values differ slightly. Pass match="torchvision" to keep those, or '
        f'match="{pillow}" to choose Pillow\'s and silence this warning.',
        MatchWarning,
        stacklevel=4,
    )
