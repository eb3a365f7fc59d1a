"""The `images` argument: its structure, and the sizes and pixels of what is in it."""

import functools
import os
import warnings
from collections.abc import Sequence
from itertools import chain, islice
from typing import TYPE_CHECKING, Any, NoReturn, TypeAlias, TypeVar

import numpy as np

from . import _arrays, _floats, _native, _pillow
from ._document import Document
from ._errors import DecodeError, DecodeWarning
from ._files import CONTENT_TYPES, IN_MEMORY, File, is_file
from ._options import Channels, Size, one_of
from ._pages import Reading, decoded_batches
from ._recipe import Recipe

if TYPE_CHECKING:
    import PIL.Image

Image: TypeAlias = "File | Document | PIL.Image.Image | _arrays.SupportsDLPack"
Images: TypeAlias = "Image | Sequence[Image] | Sequence[Sequence[Image]]"
Sized: TypeAlias = "Image | tuple[int, int]"
Sizes: TypeAlias = "Sized | Sequence[Sized] | Sequence[Sequence[Sized]]"

_T = TypeVar("_T")

_NAMED_ERRORS = (TypeError, ValueError, OSError, DecodeError)  # Not their subclasses, which may take other arguments.


def _is_size(value: object) -> bool:
    return isinstance(value, tuple | list) and len(value) == 2 and all(isinstance(n, int | np.integer) for n in value)


def _is_list(value: object) -> bool:
    kind: Any = type(value)
    return _is_sequence_type(kind) and not _is_size(value)


@functools.lru_cache(maxsize=64)
def _is_sequence_type(kind: type) -> bool:
    return issubclass(kind, Sequence) and not issubclass(kind, (str, os.PathLike, *CONTENT_TYPES))


def _raise_named(error: Exception, index: int, item: object) -> NoReturn:
    """Puts the item's place in the batch before an error's message, unless that has a path."""
    is_path = isinstance(item, os.PathLike) or (isinstance(item, str) and not item.startswith("data:"))
    if type(error) not in _NAMED_ERRORS or is_path:
        raise error
    raise type(error)(f"image {index}: {error}") from None


def _checked(size: Sequence[int]) -> Size:
    width, height = map(int, size)
    if not (1 <= width <= _native.MAX_SIDE and 1 <= height <= _native.MAX_SIDE):
        raise ValueError(f"it is {width}x{height}, but each side must be from 1 to {_native.MAX_SIDE}")
    return Size(width, height)


def _not_an_image(item: object) -> TypeError:
    return TypeError(
        f"it is a {type(item).__name__}; it must be a path, a file's bytes, a binary file object, a Document, "
        "a PIL image, a NumPy array or a DLPack tensor"
    )


def _pages_of(item: object, notes: list[str]) -> Document:
    """All the pages of a Document, or the first of a file."""
    if isinstance(item, Document):
        return item
    if not is_file(item):
        raise _not_an_image(item)
    document = Document(item)
    if len(document) > 1:
        notes.append(
            f"{document._name or IN_MEMORY}: only the first of {len(document)} pages is read; "
            "tilefeed.Document(...) gives them all"
        )
    return document[:1]


class Inputs:
    """The items of a batch. An item is one image, or several if it is a Document or has four dimensions."""

    def __init__(self, images: Any, channels: Channels | None) -> None:
        if channels not in (None, "first", "last"):
            one_of("channels", channels, ("first", "last"))
        self._channels = channels
        is_list = _is_list(images)
        self.items: list[Any] = list(images) if is_list else [images]
        self._items_per_sample: list[int] = []
        if is_list and any(map(_is_list, self.items)):
            if not all(map(_is_list, self.items)):
                raise TypeError("images has both lists and images; it must be a list of images, or a list of lists")
            self._items_per_sample = [len(sample) for sample in self.items]
            self.items = [item for sample in self.items for item in sample]
        self._places = list(map(_arrays.place_of, self.items))
        self.places = frozenset(filter(None, self._places))
        """Those of the items that are arrays."""
        self._images_per_item: list[int] = []

    def images_per_sample(self) -> tuple[int, ...]:
        """Known once `sizes` or `pixels` has run. Empty unless the lists were nested."""
        if not self._items_per_sample:
            return ()
        counts = iter(self._images_per_item)
        return tuple([sum(islice(counts, items)) for items in self._items_per_sample])

    def _joined(self, by_item: list[list[_T]]) -> list[_T]:
        self._images_per_item = list(map(len, by_item))
        return by_item[0] if len(by_item) == 1 else list(chain.from_iterable(by_item))

    def sizes(self) -> list[Size]:
        """Of each image. Decodes nothing."""
        by_item = []
        for index, item in enumerate(self.items):
            try:
                by_item.append(self._sizes_of(item))
            except _NAMED_ERRORS as error:
                _raise_named(error, index, item)
        return self._joined(by_item)

    def _sizes_of(self, item: Any) -> list[Size]:
        if _is_size(item):
            return [_checked(item)]
        if _pillow.is_image(item):
            return [_checked(item.size)]
        if isinstance(item, Document):
            return [item.page_size(page) for page in range(len(item))]
        if is_file(item):
            return [Document(item).page_size(0)]
        if _arrays.place_of(item) is not None:
            if isinstance(item, np.ndarray) and item.dtype != np.uint8:
                item = np.broadcast_to(np.uint8(0), item.shape)  # Only its shape matters.
            # DLPack's stream -1 would spare the producer an event, but JAX takes it for a handle.
            images = _arrays.read(item, self._channels, _native.Alpha.drop, stream=0, floats=True)
            return [Size(*image.size()) for image in images]
        raise _not_an_image(item)

    def adapt_floats(self, recipe: Recipe, always: bool = False) -> Recipe:
        """The recipe for these items, which it may replace, if some are arrays of another type than bytes.

        Their range is known only if the recipe does not rescale, so otherwise they are refused later, unless `always`.
        """
        if recipe._takes_floats or (recipe._rescales and not always) or not any(map(_floats.is_wide, self.items)):
            return recipe
        for item in filter(_floats.is_wide, self.items):
            _arrays.refuse_alpha(tuple(item.shape), self._channels)
        by_item = [list(item) if getattr(item, "ndim", 0) == 4 else [item] for item in self.items]
        counts = map(len, by_item)
        self._items_per_sample = [sum(islice(counts, items)) for items in self._items_per_sample]
        self.items, recipe = _floats.adapted(list(chain.from_iterable(by_item)), recipe)
        self._places = list(map(_arrays.place_of, self.items))
        return recipe

    def pixels(self, recipe: Recipe, stream: int, threads: int) -> list[_native.Pixels]:
        """Of each image. `stream` is where the pixels of device arrays will be read."""
        alpha = recipe._alpha
        drops = alpha == _native.Alpha.drop
        by_item: list[list[_native.Pixels]] = []
        documents: dict[int, Document] = {}
        notes: list[str] = []
        for index, item in enumerate(self.items):
            try:
                if self._places[index] is not None:
                    by_item.append(_arrays.read(item, self._channels, alpha, stream, recipe._takes_floats))
                elif _pillow.is_image(item):
                    _checked(item.size)
                    if recipe._converts_late and item.mode not in ("RGB", "L"):
                        raise ValueError(
                            f"its mode is {item.mode}, which the pipeline would work on before it converts to RGB; "
                            'call convert("RGB") first'
                        )
                    if note := _pillow.lost_range(item):
                        notes.append(f"image {index}: {note}")
                    array, pillow_alpha = _pillow.read(item)
                    by_item.append(_arrays.read(array, "last", alpha if drops else pillow_alpha, stream))
                else:
                    documents[index] = _pages_of(item, notes)
                    by_item.append([])
            except _NAMED_ERRORS as error:
                _raise_named(error, index, item)
        for index, array in self._decode(documents, recipe, threads, notes):
            by_item[index] += _arrays.read(array, "last", _native.Alpha.drop, stream)
        for note in notes:
            warnings.warn(note, DecodeWarning, stacklevel=3)
        return self._joined(by_item)

    def _decode(
        self, documents: dict[int, Document], recipe: Recipe, threads: int, notes: list[str]
    ) -> list[tuple[int, Any]]:
        """The pixels of each page, with the place of its item."""
        places = [place for place, document in documents.items() if len(document) != 0]
        count = sum(map(len, documents.values()))
        try:
            if count <= 1:  # It needs no thread.
                decoded = []
                for place in places:
                    array, found = documents[place]._decode(documents[place]._pages[0], recipe._handle.whitens_key())
                    decoded.append((place, array))
                    notes += found
                return decoded
            # No thread outlives the call, so there is no pool for a fork to break.
            reading = Reading(recipe, pages_per_batch=count, threads=threads)
            pages, pixels, found = next(decoded_batches(map(documents.__getitem__, places), reading, None))
        except DecodeError as error:
            place = places[error.input or 0]
            _raise_named(error, place, self.items[place])
        notes += found
        return [(places[page.input], array) for page, array in zip(pages, pixels, strict=True)]
