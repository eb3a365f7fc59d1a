"""usage: race.py TILEFEED_DECODE_BENCH

Saves samples/page.png in each format, and times tilefeed and Pillow decoding it on one thread. Then times the first
and the last page of a 1,000-page TIFF. Needs Pillow, pillow-heif and tiffcp (libtiff-tools).

Each side gets a new process for each file. In an old one, the allocator has learnt to keep large blocks, which then
cost no page faults.
"""

import multiprocessing
import subprocess
import sys
import tempfile
import timeit
from pathlib import Path
from typing import Any

import pillow_heif
from PIL import AvifImagePlugin, Image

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
    ("palette.gif", "P", {}),
    ("rgb.avif", "RGB", {}),
    ("rgb.heic", "RGB", {}),
    ("rgb.jp2", "RGB", {}),
    ("rgb.bmp", "RGB", {}),
    ("rgb.ppm", "RGB", {}),
]


def tilefeed_ms(path: Path) -> list[float]:
    return [float(field) for field in subprocess.check_output([sys.argv[1], path]).split()]


def pillow_ms(path: Path) -> float:
    """Without the conversion to RGB that load_image adds."""
    AvifImagePlugin.DEFAULT_MAX_THREADS = 1
    pillow_heif.register_heif_opener(decode_threads=1)

    def load() -> None:
        with Image.open(path) as image:
            image.load()

    return 1000 * min(timeit.repeat(load, number=1, repeat=RUNS))


def main() -> None:
    pillow_heif.register_heif_opener()
    page = Image.open(PAGE).convert("RGB")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for file, mode, options in KINDS:
            page.convert(mode, dither=Image.Dither.NONE).save(folder / file, **options)
            opening, decoding, _ = tilefeed_ms(folder / file)
            with multiprocessing.get_context("spawn").Pool(1) as process:
                pillow = process.apply(pillow_ms, [folder / file])
            print(f"{file:12} tilefeed {opening + decoding:5.1f} ms, Pillow {pillow:5.1f} ms")

        subprocess.check_call(["tiffcp", *[folder / "fax.tif"] * PAGES, folder / "book.tif"])
        opening, first, last = tilefeed_ms(folder / "book.tif")
        print(f"book.tif     open {opening:5.1f} ms, first page {first:5.1f} ms, last page {last:5.1f} ms")


if __name__ == "__main__":
    main()
