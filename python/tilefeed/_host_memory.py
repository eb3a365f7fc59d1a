"""Host memory for large results. What is freed is used again, since fresh pages are slow to fault in."""

import contextlib
import math
import os
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

HUGE_PAGE = 2 << 20
SMALLEST_BYTES = 4 << 20  # malloc keeps smaller blocks by itself.
MOST_SPARE_BYTES = 256 << 20


class Spares:
    """Blocks that nothing uses, oldest first.

    The garbage collector may give one back in the middle of any line, so there is no lock. Whoever removes a block from
    the dictionary owns it.
    """

    def __init__(self, most_bytes: int) -> None:
        self._most_bytes = most_bytes
        self._blocks: dict[int, NDArray[np.uint8]] = {}

    def take(self, nbytes: int) -> NDArray[np.uint8]:
        """At least `nbytes`, from the start of a huge page. A block is reused only if half of it is needed."""
        needed = -(-nbytes // HUGE_PAGE) * HUGE_PAGE
        newest_first = reversed(self._blocks.copy().values())
        for block in sorted((each for each in newest_first if needed <= len(each) <= 2 * needed), key=len):
            with contextlib.suppress(KeyError):
                return self._blocks.pop(id(block))
        memory = np.empty(needed + HUGE_PAGE, np.uint8)  # NumPy advises huge pages from 4 MiB.
        start = -memory.ctypes.data % HUGE_PAGE
        return memory[start : start + needed]

    def give_back(self, block: NDArray[np.uint8]) -> None:
        if len(block) > self._most_bytes:
            return
        self._blocks[id(block)] = block
        held = 0
        for each in reversed(self._blocks.copy().values()):
            held += len(each)
            if held > self._most_bytes:
                self._blocks.pop(id(each), None)

    def clear(self) -> None:
        self._blocks.clear()


class _Loan:
    """The owner of an array's memory, which every view and export of that array keeps alive."""

    def __init__(self, spares: Spares, nbytes: int) -> None:
        self._spares, self._block = spares, spares.take(nbytes)
        self.__array_interface__ = self._block[:nbytes].__array_interface__

    def __del__(self) -> None:
        if hasattr(self, "_block"):  # It is absent after a MemoryError.
            self._spares.give_back(self._block)


_spares = Spares(MOST_SPARE_BYTES)
drop_spares = _spares.clear
os.register_at_fork(after_in_child=drop_spares)  # A child would have to copy each page that it writes.


def empty_host(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """Like `np.empty`."""
    nbytes = math.prod(shape) * np.dtype(dtype).itemsize
    if nbytes < SMALLEST_BYTES:
        return np.empty(shape, dtype)
    return np.asarray(_Loan(_spares, nbytes)).view(dtype).reshape(shape)
