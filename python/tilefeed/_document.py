"""Image files and documents to pixels."""

import functools
import operator
import os
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._errors import DecodeWarning
from ._options import Size
from ._pickles import versioned

File: TypeAlias = str | os.PathLike[str] | bytes | bytearray | memoryview
FILE_TYPES = (str, os.PathLike, bytes, bytearray, memoryview)

_REMEDIES = {
    _native.WarningKind.alpha_dropped: "; tilefeed.Document(..., white_background=True) blends them onto white",
    _native.WarningKind.gray16_clipped: "; tilefeed.Document(..., scale_gray16=True) scales them",
}


class Document:
    """The pages of a JPEG, PNG, WebP, TIFF, BMP, GIF, PNM or PDF file. Only TIFF and PDF have more than one.

    Opening reads only the headers. `len(document)` counts the pages, and `document[i]` decodes one, as a uint8 array
    [height, width, 3], or [height, width] if it is gray. Threads may decode at the same time. The defaults give the
    pixels of transformers' `load_image`.

    Args:
        file: A path, or a file's content.
        dpi: At which a PDF is rendered.
        max_pixels: A larger page is refused from its header. The default is Pillow's limit.
        white_background: Blend transparent pixels onto white, instead of dropping alpha.
        scale_gray16: Keep the high byte of 16-bit gray, instead of clipping it at 255.
        turn_upright: Apply the orientation tag.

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
    ) -> None:
        self._options: dict[str, Any] = {
            "max_pixels": operator.index(max_pixels),
            "white_background": bool(white_background),
            "scale_gray16": bool(scale_gray16),
            "turn_upright": bool(turn_upright),
            "dpi": float(dpi),
        }
        options = _native.DecodeOptions(**self._options)
        self._file: Path | bytes
        if isinstance(file, bytes | bytearray | memoryview):
            self._file = bytes(file)
            self._name = "the file in memory"
            self._handle = _native.open_bytes(self._file, options)
        else:
            self._name = os.fsdecode(file)
            if "\0" in self._name:
                raise ValueError(f"the path {self._name!r} has a null character")
            self._file = Path(self._name).absolute()
            self._handle = _native.open_path(self._name, options)

    def __len__(self) -> int:
        return self._handle.page_count()

    def __getitem__(self, page: int) -> NDArray[np.uint8]:
        pixels, notes = self._decode(page)
        for note in notes:
            warnings.warn(note, DecodeWarning, stacklevel=2)
        return pixels

    def __iter__(self) -> Iterator[NDArray[np.uint8]]:
        return (self[page] for page in range(len(self)))

    def page_size(self, page: int) -> Size:
        """The size of `document[page]`, without decoding it."""
        return Size(*self._handle.page_size(self._index(page)))

    def __reduce__(self) -> tuple[object, ...]:
        return versioned(functools.partial(Document, **self._options), self._file)

    def __repr__(self) -> str:
        return f"<tilefeed.Document of {len(self)} page{'s' * (len(self) > 1)}: {self._name}>"

    def _index(self, page: int) -> int:
        if not -len(self) <= operator.index(page) < len(self):
            raise IndexError(f"{self._name}: page index {page} is not in 0 to {len(self) - 1}")
        return operator.index(page) % len(self)

    def _decode(self, page: int) -> tuple[NDArray[np.uint8], list[str]]:
        """The pixels, and what to warn of."""
        page = self._index(page)
        pixels, found = self._handle.decode(page)
        where = f"{self._name}: page {page + 1}" if len(self) > 1 else self._name
        return pixels, [f"{where}: {message}{_REMEDIES.get(kind, '')}" for kind, message in found]
