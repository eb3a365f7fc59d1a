"""Cuts a batch's tensor into its images, tiles and samples."""

import itertools
from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

import numpy as np

_T = TypeVar("_T")


def by_sample(values: Iterable[_T], counts: Sequence[int]) -> list[list[_T]]:
    if len(counts) == 1:
        return [list(values)]
    rest = iter(values)
    return [list(itertools.islice(rest, count)) for count in counts]


def cut(flat: Any, lengths: Sequence[int]) -> list[Any]:
    return [flat[start:end] for start, end in itertools.pairwise(itertools.accumulate(lengths, initial=0))]


def joined_strips(pixels: Any, parts: Sequence[Any], patch: int) -> Any:
    """The rows of the joined strip interleave the images, so this is a copy unless there is only one."""
    flat = cut(pixels.reshape(-1), [part.nbytes // pixels.itemsize for part in parts])
    strips = [strip.reshape(1, 3, patch, -1) for strip in flat]
    if len(strips) == 1:
        return strips[0]
    if isinstance(pixels, np.ndarray):
        return np.concatenate(strips, -1)
    import torch

    return torch.cat(strips, -1)


def tiles_by_sample(parts: Sequence[Any], images_per_sample: Sequence[int]) -> list[int]:
    return list(map(sum, by_sample([part.tiles for part in parts], images_per_sample)))


def tiles_by_image(pixels: Any, parts: Sequence[Any]) -> list[Any]:
    """Each image's [tiles, 3, height, width], of a batch that is not padded."""
    flat, size = pixels.reshape(-1), pixels.itemsize
    return [
        flat[part.offset_bytes // size : (part.offset_bytes + part.nbytes) // size].reshape(
            part.tiles, -1, part.tile.height, part.tile.width
        )
        for part in parts
    ]
