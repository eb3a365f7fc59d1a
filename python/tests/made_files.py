"""Files that the tests write byte by byte, since Pillow would not."""

import io
import struct
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps


def saved(image: Image.Image, kind: str, **options: Any) -> bytes:
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def loaded(file: bytes) -> NDArray[np.uint8]:
    """What transformers' `load_image` does."""
    return np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(file))).convert("RGB"))


def as_rgb(pixels: NDArray[np.uint8]) -> NDArray[np.uint8]:
    return pixels if pixels.ndim == 3 else np.stack([pixels] * 3, -1)


def png(size: tuple[int, int], bits: int, kind: int, rows: bytes, *chunks: bytes, interlaced: bool = False) -> bytes:
    """`rows` have their filter bytes, and each of `chunks` starts with its type."""
    head = b"IHDR" + struct.pack(">IIBBBBB", *size, bits, kind, 0, 0, interlaced)
    bodies = head, *chunks, b"IDAT" + zlib.compress(rows), b"IEND"
    framed = (struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body)) for body in bodies)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def stream(content: str, entries: str = "") -> str:
    return f"<< {entries} /Length {len(content)} >>\nstream\n{content}\nendstream"


TEXT = "BT /F 9 Tf 3 20 Td (Page {}) Tj ET 0 g 0 0 36 9 re f"
ENDLESS = "/Forms Do"


def pdf(pages: Sequence[str | tuple[str, str]], tree: str = "/MediaBox [0 0 72 36]", count: int | None = None) -> bytes:
    """A page is its content, or that and its attributes. `tree` has the attributes that all inherit."""
    # Each form draws the next ten times.
    forms = [
        stream(
            "/Forms Do " * 10,
            f"/Subtype /Form /BBox [0 0 99 99] /Resources << /XObject << /Forms {5 + depth} 0 R >> >>",
        )
        for depth in range(11)
    ]
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        "",
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>",
        *forms,
    ]
    objects.append(stream("0 0 9 9 re f", "/Subtype /Form /BBox [0 0 99 99]"))
    kids = []
    for page in pages:
        content, attributes = (page, "") if isinstance(page, str) else page
        objects += [stream(content), f"<< /Type /Page /Parent 2 0 R /Contents {len(objects) + 1} 0 R {attributes} >>"]
        kids.append(f"{len(objects)} 0 R")
    resources = "/Resources << /Font << /F 3 0 R >> /XObject << /Forms 4 0 R >> >>"
    objects[1] = f"<< /Type /Pages /Count {count or len(pages)} /Kids [{' '.join(kids)}] {resources} {tree} >>"
    file, table = io.StringIO(), [f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"]
    file.write("%PDF-1.6\n")
    for number, text in enumerate(objects, 1):
        table.append(f"{file.tell():010} 00000 n \n")
        file.write(f"{number} 0 obj\n{text}\nendobj\n")
    trailer = f"trailer\n<< /Size {len(objects) + 1} /Root 1 0 R >>\nstartxref\n{file.tell()}\n%%EOF\n"
    return (file.getvalue() + "".join(table) + trailer).encode()


def numbered_pdf(count: int) -> bytes:
    return pdf([TEXT.format(number) for number in range(1, count + 1)])
