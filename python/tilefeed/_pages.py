"""The extension's page source, through which `batches`, the Ray stage and `preprocess` all decode."""

import os
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._document import Document, described
from ._errors import DecodeError
from ._files import Decoding, File, resolve
from ._recipe import Recipe


class Page(NamedTuple):
    """Where an item of a batch comes from."""

    source: str
    """The file's path or name. A file in memory that has no name is called `files[3]`, by its place."""
    number: int
    """The page's number in its file, from 1."""
    input: int
    """The place among `files` of the file, or of the folder that holds it."""
    warnings: tuple[str, ...] = ()


class Reading(NamedTuple):
    """How files become batches of pages. `tilefeed.batches` describes the fields."""

    recipe: Recipe
    pages_per_batch: int
    tokens_per_batch: int = 0
    plan: tuple[str, str, bool] | None = None
    """The dtype, the layout, and whether it is padded. With these, a page that the model refuses fails by name."""
    decoding: Decoding = Decoding()
    pages: str = ""
    shard: tuple[int, int] = (0, 1)
    memory_bytes: int = _native.MEMORY_BYTES
    threads: int = 0
    on_error: Callable[[DecodeError], object] | None = None


class Decoded(NamedTuple):
    pages: list[Page]
    pixels: list[NDArray[np.uint8]]
    notes: list[str]
    """What to warn of, in these pages and on the way to them."""


def decoded_batches(files: Iterable[File | Document], reading: Reading, gpu: int | None) -> Iterator[Decoded]:
    """Only the last may have no pages. With `gpu`, the pixels are in memory that is page-locked for it."""
    inputs = enumerate(files)

    def next_input() -> "_native._Input | None":
        for place, file in inputs:
            if isinstance(file, Document):
                return file._handle, [index + 1 for index in file._pages]
            try:
                name, content = resolve(file)
            except DecodeError as error:
                return os.fsencode(f"files[{place}]"), str(error)
            return os.fsencode(name) if content is None else (os.fsencode(name or f"files[{place}]"), content)
        return None

    batcher = _open(next_input, reading, gpu)
    while True:
        pages, failures, notes = batcher.next()
        for place, source, number, message in failures:
            error = DecodeError(message)
            error.source, error.page, error.input = source or f"files[{place}]", number or None, place
            if reading.on_error is None:
                raise error
            reading.on_error(error)
        batch = Decoded([], [], notes)
        for place, source, number, is_only_page, (pixels, found) in pages:
            name = source or f"files[{place}]"
            batch.pages.append(Page(name, number, place, tuple(described(source, number, is_only_page, found))))
            batch.pixels.append(pixels)
            notes += batch.pages[-1].warnings
        yield batch
        if not pages:
            return
        del batch, pages, pixels  # Their memory serves the next pages.


def _open(next_input: Callable[[], "_native._Input | None"], reading: Reading, gpu: int | None) -> _native.Batcher:
    plan = None
    if reading.plan is not None:
        dtype, layout, padded = reading.plan
        plan = _native.PlanOptions(_native.DType[dtype], _native.Layout[layout], padded)
    return _native.Batcher(
        next_input,
        reading.decoding.native(),
        reading.pages,
        reading.shard,
        reading.recipe._handle,
        plan,
        reading.pages_per_batch,
        reading.tokens_per_batch,
        reading.memory_bytes,
        reading.threads,
        gpu,
        keep_going=reading.on_error is not None,
    )
