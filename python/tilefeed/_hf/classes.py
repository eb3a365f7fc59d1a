"""The stock class of a family, and what the family's spec says of it."""

import functools
from typing import Any, NamedTuple

import transformers

from .. import _native


class Output(NamedTuple):
    """One key of the stock result. host/models/spec.hpp explains the fields."""

    name: str
    form: _native.Form
    only_if: str


@functools.cache
def behaviour_of(family: str) -> _native.StockClass:
    spec = _native.spec_of_class(f"{family}ImageProcessor")
    assert spec is not None, "a family's name comes from its spec"
    return spec.stock


def outputs_of(family: str, padded: bool) -> list[Output]:
    return [
        Output(each.name, each.form if padded or each.unpadded_form is None else each.unpadded_form, each.only_if)
        for each in behaviour_of(family).outputs
    ]


def stock_class(family: str) -> Any:
    name = f"{family}ImageProcessorPil"
    if not hasattr(transformers, name):
        raise ImportError(f"transformers {transformers.__version__} has no {name}; upgrade it")
    return getattr(transformers, name)


def is_padded(family: str, do_pad: bool | None) -> bool:
    pads = behaviour_of(family).pads
    if pads == _native.Pads.if_do_pad_or_no_such_setting and not hasattr(stock_class(family), "do_pad"):
        return True
    return pads == _native.Pads.always or (pads != _native.Pads.never and bool(do_pad))
