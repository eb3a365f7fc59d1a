"""Times PDF rendering beside pypdfium2 and `tilefeed.batches` beside decoding alone, and measures its memory.

Needs Pillow, pypdfium2 and Poppler. Each time is the best of three rounds in which the contestants take turns.
"""

import functools
import subprocess
import sys
import tempfile
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from random import Random
from typing import Any

import pypdfium2
from PIL import Image
from turns import milliseconds

import tilefeed

PAGE = Path(__file__).parents[2] / "samples/page.png"
ROUNDS = 3
PAGES = 64
THREADS = 2
# One pixel a page leaves only the page source's own work, as a GPU does.
MODELS: dict[str, Any] = {
    "no resize": {"image_processor_type": "ViTImageProcessor", "size": 1, "resample": 0},
    "CLIP": "clip",
    "SmolVLM": "smolvlm",
}
PEAK = """
import re, sys, tilefeed
for batch in tilefeed.batches(sys.argv[1], "clip", threads=2, renderer=sys.argv[2], dpi=72):
    pass
print(int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) / 1000)
"""


def write_text_pdf(path: Path, pages: int) -> Path:
    """A4 pages of 55 lines."""
    random = Random(1)
    words = ["".join(random.choices("etaoinshrdlucmfw", k=random.randint(2, 9))) for _ in range(999)]
    lines = "".join(f"({' '.join(random.choices(words, k=15))}) ' " for _ in range(55))
    content = f"BT /F 10 Tf 13 TL 60 790 Td {lines}ET"
    kids = " ".join(f"{5 + page} 0 R" for page in range(pages))
    inherited = "/MediaBox [0 0 595 842] /Resources << /Font << /F 3 0 R >> >>"
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        f"<< /Type /Pages /Count {pages} /Kids [{kids}] {inherited} >>",
        "<< /Type /Font /Subtype /Type1 /BaseFont /Times-Roman >>",
        f"<< /Length {len(content)} >>\nstream\n{content}\nendstream",
        *["<< /Type /Page /Parent 2 0 R /Contents 4 0 R >>"] * pages,
    ]
    with path.open("w") as file:
        file.write("%PDF-1.4\n")
        table = [f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"]
        for number, text in enumerate(objects, 1):
            table.append(f"{file.tell():010} 00000 n \n")
            file.write(f"{number} 0 obj\n{text}\nendobj\n")
        file.write(
            f"{''.join(table)}trailer\n<< /Size {len(objects) + 1} /Root 1 0 R >>\nstartxref\n{file.tell()}\n%%EOF\n"
        )
    return path


def linked(file: Path, count: int) -> Path:
    folder = Path(tempfile.mkdtemp(dir=file.parent))
    for number in range(count):
        (folder / f"{number}{file.suffix}").hardlink_to(file)
    return folder


def go_through(pages: Callable[[], Iterable[object]]) -> None:
    deque(pages(), 0)


def race(title: str, contestants: dict[str, Callable[[], Iterable[object]]]) -> None:
    """Each goes through `PAGES` pages. The ratios are to the first."""
    times = milliseconds([functools.partial(go_through, pages) for pages in contestants.values()], ROUNDS)
    best = {name: min(own) / PAGES for name, own in zip(contestants, times, strict=True)}
    first = next(iter(best.values()))
    print(
        f"{title}, ms a page:",
        "; ".join(f"{name} {ms:.1f} ({ms / first:.2f})" for name, ms in best.items()),
        flush=True,
    )


def race_renderers(folder: Path) -> None:
    text = write_text_pdf(folder / "text.pdf", PAGES)
    scans = folder / "scans.pdf"
    page = Image.open(PAGE).convert("RGB")
    page.save(scans, resolution=150, save_all=True, append_images=[page] * (PAGES - 1))
    for path in (text, scans):
        race(
            f"PDFium, {path.name}",
            {
                "pypdfium2": lambda path=path: (page.render(scale=2) for page in pypdfium2.PdfDocument(path)),  # type: ignore[misc]
                "Document": functools.partial(tilefeed.Document, path, renderer="pdfium"),
                "two threads": functools.partial(
                    tilefeed.batches, path, MODELS["no resize"], renderer="pdfium", threads=THREADS
                ),
            },
        )
    for count in (100, 10_000):
        document = tilefeed.Document(write_text_pdf(folder / f"{count}.pdf", count))
        race(
            f"Poppler, in a file of {count} pages",
            {
                "a process a page": functools.partial(document.__getitem__, slice(PAGES - 1, None, -1)),
                "in order": functools.partial(document.__getitem__, slice(PAGES)),
                "two threads": functools.partial(
                    tilefeed.batches, document[:PAGES], MODELS["no resize"], threads=THREADS
                ),
            },
        )


def decode_alone(folder: Path) -> Iterable[object]:
    with ThreadPoolExecutor(THREADS) as pool:
        return list(pool.map(lambda path: tilefeed.Document(path)[0].shape, folder.iterdir()))


def race_batches(folder: Path) -> None:
    for name in ("page.png", "page.jpg"):
        Image.open(PAGE).convert("RGB").save(folder / name, quality=90)
        files = linked(folder / name, PAGES)
        models = {
            label: functools.partial(tilefeed.batches, files, model, dtype="bfloat16", threads=THREADS)
            for label, model in MODELS.items()
        }
        race(f"batches of {name}", {"decoding alone": functools.partial(decode_alone, files), **models})


def print_memory(folder: Path) -> None:
    for count in (100, 10_000):
        inputs = {"JPEG files": linked(folder / "page.jpg", count), "a PDF": folder / f"{count}.pdf"}
        for name, path in inputs.items():
            peak = float(subprocess.check_output([sys.executable, "-c", PEAK, path, "pdfium"]))
            print(f"Peak memory of batches for {count} pages of {name}: {peak:.0f} MB", flush=True)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        for part in (race_renderers, race_batches, print_memory):
            part(Path(name))


if __name__ == "__main__":
    main()
