"""One call of an `ImageProcessor`."""

import operator
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from transformers.image_processing_base import BatchFeature

from .._options import Framework, Match, checked_match, dtype_name, parse_device
from .._preprocess import preprocess
from .families import FAMILIES, is_padded
from .inputs import channels_last
from .outputs import Result
from .settings import recipe_for


class Options(NamedTuple):
    """What an `ImageProcessor` has beyond the stock settings."""

    dtype: str | None
    match: Match
    threads: int

    @classmethod
    def checked(cls, dtype: Any, match: Match | None, threads: int) -> "Options":
        name = None if dtype is None else dtype_name(dtype)
        if name == "uint8":
            raise ValueError("dtype is uint8; for the resized bytes pass do_rescale=False and do_normalize=False")
        if operator.index(threads) < 0:
            raise ValueError(f"threads is {threads}; it must be 0, for all CPUs, or more")
        return cls(name, checked_match(match), threads)


def checked_device(device: object) -> str | None:
    """As in transformers, a number is a GPU."""
    if device is None:
        return None
    name = f"cuda:{device}" if isinstance(device, int) else str(device)
    parse_device(name)
    return name


def run(stock: Any, family: str, images: Sequence[Any], settings: Mapping[str, Any], options: Options) -> BatchFeature:
    """`images` is a list of images, or of samples if the family pads by sample."""
    nested = isinstance(images[0], list | tuple)
    samples = [
        [channels_last(stock, image, settings) for image in sample] for sample in (images if nested else [images])
    ]
    keeps_bytes = FAMILIES[family].keeps_bytes and not (settings["do_rescale"] or settings["do_normalize"])
    dtype = options.dtype or ("uint8" if keeps_bytes else "float32")
    device = checked_device(settings["device"])
    padded = is_padded(family, settings["do_pad"])
    pixels, plan = preprocess(
        samples if nested else samples[0],
        recipe_for(family, settings, options.match),
        device=device,
        dtype=dtype,
        padded=padded,
        channels="last",
        threads=options.threads,
        framework=_framework(samples, device, dtype, settings["return_tensors"]),
    )
    return FAMILIES[family].arrange(Result(pixels, plan, padded, [len(sample) for sample in samples], settings))


def _framework(samples: Sequence[Sequence[Any]], device: str | None, dtype: str, wanted: str | None) -> Framework:
    """NumPy wherever it can hold the result, as in the stock processor: `BatchFeature` wraps an array for torch."""
    if wanted not in (None, "np", "pt"):
        raise ValueError(f'return_tensors is {wanted!r}; it must be "pt", "np" or None')
    if device is None:
        on_gpu = any(getattr(image, "is_cuda", False) for sample in samples for image in sample)
    else:
        on_gpu = device.startswith("cuda")
    needs_torch = on_gpu or dtype == "bfloat16"
    if wanted == "np" and needs_torch:
        raise ValueError(f'return_tensors is "np", but NumPy cannot hold {"a tensor on a GPU" if on_gpu else dtype}')
    return "torch" if needs_torch else "numpy"
