"""From torchvision's, timm's and open_clip's transforms to the steps that a recipe lists. It imports none of them."""

import enum
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

Step = dict[str, Any]

_V1, _V2, _TIMM, _OPEN_CLIP = "torchvision.transforms", "torchvision.transforms.v2", "timm.data", "open_clip"
_PILLOW_FILTERS = ("nearest", "lanczos", "bilinear", "bicubic", "box", "hamming")


def _plain(value: Any) -> Any:
    """What has no form in JSON becomes text, which the recipe then refuses with the name of its argument."""
    if isinstance(value, enum.Enum):
        return value.value
    if hasattr(value, "tolist"):
        return value.tolist()
    if value is None or isinstance(value, str | int | float):
        return value
    return list(map(_plain, value)) if isinstance(value, Sequence) else str(value).removeprefix("torch.")


def _step(kind: str, *attributes: str, **fixed: Any) -> Callable[[Any], list[Step]]:
    """For a transform that is one step, whose arguments are its `attributes`."""
    return lambda transform: [{"type": kind, **{name: _plain(getattr(transform, name)) for name in attributes}} | fixed]


def _interpolation(transform: Any) -> Any:
    value = _plain(transform.interpolation)
    return _PILLOW_FILTERS[value] if value in range(len(_PILLOW_FILTERS)) else value


def _resize(transform: Any) -> list[Step]:
    # A tensor takes None as off.
    fixed = {"interpolation": _interpolation(transform), "antialias": bool(transform.antialias)}
    return _step("Resize", "size", "max_size", **fixed)(transform)


def _resize_keep_ratio(transform: Any, **fixed: Any) -> list[Step]:
    if transform.random_scale_prob > 0 or transform.random_aspect_prob > 0:
        raise ValueError("ResizeKeepRatio has a random_scale_prob or a random_aspect_prob, but no step may be random")
    return _step("ResizeKeepRatio", "size", "longest", interpolation=_interpolation(transform), **fixed)(transform)


def _convert_mode(transform: Any) -> list[Step]:
    if transform.mode != "RGB":
        raise ValueError(f"MaybeConvertMode converts to {transform.mode}; the mode must be RGB")
    return [{"type": "RGB"}]


def _classification(preset: Any) -> list[Step]:
    """What `weights.transforms()` gives for torchvision's classifiers."""
    return [
        {"type": "Resize", "size": _plain(preset.resize_size), "interpolation": _interpolation(preset)},
        {"type": "CenterCrop", "size": _plain(preset.crop_size)},
        {"type": "ToTensor"},
        *_step("Normalize", "mean", "std")(preset),
    ]


_IN_BOTH_APIS = {
    "Resize": _resize,
    "CenterCrop": _step("CenterCrop", "size"),
    "Pad": _step("Pad", "padding", "fill", "padding_mode"),
    "ToTensor": _step("ToTensor"),
    "PILToTensor": _step("PILToTensor"),
    "Normalize": _step("Normalize", "mean", "std"),
}

# By package and name. The second API comes first, since it lies within the first.
_READERS: dict[str, dict[str, Callable[[Any], list[Step]]]] = {
    _V2: _IN_BOTH_APIS
    | {
        "RGB": _step("RGB"),
        "ToImage": _step("PILToTensor"),
        "ToDtype": _step("ToDtype", "dtype", "scale"),
        "ConvertImageDtype": _step("ToDtype", "dtype", scale=True),
        "ToPureTensor": lambda _: [],
        "Identity": lambda _: [],
    },
    _V1: _IN_BOTH_APIS
    | {"ConvertImageDtype": _step("ConvertImageDtype", "dtype"), "ImageClassification": _classification},
    _TIMM: {
        "ResizeKeepRatio": _resize_keep_ratio,
        "CenterCropOrPad": _step("CenterCropOrPad", "size", "fill", "padding_mode"),
        "TrimBorder": lambda transform: [{"type": "Pad", "padding": -transform.border_size}],
        "MaybeToTensor": _step("ToTensor"),
        "MaybePILToTensor": _step("PILToTensor"),
    },
    _OPEN_CLIP: {
        "ResizeKeepRatio": lambda transform: _resize_keep_ratio(transform, min_size=1),
        "CenterCropOrPad": _step("CenterCropOrPad", "size", "fill"),
        "MaybeConvertMode": _convert_mode,
        "_convert_to_rgb": _step("RGB"),
        "MaybeToTensor": _step("ToTensor"),
    },
}


def _flattened(transform: Any) -> Iterator[tuple[str, str, Any]]:
    """Each transform with its package and name. A subclass has its own, since it may do anything to the pixels."""
    owner = transform if hasattr(transform, "__qualname__") else type(transform)
    module, name = str(getattr(owner, "__module__", None)), owner.__qualname__
    package = next((each for each in _READERS if f"{module}.".startswith(f"{each}.")), module)
    if owner is transform and isinstance(owner, type):
        raise TypeError(f"{name} is a class; a step must be an instance of one")
    if (package, name) in ((_V1, "Compose"), (_V2, "Compose")):
        parts = transform.transforms
    elif (package, name) in (("builtins", "list"), ("builtins", "tuple"), ("torch.nn.modules.container", "Sequential")):
        parts = transform
    else:
        yield package, name, transform
        return
    for part in parts:
        yield from _flattened(part)


def steps_of(transform: Any) -> list[Step]:
    steps: list[Step] = []
    for package, name, part in _flattened(transform):
        if name not in _READERS.get(package, ()):
            raise ValueError(
                f"{package}.{name} is not supported; a step must resize, crop the centre, pad, convert to RGB or to a "
                "tensor, or normalise, and be torchvision's, timm's or open_clip's own"
            )
        is_tensor = any(step["type"] == "PILToTensor" for step in steps)
        if is_tensor and package == _V1 and name in ("Resize", "ImageClassification"):
            raise ValueError(f"{package}.{name} would resize a tensor in floats; put it first, or use v2.Resize")
        steps += _READERS[package][name](part)
    return steps


def converts_late(steps: Sequence[Mapping[str, Any]]) -> bool:
    """Whether a step works on an image in its own mode, before another makes it RGB."""
    kinds = [step["type"] for step in steps]
    return "RGB" in kinds and kinds[0] != "RGB"
