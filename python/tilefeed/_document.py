"""Image files and documents to pixels."""

import functools
import operator
import os
import warnings
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import SupportsIndex, overload

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._errors import DecodeWarning
from ._files import IN_MEMORY, Decoding, File, Renderer, resolve
from ._options import Size
from ._pickles import versioned

_REMEDIES = {
    _native.WarningKind.alpha_dropped: "; tilefeed.Document(..., white_background=True) blends them onto white",
    _native.WarningKind.gray16_clipped: "; tilefeed.Document(..., scale_gray16=True) scales them",
}


def described(
    name: str, number: int, is_only_page: bool, found: Iterable[tuple[_native.WarningKind, str]]
) -> list[str]:
    """What to warn of for a page, whose `number` counts from 1."""
    where = f"{name or IN_MEMORY}{'' if is_only_page else f': page {number}'}"
    return [f"{where}: {message}{_REMEDIES.get(kind, '')}" for kind, message in found]


class Document:
    """The pages of an image file or a PDF. Only TIFF and PDF have more than one.

    Opening reads only the headers. `len(document)` counts the pages, and `document[i]` decodes one, as a uint8 array
    [height, width, 3], or [height, width] if it is gray. A slice or a list of indexes gives a Document of those pages.
    Threads may decode at the same time. The defaults give the pixels of transformers' `load_image`.

    Args:
        file: A path, a file's content, a binary file object, a `data:` URL, or `{"bytes": ..., "path": ...}`.
        dpi: At which a PDF is rendered.
        max_pixels: A larger page is refused from its header. The default is Pillow's limit.
        white_background: Blend transparent pixels onto white, instead of dropping alpha.
        scale_gray16: Keep the high byte of 16-bit gray, instead of clipping it at 255.
        turn_upright: Apply the orientation tag.
        renderer: For a PDF. "pdfium" is several times as fast, needs pypdfium2, and gives its pixels at a scale of
            `dpi / 72`.
        password: Opens a locked PDF. A pickle of the Document holds it.
        timeout: A PDF page that takes more seconds to render fails. None is no limit.

    Raises:
        DecodeError: It names the cause, the path and the page. A bad page leaves the others readable.
    """

    def __init__(
        self,
        file: File,
        *,
        dpi: float = 144,
        max_pixels: int = _native.MAX_PIXELS,
        white_background: bool = False,
        scale_gray16: bool = False,
        turn_upright: bool = True,
        renderer: Renderer = "poppler",
        password: str | bytes | None = None,
        timeout: float | None = _native.TIMEOUT_SECONDS,
    ) -> None:
        self._decoding = Decoding(
            dpi, max_pixels, white_background, scale_gray16, turn_upright, renderer, password, timeout
        )
        options = self._decoding.native()
        self._name, content = resolve(file)
        self._path = Path(self._name).absolute() if content is None else None
        if content is None:
            self._handle = _native.open_path(self._name, options)
        else:
            self._handle = _native.open_bytes(os.fsencode(self._name), content, options)
        self._pages: Sequence[int] = range(self._handle.page_count())
        """The index in the file of each page."""

    def __len__(self) -> int:
        return len(self._pages)

    @overload
    def __getitem__(self, page: SupportsIndex) -> NDArray[np.uint8]: ...
    @overload
    def __getitem__(self, page: slice | Sequence[int]) -> "Document": ...
    def __getitem__(self, page: SupportsIndex | slice | Sequence[int]) -> "NDArray[np.uint8] | Document":
        if isinstance(page, slice):
            return self._with_pages(self._pages[page])
        if isinstance(page, Sequence) or np.ndim(page) == 1:  # type: ignore[arg-type]
            return self._with_pages([self._index(each) for each in page])  # type: ignore[union-attr]
        pixels, notes = self._decode(self._index(page))
        for note in notes:
            warnings.warn(note, DecodeWarning, stacklevel=2)
        return pixels

    def __iter__(self) -> Iterator[NDArray[np.uint8]]:
        return (self[page] for page in range(len(self)))

    def page_size(self, page: int) -> Size:
        """The size of `document[page]`, without decoding it."""
        return Size(*self._handle.page_size(self._index(page)))

    def __reduce__(self) -> tuple[object, ...]:
        content = self._handle.content()  # A pipe's is kept too.
        file = {"bytes": content, "path": self._name or None} if content else self._path
        changed = {
            name: value for name, value in self._decoding._asdict().items() if value != getattr(Decoding(), name)
        }
        chosen = {} if self._pages == range(self._handle.page_count()) else {"_pages": self._pages}
        return *versioned(functools.partial(Document, **changed), file), chosen

    def __repr__(self) -> str:
        return f"<tilefeed.Document of {len(self)} page{'s' * (len(self) != 1)}: {self._name or IN_MEMORY}>"

    def _with_pages(self, pages: Sequence[int]) -> "Document":
        chosen = object.__new__(type(self))
        vars(chosen).update(vars(self), _pages=pages)
        return chosen

    def _index(self, page: SupportsIndex) -> int:
        """In the file."""
        if not -len(self) <= operator.index(page) < len(self):
            raise IndexError(f"{self._name or IN_MEMORY}: page index {page} is not in 0 to {len(self) - 1}")
        return self._pages[operator.index(page)]

    def _decode(self, index: int, whiten_key: bool = False) -> tuple[NDArray[np.uint8], list[str]]:
        """The pixels of a page of the file, and what to warn of."""
        pixels, found = self._handle.decode(index, whiten_key)
        return pixels, described(self._name, index + 1, self._handle.page_count() == 1, found)
