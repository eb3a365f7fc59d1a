"""A Ray Data stage that takes files through preprocessing and a tower in one worker."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeAlias

import numpy as np
import ray
from numpy.typing import NDArray

from . import _torch
from ._batches import computed_batches
from ._errors import DecodeError
from ._files import CONTENT_TYPES, Decoding, File, is_file
from ._options import Layout
from ._pages import Reading
from ._preprocess import Batch
from ._recipe import Model, as_recipe

__all__ = ["Stage"]

_THREADS_WITHOUT_CPUS = 4  # Ray gives a worker that has a GPU no CPU unless it is asked to.

_Columns: TypeAlias = dict[str, NDArray[Any]]
_Tower: TypeAlias = Callable[[Batch], Mapping[str, Any]]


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
        return values.astype(object) if values.dtype.kind in "SU" else values  # Arrow ends such a text at a null.
    if len(set(map(type, values))) == 1 and isinstance(values[0], int | float | np.number | np.bool_):
        return np.array(values)
    # NumPy would make one shape and one type of the others, and cut texts short.
    return np.fromiter((_cell(name, value) for value in values), object, pages)


def _cell(name: str, value: Any) -> Any:
    return _column(name, value[None], 1)[0] if isinstance(value, np.ndarray) or _torch.owns(value) else value


def _pixels_alone(batch: Batch) -> dict[str, Any]:
    return {name: [array] for name, array in (batch.tensors | batch.plan.side_outputs()).items()}


class Stage:
    """For `Dataset.map_batches`: turns rows of files into a row for each of their pages.

    A page's row has the file's other columns, `page` (from 1), and the tower's columns. The pixels stay in the worker.
    It runs on the worker's GPU if Ray gave it one, with as many threads as Ray gave it CPUs, or 4 if it gave none.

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
        self._tower = _pixels_alone if tower is None else tower()
        self._column = column
        resources = ray.get_runtime_context().get_assigned_resources()
        self._reading = Reading(
            as_recipe(model),
            pages_per_batch=1 if tower is None else pages_per_call,
            decoding=Decoding(**(decode or {})),
            threads=max(1, int(resources.get("CPU") or _THREADS_WITHOUT_CPUS)),
            on_error=on_error,
        )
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
        holds_paths = all(isinstance(file, str) and not file.startswith("data:") for file in files[self._column])
        kept = {name: values for name, values in files.items() if holds_paths or name != self._column}
        for pages, batch in computed_batches(self._files(files), self._reading, self._options):
            rows = [page.input for page in pages]
            columns = {name: values[rows] for name, values in kept.items()}
            for name, values in [("page", [page.number for page in pages]), *self._tower(batch).items()]:
                if name in columns:
                    raise ValueError(f"the column {name!r} would be overwritten; rename one of the two")
                columns[name] = _column(name, values, len(pages))
            yield columns

    def _files(self, files: _Columns) -> Iterator[File]:
        for row, file in enumerate(files[self._column]):
            name = f"{files['path'][row]}" if "path" in files else "a file with no 'path' column"
            if not is_file(file):
                raise TypeError(f"{name}: column {self._column!r} holds a {type(file).__name__}, not bytes or a path")
            yield {"bytes": file, "path": name} if isinstance(file, CONTENT_TYPES) else file
