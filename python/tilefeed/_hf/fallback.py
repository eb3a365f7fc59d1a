"""Runs the stock processor itself, for what is not pixels and for the calls whose bits tilefeed cannot give."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import transformers

from .._errors import FallbackWarning, Lacking
from .._options import installed_match
from .classes import stock_class


def run_stock(
    processor: Any, images: Any, further: tuple[Any, ...], arguments: Mapping[str, Any], kind: Any = None
) -> Any:
    """On the CPU, with the settings of `processor`. `kind` replaces its stock class."""
    stock = object.__new__(kind or stock_class(processor._family))
    vars(stock).update(vars(processor), device="cpu" if kind else None)
    return stock.preprocess(images, *further, **{name: value for name, value in arguments.items() if name != "device"})


def fall_back(
    cause: Lacking,
    processor: Any,
    images: Any,
    further: tuple[Any, ...],
    arguments: Mapping[str, Any],
    device: str | None,
) -> Any:
    """The result of the match's own processor, with its pixels on `device` and in the dtype that was asked for."""
    family, options = processor._family, processor._options
    if options.match not in ("torchvision", installed_match()):
        raise cause
    kind = getattr(transformers, f"{family}ImageProcessor") if options.match == "torchvision" else None
    try:
        outputs = run_stock(processor, images, further, arguments, kind)
    except Exception as error:
        raise cause from error
    warnings.warn(f"the stock processor ran this call, at its own speed: {cause}", FallbackWarning, stacklevel=4)
    if not isinstance(outputs, Mapping):
        return converted(outputs, device, options.dtype)
    for name in outputs:
        if "pixel_values" in name or name.endswith(("images", "flattened_patches")):
            outputs[name] = converted(outputs[name], device, options.dtype)  # type: ignore[index]
    return outputs


def converted(pixels: Any, device: str | None, dtype: str | None) -> Any:
    if isinstance(pixels, list):
        return [converted(part, device, dtype) for part in pixels]
    if getattr(pixels, "ndim", 0) < 2:
        return pixels
    if isinstance(pixels, np.ndarray) and device in (None, "cpu") and dtype != "bfloat16":
        return pixels.astype(dtype or pixels.dtype, copy=False)
    import torch

    tensor = torch.from_numpy(np.ascontiguousarray(pixels)) if isinstance(pixels, np.ndarray) else pixels
    return tensor.to(device, dtype and getattr(torch, dtype))
