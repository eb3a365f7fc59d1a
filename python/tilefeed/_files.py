"""The forms in which a file may be given, and the options for reading one."""

import importlib.util
import operator
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple, Protocol, TypeAlias, TypeGuard, get_args

from . import _native
from ._errors import DecodeError
from ._options import one_of, shown


class Readable(Protocol):
    def read(self) -> bytes: ...


File: TypeAlias = str | os.PathLike[str] | bytes | bytearray | memoryview | Readable | Mapping[str, Any]
Renderer: TypeAlias = Literal["poppler", "pdfium"]

CONTENT_TYPES = (bytes, bytearray, memoryview)
IN_MEMORY = "the file in memory"
PROGRAMS = Path(_native.__file__).parent / "bin"


def _library_beside(package: str, pattern: str) -> Path | None:
    """A library that the wheel of `package` carries, if that is installed. It is not imported."""
    spec = importlib.util.find_spec(package)
    return next(Path(spec.origin).parents[1].glob(pattern), None) if spec and spec.origin else None


LIBRARIES = {
    "TILEFEED_PDFIUM": _library_beside("pypdfium2_raw", "pypdfium2_raw/libpdfium.so"),
    "TILEFEED_HEIF": _library_beside("pillow_heif", "pillow_heif.libs/libheif*.so*"),
}
"""By the environment variable that can name another."""
_native.locate(PROGRAMS / "tilefeed-pdfium", LIBRARIES["TILEFEED_PDFIUM"], LIBRARIES["TILEFEED_HEIF"])


class Resolved(NamedTuple):
    """Without `content`, the name is a path. With it, the name is for messages, and may be empty."""

    name: str
    content: bytes | None = None


def is_file(value: object) -> TypeGuard[File]:
    if isinstance(value, Mapping):
        return "bytes" in value or "path" in value
    return isinstance(value, (str, os.PathLike, *CONTENT_TYPES)) or hasattr(value, "read")


def resolve(file: File) -> Resolved:
    """Reads a file object or a `data:` URL. It does not touch a path."""
    if isinstance(file, CONTENT_TYPES):
        return Resolved("", bytes(file))
    if isinstance(file, str) and file.startswith("data:") and "," in file and not os.path.lexists(file):
        return Resolved("", _content_of_url(file))
    if isinstance(file, str | os.PathLike):
        name = os.fsdecode(file)
        if "\0" in name:
            raise ValueError(f"the path {shown(name)} has a null character")
        return Resolved(name)
    if not is_file(file):
        raise TypeError(
            f"a file is given as a {type(file).__name__}; it must be a path, a file's bytes, a binary file object, "
            "a data: URL, or a mapping with 'bytes' or 'path'"
        )
    return _from_record(file) if isinstance(file, Mapping) else _from_object(file)


def _content_of_url(url: str) -> bytes:
    import urllib.request  # It takes as long to import as all the rest.

    try:
        return bytes(urllib.request.DataHandler().data_open(urllib.request.Request(url)).read())
    except ValueError as error:
        raise DecodeError(f"the URL {shown(url)} is damaged ({error})") from None


def _from_record(record: Mapping[str, Any]) -> Resolved:
    """As the `datasets` library stores an image or a PDF: the content if there is one, and otherwise the path."""
    content, path = record.get("bytes"), record.get("path")
    if content is None and path is not None:
        return resolve(path)
    if not isinstance(content, CONTENT_TYPES):
        raise TypeError(f"a file's 'bytes' is a {type(content).__name__}; it must be bytes, or None beside a 'path'")
    return Resolved("" if path is None else os.fsdecode(path), bytes(content))


def _from_object(file: Any) -> Resolved:
    """Like Pillow, this reads from the start, wherever the file's position is."""
    if getattr(file, "seekable", bool)():
        file.seek(0)
    name = getattr(file, "name", None)
    name = os.fsdecode(name) if isinstance(name, str | bytes | os.PathLike) else ""
    content = None if hasattr(file, "encoding") and file.encoding else file.read()
    if not isinstance(content, CONTENT_TYPES):
        raise TypeError(f"{name or 'the file object'} gives text; open it in binary mode")
    return Resolved(name, bytes(content))


class Decoding(NamedTuple):
    """`Document`'s keyword arguments, which it describes."""

    dpi: float = 144
    max_pixels: int = _native.MAX_PIXELS
    white_background: bool = False
    scale_gray16: bool = False
    turn_upright: bool = True
    renderer: Renderer = "poppler"
    password: str | bytes | None = None
    timeout: float | None = _native.TIMEOUT_SECONDS

    def native(self) -> _native.FileOptions:
        return _native.FileOptions(
            max_pixels=operator.index(self.max_pixels),
            white_background=bool(self.white_background),
            scale_gray16=bool(self.scale_gray16),
            turn_upright=bool(self.turn_upright),
            dpi=float(self.dpi),
            renderer=_native.PdfRenderer[one_of("renderer", self.renderer, get_args(Renderer))],
            password=os.fsencode(self.password or ""),
            timeout=float("inf" if self.timeout is None else self.timeout),
        )
