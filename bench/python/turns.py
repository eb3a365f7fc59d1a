"""Timing of calls that are to be compared on a noisy machine."""

import time
from collections.abc import Callable, Sequence

SECONDS_PER_TURN = 0.15


def milliseconds(rivals: Sequence[Callable[[], object]], rounds: int) -> list[list[float]]:
    """The times of each rival's calls. They take turns, so that a slow spell of the machine falls on all."""
    times: list[list[float]] = [[] for _ in rivals]
    for _ in range(rounds):
        for call, own in zip(rivals, times, strict=True):
            deadline = time.perf_counter() + SECONDS_PER_TURN
            while (start := time.perf_counter()) < deadline:
                call()
                own.append(1e3 * (time.perf_counter() - start))
    return times
