"""usage: race.py TILEFEED_DECODE_BENCH

Saves samples/page.png in each format, and times tilefeed and Pillow decoding it on one thread. Then times the first
and the last page of 1,000-page documents. Needs Pillow, Poppler and tiffcp (libtiff-tools).
"""

import subprocess
import sys
import tempfile
import timeit
from pathlib import Path
from typing import Any

from PIL import Image

PAGE = Path(__file__).parents[2] / "samples/page.png"
RUNS = 9
PAGES = 1000
KINDS: list[tuple[str, str, dict[str, Any]]] = [
    ("rgb.png", "RGB", {}),
    ("gray.png", "L", {}),
    ("rgb.jpg", "RGB", {"quality": 90}),
    ("rgb.webp", "RGB", {}),
    ("rgb-lzw.tif", "RGB", {"compression": "tiff_lzw"}),
    ("fax.tif", "1", {"compression": "group4"}),
    ("gray.gif", "L", {}),
    ("rgb.bmp", "RGB", {}),
    ("rgb.ppm", "RGB", {}),
]


def tilefeed_ms(path: Path) -> list[float]:
    return [float(field) for field in subprocess.check_output([sys.argv[1], path]).split()]


def pillow_ms(path: Path) -> float:
    """Without the conversion to RGB that load_image adds."""

    def load() -> None:
        with Image.open(path) as image:
            image.load()

    return 1000 * min(timeit.repeat(load, number=1, repeat=RUNS))


def pdftoppm_ms_a_page(path: Path, pages: int = 20) -> float:
    command = ["pdftoppm", "-r", "144", "-l", str(pages), str(path)]
    runs = timeit.repeat(lambda: subprocess.check_call(command, stdout=subprocess.DEVNULL), number=1, repeat=3)
    return 1000 * min(runs) / pages


def main() -> None:
    page = Image.open(PAGE).convert("RGB")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for file, mode, options in KINDS:
            page.convert(mode, dither=Image.Dither.NONE).save(folder / file, **options)
            opening, decoding, _ = tilefeed_ms(folder / file)
            print(f"{file:12} tilefeed {opening + decoding:5.1f} ms, Pillow {pillow_ms(folder / file):5.1f} ms")

        subprocess.check_call(["tiffcp", *[folder / "fax.tif"] * PAGES, folder / "book.tif"])
        page.save(folder / "page.pdf", resolution=144)
        subprocess.check_call(["pdfunite", *[folder / "page.pdf"] * PAGES, folder / "book.pdf"])
        for file in ("book.tif", "page.pdf", "book.pdf"):
            opening, first, last = tilefeed_ms(folder / file)
            print(f"{file:12} open {opening:5.1f} ms, first page {first:5.1f} ms, last page {last:5.1f} ms")
        print(f"one pdftoppm for many pages of book.pdf: {pdftoppm_ms_a_page(folder / 'book.pdf'):.1f} ms a page")


if __name__ == "__main__":
    main()
