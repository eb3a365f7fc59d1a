"""Times the whole call of `tilefeed.ImageProcessor` beside transformers' Pillow processor, on a PIL A4 page.

Both run on one CPU thread, return torch tensors, and allocate and free all their outputs in every call. Each then reads
from every page of those, since tilefeed's mask takes no time until it is touched. Freed memory is kept for reuse, which
is the stock processor's best case: otherwise its time follows the cost of page faults, which varies from run to run.
"""

import ctypes
import mmap
import statistics
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

try:
    import PIL.Image
    import torch
    import transformers

    import tilefeed
except ModuleNotFoundError as missing:
    print(f"The Python call is not timed: {sys.executable} has no {missing.name}.")
    sys.exit(77)

PAGE = Path(__file__).resolve().parents[2] / "samples" / "page.png"
PRESETS = ("smolvlm", "qwen2.5-vl", "internvl", "llava-next", "pixtral", "siglip2-naflex", "gemma3", "clip")
ROUNDS = 7
SECONDS_PER_TURN = 0.15


class Row(NamedTuple):
    preset: str
    device: str = "cpu"
    dtype: str = "float32"


def rows() -> Iterator[Row]:
    yield from map(Row, PRESETS)
    yield Row("smolvlm", dtype="bfloat16")
    if torch.cuda.is_available():
        for preset in PRESETS[:2]:
            yield from (Row(preset, "cuda", dtype) for dtype in ("float32", "bfloat16"))


def calls(row: Row, page: PIL.Image.Image) -> list[Callable[[], Any]]:
    """The stock processor's and tilefeed's. Each ends with the outputs on the row's device and in its type."""
    settings = tilefeed.Recipe(row.preset).settings
    stock = getattr(transformers, f"{settings['image_processor_type']}Pil").from_dict(settings)
    ours = tilefeed.ImageProcessor(stock, device=row.device, dtype=row.dtype, threads=1)

    def call(processor: Any) -> Any:
        outputs = processor(page, return_tensors="pt").to(row.device, getattr(torch, row.dtype))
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


def milliseconds(rivals: Sequence[Callable[[], Any]]) -> list[list[float]]:
    """The rivals take turns, so that a slow spell of the machine falls on both."""
    times: list[list[float]] = [[] for _ in rivals]
    for _ in range(ROUNDS):
        for call, own in zip(rivals, times, strict=True):
            deadline = time.perf_counter() + SECONDS_PER_TURN
            while (start := time.perf_counter()) < deadline:
                call()
                own.append(1e3 * (time.perf_counter() - start))
    return times


def keep_freed_memory() -> None:
    trim_threshold, mmap_max = -1, -4  # From glibc's malloc.h.
    libc = ctypes.CDLL(None)
    libc.mallopt(trim_threshold, 2**31 - 1)
    libc.mallopt(mmap_max, 0)


def main() -> int:
    torch.set_num_threads(1)
    keep_freed_memory()
    page = PIL.Image.open(PAGE).convert("RGB")
    gpu = torch.cuda.get_device_name() if torch.cuda.is_available() else "no GPU"
    print(f"transformers {transformers.__version__}, Pillow {PIL.__version__}, torch {torch.__version__}, {gpu}.")
    print(f"ms for a {page.width}x{page.height} page: the best, and the median in brackets.\n")
    print("| Model | Output | Stock Pillow processor | tilefeed | Times as fast |\n| --- | --- | --: | --: | --: |")
    status = 0
    for row in rows():
        stock, ours = calls(row, page)
        if same_bits(ours(), stock()):
            slow, fast = ((min(times), statistics.median(times)) for times in milliseconds([stock, ours]))
            pairs = (slow, fast, (slow[0] / fast[0], slow[1] / fast[1]))
            cells = " | ".join(f"{best:.1f} ({median:.1f})" for best, median in pairs)
        else:
            cells, status = "| WRONG BITS |", 1
        print(f"| `{row.preset}` | {row.dtype}, {row.device} | {cells} |", flush=True)
    return status


if __name__ == "__main__":
    sys.exit(main())
