"""How the CPU race times a call and judges its output."""

import statistics
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Tensor = NDArray[np.float32]
Figures = dict[str, float]


def timings(call: Callable[[], Any]) -> Figures:
    """The median and the best of at least 5 calls and one second. The caller has made one already."""
    seconds: list[float] = []
    while len(seconds) < 5 or sum(seconds) < 1:
        start = time.perf_counter()
        call()
        seconds.append(time.perf_counter() - start)
    return {"ms": statistics.median(seconds) * 1e3, "best_ms": min(seconds) * 1e3}


def errors(actual: Tensor, expected: Tensor) -> Figures:
    """In 8-bit levels, so that a value which differs only in the rounding of its normalisation counts as right."""
    if actual.shape != expected.shape:
        raise ValueError(f"the output's shape is {actual.shape}, and should be {expected.shape}")
    levels = np.rint(np.abs(actual - expected) * 127.5)
    return {"wrong_share": np.count_nonzero(levels) / levels.size, "most_levels": float(levels.max())}
