"""Idefics3's `pixel_attention_mask`: eight bytes a pixel, all ones for a tile and all zeros for padding.

Writing it would take about as long as making the pixels. A broadcast view is free, but cannot be pinned, and a write to
one element changes its whole tile. So on the host the ones are private mappings of one shared file: an ordinary array,
whose pages the kernel copies only when they are written.
"""

import mmap
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _native


def host_mask(tiles: Sequence[int], height: int, width: int) -> NDArray[np.int64]:
    """[samples, most tiles, height, width], where sample `i` has `tiles[i]`."""
    shape = (len(tiles), max(tiles), height, width)
    size = len(tiles) * max(tiles) * height * width * 8
    if size < _native.LEAST_MAPPED_BYTES:
        mask = np.zeros(shape, np.int64)
    else:
        mask = np.frombuffer(mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE), np.int64).reshape(shape)
    for sample, count in zip(mask, tiles, strict=True):
        _native.set_to_one(sample[:count].reshape(-1))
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


def corner_masks(corners: Sequence[tuple[int, int]], pixels: Any) -> Any:
    """A detector's `pixel_mask`, on the device of `pixels`. Each image's is 1 over a height and width at the origin."""
    import torch

    masks = torch.zeros(len(corners), *pixels.shape[-2:], dtype=torch.int64, device=pixels.device)
    for mask, (height, width) in zip(masks, corners, strict=True):
        mask[:height, :width].fill_(1)
    return masks
