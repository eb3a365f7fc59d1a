"""The stock class of a family, and what the family's spec says of it."""

import functools
import inspect
from typing import Any, NamedTuple

import transformers

from .. import _native
from .._stock import TIMM, only_torchvision, spec_of


class Output(NamedTuple):
    """One key of the stock result. host/models/spec.hpp explains the fields."""

    name: str
    form: _native.Form
    only_if: str
    stays_a_list: bool
    is_always_stacked: bool


@functools.cache
def behaviour_of(family: str) -> _native.StockClass:
    return spec_of(family).stock


def outputs_of(family: str, padded: bool) -> list[Output]:
    def form_of(output: _native.Output) -> _native.Form:
        return output.form if padded or output.unpadded_form is None else output.unpadded_form

    return [
        Output(each.name, form_of(each), each.only_if, each.stays_a_list, each.is_always_stacked)
        for each in behaviour_of(family).outputs
    ]


@functools.cache
def is_legacy(family: str) -> bool:
    return spec_of(family).is_legacy


def stock_class(family: str) -> Any:
    name = f"{family}ImageProcessor{'' if only_torchvision(family) or is_legacy(family) or family == TIMM else 'Pil'}"
    if not hasattr(transformers, name):
        raise ImportError(f"transformers {transformers.__version__} has no {name}; upgrade it")
    return getattr(transformers, name)


def dtype_of_bytes(family: str, match: str, padded: bool) -> str:
    """The type in which the stock class gives pixels that it neither rescales nor normalises."""
    if match != "torchvision" or spec_of(family).only_torchvision:
        keeps = behaviour_of(family).keeps_bytes
    else:
        pads_with_floats = padded and family in ("Idefics2", "Idefics3", "SmolVLM")
        keeps = not pads_with_floats and family not in ("Inkling", "MiniCPMOcr", "MiniCPMV4_6", "Mllama")
    return "uint8" if keeps else "float32"


@functools.cache
def result_type(family: str) -> Any:
    return batch_feature_of(stock_class(family) if is_legacy(family) else stock_class(family)._preprocess)


def batch_feature_of(code: Any) -> Any:
    """transformers has two classes called `BatchFeature`, and the module of a class or a method imports one of them."""
    return getattr(inspect.getmodule(code), "BatchFeature", transformers.image_processing_base.BatchFeature)


@functools.cache
def further_inputs(family: str) -> tuple[str, ...]:
    """The names of what the stock class takes after the images, such as annotations or label maps."""
    return () if is_legacy(family) else tuple(named_parameters(family))


@functools.cache
def named_parameters(family: str) -> dict[str, Any]:
    """What the stock class's `preprocess` names after the images, with the defaults."""
    parameters = list(inspect.signature(stock_class(family).preprocess).parameters.values())[2:]
    return {each.name: each.default for each in parameters if each.kind == each.POSITIONAL_OR_KEYWORD}


@functools.cache
def known_settings(family: str) -> frozenset[str]:
    own = (*named_parameters(family), *behaviour_of(family).attribute_settings) if is_legacy(family) else ()
    return frozenset((*stock_class(family).valid_kwargs.__annotations__, *own))


def is_padded(family: str, do_pad: bool | None) -> bool:
    pads = behaviour_of(family).pads
    if pads == _native.Pads.if_do_pad_or_no_such_setting and not hasattr(stock_class(family), "do_pad"):
        return True
    return pads == _native.Pads.always or (pads != _native.Pads.never and bool(do_pad))
