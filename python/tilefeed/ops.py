"""Registers `torch.ops.tilefeed.preprocess`, which is what `torch.compile` and `torch.export` see of a prepared plan.

Tracing a prepared plan imports this module. Import it yourself only to load a program that was exported earlier.
"""

import functools
import math
from collections.abc import Sequence
from typing import Any, cast

import torch

from ._options import Channels
from ._plan import Plan
from ._prepared import PreparedPlan, plan_from_text
from ._target import check_out, out_named

__all__: list[str] = []

_plan = functools.lru_cache(maxsize=64)(plan_from_text)


@functools.lru_cache(maxsize=64)
def _prepared(plan: str, device: str) -> PreparedPlan:
    return _plan(plan).prepare(device)


def _run(images: Sequence[torch.Tensor], plan: str, device: str, channels: str | None) -> list[torch.Tensor]:
    return _prepared(plan, device)._run(list(images), cast("Channels | None", channels))


def _describe_result(
    images: Sequence[torch.Tensor], plan: str, device: str, channels: str | None
) -> list[torch.Tensor]:
    dtype = getattr(torch, _plan(plan).dtype)
    return [torch.empty(shape, dtype=dtype, device=device) for shape in _plan(plan)._shapes.values()]


torch.library.custom_op("tilefeed::preprocess", _run, mutates_args=()).register_fake(_describe_result)


def traced_call(plan: Plan, text: str, device: str, images: Any, channels: Channels | None, out: Any) -> list[Any]:
    """`PreparedPlan.__call__`, in terms that torch can trace. The plan already knows which sample each image is in."""
    samples = images if isinstance(images, (list, tuple)) else [images]
    tensors = [image for sample in samples for image in (sample if isinstance(sample, (list, tuple)) else [sample])]
    results = list(torch.ops.tilefeed.preprocess(tensors, text, device, channels))
    if out is None:
        return results
    targets = [out_named(out, name, plan) for name in plan._shapes]
    for target, result, shape in zip(targets, results, plan._shapes.values(), strict=True):
        check_out(str(target.dtype).removeprefix("torch."), tuple(target.shape), plan.dtype, shape)
        target.view(-1)[: math.prod(shape)].copy_(result.view(-1))
    return targets
