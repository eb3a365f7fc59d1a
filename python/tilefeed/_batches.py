"""Files to a stream of batches."""

import operator
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from . import _native, _torch
from ._document import Document
from ._errors import DecodeError, DecodeWarning
from ._files import Decoding, File, is_file
from ._options import Framework, Layout, checked_threads, dtype_name, one_of
from ._pages import Page, Reading, decoded_batches
from ._plan import Plan
from ._preprocess import Batch, preprocess
from ._recipe import Model, as_recipe
from ._target import Target


class PageBatch:
    """A `Batch`, and the file and page of each of its images. It is no tuple, so a DataLoader passes it on whole."""

    def __init__(self, batch: Batch, pages: tuple[Page, ...]) -> None:
        self._batch = batch
        self.pages = pages
        """One for each of `plan.images`."""

    @property
    def pixel_values(self) -> Any:
        return self._batch.pixel_values

    @property
    def plan(self) -> Plan:
        return self._batch.plan

    @property
    def tensors(self) -> dict[str, Any]:
        """Every tensor of pixels, by Hugging Face's name."""
        return self._batch.tensors

    def pin_memory(self) -> "PageBatch":
        """torch's DataLoader calls this."""
        return PageBatch(self._batch.pin_memory(), self.pages)

    def __repr__(self) -> str:
        return f"<tilefeed.PageBatch of {len(self.pages)} page{'s' * (len(self.pages) > 1)}: {self.plan.shape}>"


class Batches:
    """What `batches` returns. Each `for` loop reads the files anew."""

    def __init__(self, files: Iterable[File | Document], reading: Reading, output: dict[str, Any]) -> None:
        self._files, self._reading, self._output = files, reading, output
        _torch.register_iterable_dataset(Batches)

    def __iter__(self) -> Iterator[PageBatch]:
        reading, output = self._reading, self._output
        if worker := _torch.loader_worker():
            (shard, shards), (index, workers) = reading.shard, worker
            threads = reading.threads or max(1, _native.usable_cpus() // workers)
            reading = reading._replace(shard=(shard + shards * index, shards * workers), threads=threads)
            output = output | {"framework": output["framework"] or "torch"}  # Its tensors cross in shared memory.
        return (PageBatch(batch, tuple(pages)) for pages, batch in computed_batches(self._files, reading, output))


def computed_batches(
    files: Iterable[File | Document], reading: Reading, output: dict[str, Any]
) -> Iterator[tuple[list[Page], Batch]]:
    """`output` has `preprocess`'s device, dtype, layout, padded and framework."""
    target = Target(frozenset(), output["device"], output["dtype"], output["framework"], None)
    layout = one_of("layout", output["layout"], _native.Layout.__members__)
    reading = reading._replace(plan=(target.dtype, layout, bool(output["padded"])))
    for pages, pixels, notes in decoded_batches(files, reading, target.gpu):
        for note in notes:
            warnings.warn(note, DecodeWarning, stacklevel=3)
        if pages:
            batch = preprocess(
                pixels, reading.recipe, channels="last", threads=reading.threads, non_blocking=True, **output
            )
            pixels.clear()  # Their memory serves the next pages.
            yield pages, batch
            del batch


def _positive(name: str, value: int | None, default: int) -> int:
    if value is not None and operator.index(value) < 1:
        raise ValueError(f"{name} is {value}; it must be at least 1")
    return default if value is None else operator.index(value)


def batches(
    files: File | Document | Iterable[File | Document],
    model: Model = "smolvlm",
    *,
    pages_per_batch: int | None = None,
    tokens_per_batch: int | None = None,
    pages: str | None = None,
    on_error: Callable[[DecodeError], object] | None = None,
    shard: tuple[int, int] | None = None,
    memory_bytes: int = _native.MEMORY_BYTES,
    threads: int = 0,
    device: object = None,
    dtype: object = "float32",
    layout: Layout = "native",
    padded: bool = False,
    framework: Framework | None = None,
    **decode: Any,
) -> Batches:
    """Gives every page of the files as a `PageBatch`, in order, while threads decode the next ones.

    If torch is loaded, the result is an `IterableDataset` for `DataLoader(..., batch_size=None)`, whose workers share
    the pages out.

    Args:
        files: Folders, Documents, or anything that `Document` opens; or one of those. It may be a generator.
        model: A `Recipe`, or what one is made from.
        pages_per_batch: The most pages in a batch. By default 8, or no limit if there is one on tokens.
        tokens_per_batch: The most image tokens in a batch. A page with more is a batch of its own.
        pages: Those to take from each file that is not a Document, as in "1-3,7,10-". They count from 1.
        on_error: Gets the error of each bad file or page, which is then left out. Otherwise it is raised.
        shard: `(index, count)`. Calls with the same files and each index give every page once between them.
            By default the rank and the world size of `torch.distributed`, if that is initialised.
        memory_bytes: The most that the pages decoded ahead may take.
        threads: How many decode, and how many compute on the CPU. 0 means the CPUs that the process may use.
        device, dtype, layout, padded, framework: As for `preprocess`.
        decode: Keyword arguments for `Document`, such as `dpi` and `renderer`.
    """
    if unknown := decode.keys() - Decoding._fields:
        raise TypeError(f"batches() got an unexpected keyword argument {min(unknown)!r}")
    if pages is not None and not isinstance(pages, str):
        raise TypeError(f'pages is a {type(pages).__name__}; it must be a text such as "1-3,7,10-"')
    reading = Reading(
        as_recipe(model),
        pages_per_batch=_positive("pages_per_batch", pages_per_batch, 8 if tokens_per_batch is None else sys.maxsize),
        tokens_per_batch=_positive("tokens_per_batch", tokens_per_batch, 0),
        decoding=Decoding(**decode),
        pages=pages or "",
        shard=_torch.rank() if shard is None else shard,
        memory_bytes=_positive("memory_bytes", memory_bytes, 0),
        threads=checked_threads(threads),
        on_error=on_error,
    )
    if not 0 <= reading.shard[0] < reading.shard[1]:
        raise ValueError(f"shard is {shard}; it must be (index, count), with an index from 0 to count - 1")
    dtype_name(dtype)
    output = {"device": device, "dtype": dtype, "layout": layout, "padded": padded, "framework": framework}
    return Batches([files] if is_file(files) or isinstance(files, Document) else files, reading, output)  # type: ignore[arg-type]
