"""A Ray Data stage that takes files through preprocessing and a tower in one worker."""

import os
import warnings
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import ray
from numpy.typing import NDArray

from . import _torch
from ._document import FILE_TYPES, Document
from ._errors import DecodeError, DecodeWarning
from ._options import Layout
from ._preprocess import Batch, preprocess
from ._recipe import Model, as_recipe

__all__ = ["Stage"]

_Columns: TypeAlias = dict[str, NDArray[Any]]
_Tower: TypeAlias = Callable[[Batch], Mapping[str, Any]]


class _Page(NamedTuple):
    row: int
    document: Document
    number: int
    prefix: str
    """What names the file in an error, where the error does not."""


def _column(name: str, values: Any, pages: int) -> NDArray[Any]:
    """A tensor is split along its first axis. A list may hold arrays of different shapes."""
    if _torch.owns(values):
        values = values.detach().cpu()
        values = (values.float() if str(values.dtype) == "torch.bfloat16" else values).numpy()
    if not isinstance(values, np.ndarray | list | tuple) or getattr(values, "ndim", 1) == 0:
        raise TypeError(f"the tower's {name!r} is a {type(values).__name__}, not a tensor or a list with a row a page")
    if len(values) != pages:
        raise ValueError(f"the tower's {name!r} has {len(values)} rows, but the batch has {pages} pages")
    if isinstance(values, np.ndarray):
        return values
    if not any(isinstance(value, np.ndarray) or _torch.owns(value) for value in values):
        return np.array(values)
    return np.fromiter((_column(name, value[None], 1)[0] for value in values), object, pages)


def _pixels_alone(batch: Batch) -> dict[str, Any]:
    return {name: [array] for name, array in (batch.tensors | batch.plan.side_outputs()).items()}


class Stage:
    """For `Dataset.map_batches`: turns rows of files into a row for each of their pages.

    A page's row has the file's other columns, `page` (from 1), and the tower's columns. The pixels stay in the worker.
    It runs on the worker's GPU if Ray gave it one, with as many threads as Ray gave it CPUs.

    Args:
        model: A `Recipe`, or what one is made from.
        tower: Called once in each worker. It returns a function from a `Batch` to a mapping of columns, each a tensor
            or a list with a row for each page. Without a tower, the columns are `pixel_values` and the side outputs of
            each page as a batch of one, computed on the CPU.
        column: It has each file's content, as from `read_binary_files`, or its path. Content is not passed on.
        pages_per_call: The most pages that the tower gets at once, however long a document is.
        dtype, layout, padded: As for `preprocess`. The tower gets a torch tensor if it has loaded torch.
        decode: Keyword arguments for `Document`, such as `dpi`.
        on_error: Gets the error of a file or page that cannot be read, which is then left out. Otherwise it is raised.
    """

    def __init__(
        self,
        model: Model = "smolvlm",
        *,
        tower: Callable[[], _Tower] | None = None,
        column: str = "bytes",
        pages_per_call: int = 8,
        dtype: object = "float32",
        layout: Layout = "native",
        padded: bool = False,
        decode: Mapping[str, Any] | None = None,
        on_error: Callable[[DecodeError], object] | None = None,
    ) -> None:
        if pages_per_call < 1:
            raise ValueError(f"pages_per_call is {pages_per_call}; it must be at least 1")
        self._recipe = as_recipe(model)
        self._tower = _pixels_alone if tower is None else tower()
        self._column = column
        self._pages_per_call = 1 if tower is None else pages_per_call
        self._decode_options = dict(decode or {})
        self._on_error = on_error
        resources = ray.get_runtime_context().get_assigned_resources()
        self._threads = max(1, int(resources.get("CPU", 1)))
        self._options: dict[str, Any] = {
            "device": "cuda" if tower is not None and ray.get_gpu_ids() else "cpu",
            "framework": "numpy" if tower is None else "torch" if _torch.is_loaded() else None,
            "dtype": dtype,
            "layout": layout,
            "padded": padded,
        }

    def __call__(self, files: _Columns) -> Iterator[_Columns]:
        if self._column not in files:
            raise ValueError(f"there is no column {self._column!r}; name one of {', '.join(files)} as column=")
        holds_paths = all(isinstance(file, str) for file in files[self._column])
        kept = {name: values for name, values in files.items() if holds_paths or name != self._column}
        for pages, images in self._decoded(self._pages(files)):
            batch = preprocess(images, self._recipe, channels="last", threads=self._threads, **self._options)
            rows = [page.row for page in pages]
            columns = {name: values[rows] for name, values in kept.items()}
            for name, values in [("page", [page.number + 1 for page in pages]), *self._tower(batch).items()]:
                if name in columns:
                    raise ValueError(f"the column {name!r} would be overwritten; rename one of the two")
                columns[name] = _column(name, values, len(pages))
            yield columns

    def _pages(self, files: _Columns) -> Iterator[_Page]:
        for row, file in enumerate(files[self._column]):
            name = f"{files['path'][row]}" if "path" in files else "a file with no 'path' column"
            if not isinstance(file, FILE_TYPES):
                raise TypeError(f"{name}: column {self._column!r} holds a {type(file).__name__}, not bytes or a path")
            prefix = "" if isinstance(file, str | os.PathLike) else f"{name}: "
            try:
                document = Document(file, **self._decode_options)
            except DecodeError as error:
                self._fail(prefix, error)
                continue
            if prefix:
                document._name = name
            yield from (_Page(row, document, number, prefix) for number in range(len(document)))

    def _decoded(self, pages: Iterator[_Page]) -> Iterator[tuple[list[_Page], list[NDArray[np.uint8]]]]:
        """Groups of pages with their pixels. The next group is decoded while the caller works on one."""
        with ThreadPoolExecutor(self._threads) as pool:

            def start() -> list[tuple[_Page, Any]]:
                group = islice(pages, self._pages_per_call)
                return [(page, pool.submit(page.document._decode, page.number)) for page in group]

            ahead = start()
            while group := ahead:
                ahead = start()
                readable, images = [], []
                for page, future in group:
                    try:
                        pixels, notes = future.result()
                    except DecodeError as error:
                        self._fail(page.prefix, error)
                        continue
                    for note in notes:
                        warnings.warn(note, DecodeWarning, stacklevel=1)
                    readable.append(page)
                    images.append(pixels)
                if readable:
                    yield readable, images

    def _fail(self, prefix: str, error: DecodeError) -> None:
        named = DecodeError(f"{prefix}{error}")
        if self._on_error is None:
            raise named from None
        self._on_error(named)
