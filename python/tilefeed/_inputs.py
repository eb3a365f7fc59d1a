"""The `images` argument: its structure, and the sizes and pixels of what is in it."""

import os
import warnings
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

from . import _arrays, _native, _pillow
from ._document import FILE_TYPES, Document, File
from ._errors import DecodeError, DecodeWarning
from ._options import Channels, Size, one_of

if TYPE_CHECKING:
    import PIL.Image

Image: TypeAlias = "File | Document | PIL.Image.Image | _arrays.SupportsDLPack"
Images: TypeAlias = "Image | Sequence[Image] | Sequence[Sequence[Image]]"
Sized: TypeAlias = "Image | tuple[int, int]"
Sizes: TypeAlias = "Sized | Sequence[Sized] | Sequence[Sequence[Sized]]"


_NAMED_ERRORS = (TypeError, ValueError, OSError, DecodeError)  # Not their subclasses, which may take other arguments.


class _Page(NamedTuple):
    item: int
    document: Document
    number: int


def _is_size(value: object) -> bool:
    return isinstance(value, tuple | list) and len(value) == 2 and all(isinstance(n, int | np.integer) for n in value)


def _is_list(value: object) -> bool:
    return isinstance(value, Sequence) and not isinstance(value, FILE_TYPES) and not _is_size(value)


@contextmanager
def _naming(index: int, item: object) -> Iterator[None]:
    """Puts the item's place in the batch before an error's message, unless that has a path."""
    try:
        yield
    except _NAMED_ERRORS as error:
        if type(error) not in _NAMED_ERRORS or isinstance(item, str | os.PathLike):
            raise
        raise type(error)(f"image {index}: {error}") from None


def _checked(size: Sequence[int]) -> Size:
    width, height = map(int, size)
    if not (1 <= width <= _native.MAX_SIDE and 1 <= height <= _native.MAX_SIDE):
        raise ValueError(f"it is {width}x{height}, but each side must be from 1 to {_native.MAX_SIDE}")
    return Size(width, height)


def _not_an_image(item: object) -> TypeError:
    return TypeError(
        f"it is a {type(item).__name__}; it must be a path, a file's bytes, a Document, a PIL image, "
        "a NumPy array or a DLPack tensor"
    )


class Inputs:
    """The items of a batch. An item is one image, or several if it is a Document or has four dimensions."""

    def __init__(self, images: Any, channels: Channels | None) -> None:
        if channels is not None:
            one_of("channels", channels, ("first", "last"))
        self._channels = channels
        self.items: list[Any] = list(images) if _is_list(images) else [images]
        self._items_per_sample: list[int] = []
        if any(map(_is_list, self.items)):
            if not all(map(_is_list, self.items)):
                raise TypeError("images has both lists and images; it must be a list of images, or a list of lists")
            self._items_per_sample = [len(sample) for sample in self.items]
            self.items = [item for sample in self.items for item in sample]

    def images_per_sample(self, by_item: Sequence[Sequence[object]]) -> list[int]:
        """Empty unless the lists were nested."""
        counts = map(len, by_item)
        return [sum(next(counts) for _ in range(items)) for items in self._items_per_sample]

    def sizes(self) -> list[list[Size]]:
        """For each item. Decodes nothing."""
        by_item = []
        for index, item in enumerate(self.items):
            with _naming(index, item):
                by_item.append(self._sizes_of(item))
        return by_item

    def _sizes_of(self, item: Any) -> list[Size]:
        if _is_size(item):
            return [_checked(item)]
        if _pillow.is_image(item):
            return [_checked(item.size)]
        if isinstance(item, Document):
            return [item.page_size(page) for page in range(len(item))]
        if isinstance(item, FILE_TYPES):
            return [Document(item).page_size(0)]
        if _arrays.is_array(item):
            images = _arrays.read(item, self._channels, _native.Alpha.drop, _arrays.NO_STREAM)
            return [Size(*image.size()) for image in images]
        raise _not_an_image(item)

    def pixels(self, alpha: _native.Alpha, stream: int, threads: int) -> list[list[_native.Pixels]]:
        """For each item. `alpha` is for arrays, and `stream` is where the pixels of device arrays will be read."""
        by_item: list[list[_native.Pixels]] = [[] for _ in self.items]
        pages: list[_Page] = []
        notes: list[str] = []
        for index, item in enumerate(self.items):
            with _naming(index, item):
                if _pillow.is_image(item):
                    _checked(item.size)
                    if note := _pillow.lost_range(item):
                        notes.append(f"image {index}: {note}")
                    array, pillow_alpha = _pillow.read(item)
                    by_item[index] = _arrays.read(array, "last", pillow_alpha, stream)
                elif isinstance(item, Document):
                    pages += (_Page(index, item, number) for number in range(len(item)))
                elif isinstance(item, FILE_TYPES):
                    document = Document(item)
                    pages.append(_Page(index, document, 0))
                    if len(document) > 1:
                        notes.append(
                            f"{document._name}: only the first of {len(document)} pages is read; "
                            "tilefeed.Document(...) gives them all"
                        )
                elif _arrays.is_array(item):
                    by_item[index] = _arrays.read(item, self._channels, alpha, stream)
                else:
                    raise _not_an_image(item)
        for page, (array, found) in zip(pages, self._decode(pages, threads), strict=True):
            by_item[page.item] += _arrays.read(array, "last", _native.Alpha.drop, stream)
            notes += found
        for note in notes:
            warnings.warn(note, DecodeWarning, stacklevel=3)
        return by_item

    def _decode(self, pages: list[_Page], threads: int) -> list[tuple[Any, list[str]]]:
        def decode(page: _Page) -> tuple[Any, list[str]]:
            with _naming(page.item, self.items[page.item]):
                return page.document._decode(page.number)

        if len(pages) <= 1 or threads == 1:
            return list(map(decode, pages))
        # No thread outlives the call, so there is no pool for a fork to break.
        with ThreadPoolExecutor(threads or _native.usable_cpus()) as pool:
            return list(pool.map(decode, pages))
