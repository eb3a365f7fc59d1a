"""Times the whole call of `tilefeed.ImageProcessor` beside transformers' Pillow processor, on a PIL A4 page.

Both run on one CPU thread, return torch tensors, and allocate and free all their outputs in every call. Each then reads
from every page of those, since tilefeed's mask takes no time until it is touched. Freed memory is kept for reuse, which
is the stock processor's best case: otherwise its time follows the cost of page faults, which varies from run to run.

With --classes it times every supported class with its own defaults, beside its Pillow processor, or beside its
torchvision one if there is no other. With --noise the page is noise, which has no gray or repeated row to skip.
"""

import argparse
import ctypes
import mmap
import random
import statistics
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from turns import milliseconds

try:
    import PIL.Image
    import torch
    import transformers

    import tilefeed
    from tilefeed import _native
    from tilefeed._hf.classes import behaviour_of, stock_class
except ModuleNotFoundError as missing:
    print(f"The Python call is not timed: {sys.executable} has no {missing.name}.")
    sys.exit(77)

PAGE = Path(__file__).resolve().parents[2] / "samples" / "page.png"
PRESETS = ("smolvlm", "qwen2.5-vl", "internvl", "llava-next", "pixtral", "siglip2-naflex", "gemma3", "clip")
ROUNDS = 7
ROUNDS_FOR_A_CLASS = 2


class Row(NamedTuple):
    name: str
    settings: dict[str, Any]
    device: str = "cpu"
    dtype: str = "float32"


def preset_row(preset: str, device: str = "cpu", dtype: str = "float32") -> Row:
    return Row(preset, tilefeed.Recipe(preset).settings, device, dtype)


def preset_rows() -> Iterator[Row]:
    yield from map(preset_row, PRESETS)
    yield preset_row("smolvlm", dtype="bfloat16")
    if torch.cuda.is_available():
        for preset in PRESETS[:2]:
            yield from (preset_row(preset, "cuda", dtype) for dtype in ("float32", "bfloat16"))


def class_rows() -> Iterator[Row]:
    """What is left to the stock class, such as OCR, is turned off. timm's wrapper has no defaults of its own."""
    families = {spec.classes[0] for name in dir(transformers) if (spec := _native.spec_of_class(name))}
    for family in sorted(families - {"TimmWrapper"}):
        settings = dict.fromkeys(behaviour_of(family).left_to_stock, False)
        yield Row(family, settings | {"image_processor_type": f"{family}ImageProcessor"})


def calls(row: Row, page: PIL.Image.Image) -> list[Callable[[], Any]]:
    """The stock processor's and tilefeed's. Each ends with the outputs on the row's device and in its type."""
    stock = stock_class(row.settings["image_processor_type"].removesuffix("ImageProcessor")).from_dict(row.settings)
    dtype = None if row.dtype == "float32" else row.dtype  # Some classes give bytes or bfloat16 by themselves.
    ours = tilefeed.ImageProcessor(stock, device=row.device, dtype=dtype, threads=1)

    def call(processor: Any) -> Any:
        result = processor(page, return_tensors="pt")
        if torch.is_tensor(result):  # Idefics returns its pixels bare.
            result = transformers.BatchFeature({"pixel_values": result})
        result = result.to(row.device, getattr(torch, row.dtype))
        outputs = {name: value for name, value in result.items() if torch.is_tensor(value)}
        if row.device == "cuda":
            torch.cuda.synchronize()
        else:
            for value in outputs.values():
                value.reshape(-1)[:: mmap.PAGESIZE // value.itemsize].sum()
        return outputs

    return [lambda: call(stock), lambda: call(ours)]


def same_bits(actual: Any, expected: Any) -> bool:
    def described(outputs: Any) -> list[tuple[Any, ...]]:
        return [
            (name, value.dtype, value.shape, value.cpu().flatten().contiguous().view(torch.uint8).numpy().tobytes())
            for name, value in outputs.items()
        ]

    return described(actual) == described(expected)


def keep_freed_memory() -> None:
    trim_threshold, mmap_max = -1, -4  # From glibc's malloc.h.
    libc = ctypes.CDLL(None)
    libc.mallopt(trim_threshold, 2**31 - 1)
    libc.mallopt(mmap_max, 0)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--classes", action="store_true", help="time every class, not the presets")
    parser.add_argument("--noise", action="store_true", help="time noise of the sample page's size")
    options = parser.parse_args()
    classes = options.classes
    rounds = ROUNDS_FOR_A_CLASS if classes else ROUNDS
    torch.set_num_threads(1)
    keep_freed_memory()
    page = PIL.Image.open(PAGE).convert("RGB")
    if options.noise:
        page.frombytes(random.Random(0).randbytes(3 * page.width * page.height))
    gpu = torch.cuda.get_device_name() if torch.cuda.is_available() else "no GPU"
    print(f"transformers {transformers.__version__}, Pillow {PIL.__version__}, torch {torch.__version__}, {gpu}.")
    print(f"ms for a {page.width}x{page.height} page: the best, and the median in brackets.\n")
    print("| Model | Output | Stock processor | tilefeed | Times as fast |\n| --- | --- | --: | --: | --: |")
    status = 0
    for row in class_rows() if classes else preset_rows():
        stock, ours = calls(row, page)
        if same_bits(ours(), stock()):
            slow, fast = ((min(times), statistics.median(times)) for times in milliseconds([stock, ours], rounds))
            pairs = (slow, fast, (slow[0] / fast[0], slow[1] / fast[1]))
            cells = " | ".join(f"{best:.1f} ({median:.1f})" for best, median in pairs)
        else:
            cells, status = "| WRONG BITS |", 1
        print(f"| `{row.name}` | {row.dtype}, {row.device} | {cells} |", flush=True)
    return status


if __name__ == "__main__":
    sys.exit(main())
