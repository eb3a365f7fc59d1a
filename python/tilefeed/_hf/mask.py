"""Idefics3's `pixel_attention_mask`: eight bytes a pixel, all ones for a tile and all zeros for padding.

Writing it would take about as long as making the pixels. A broadcast view is free, but cannot be pinned, and a write to
one element changes its whole tile. So on the host the ones are private mappings of one shared file: an ordinary array,
whose pages the kernel copies only when they are written.
"""

import ctypes
import functools
import mmap
import os
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

# Enough for an A4 page in one mapping, as a process may have only about 65,000.
_FILE_BYTES = 32 << 20
# Below this a mapping saves nothing.
_LEAST_MAPPED_BYTES = 1 << 20
_MAP_FIXED = 0x10
_MFD_CLOEXEC = 1

# Python's mmap cannot place a mapping, and some builds of Python lack os.memfd_create.
_libc = ctypes.CDLL(None, use_errno=True)
_libc.mmap.restype = ctypes.c_ssize_t
_libc.mmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int, ctypes.c_int, ctypes.c_int, ctypes.c_long]


def _checked(result: int) -> int:
    if result == -1:
        code = ctypes.get_errno()
        raise OSError(code, f"cannot map pixel_attention_mask: {os.strerror(code)}")
    return result


@functools.cache
def _file_of_ones() -> int:
    descriptor = _checked(_libc.memfd_create(b"tilefeed-ones", _MFD_CLOEXEC))
    with open(descriptor, "wb", closefd=False) as file:
        file.write(np.ones(_FILE_BYTES // 8, np.int64).data)
    return descriptor


def _set_to_one(run: NDArray[np.int64]) -> None:
    """`run` must lie in a mapping of its own, since its whole pages are replaced."""
    start = run.ctypes.data
    first = start + -start % mmap.PAGESIZE
    last = (start + run.nbytes) // mmap.PAGESIZE * mmap.PAGESIZE
    if last - first < _LEAST_MAPPED_BYTES:
        run[:] = 1
        return
    access, flags = mmap.PROT_READ | mmap.PROT_WRITE, mmap.MAP_PRIVATE | _MAP_FIXED
    for address in range(first, last, _FILE_BYTES):
        _checked(_libc.mmap(address, min(_FILE_BYTES, last - address), access, flags, _file_of_ones(), 0))
    run[: (first - start) // 8] = 1
    run[(last - start) // 8 :] = 1


def host_mask(tiles: Sequence[int], height: int, width: int) -> NDArray[np.int64]:
    """[samples, most tiles, height, width], where sample `i` has `tiles[i]`."""
    shape = (len(tiles), max(tiles), height, width)
    size = len(tiles) * max(tiles) * height * width * 8
    if size < _LEAST_MAPPED_BYTES:
        mask = np.zeros(shape, np.int64)
    else:
        mask = np.frombuffer(mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE), np.int64).reshape(shape)
    for sample, count in zip(mask, tiles, strict=True):
        _set_to_one(sample[:count].reshape(-1))
    return mask


def device_mask(tiles: Sequence[int], height: int, width: int, device: Any) -> Any:
    """The same as a torch tensor that is filled on `device`, with nothing to upload or wait for."""
    import torch

    most = max(tiles)
    mask = torch.ones(len(tiles), most, height, width, dtype=torch.int64, device=device)
    for sample, count in enumerate(tiles):
        if count < most:
            mask[sample, count:].zero_()
    return mask
