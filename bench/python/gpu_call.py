"""Times the whole GPU call from Python, for A4 pages to SmolVLM in bfloat16.

From host memory, the baseline is one copy of the same RGB bytes from pinned memory. From device memory, the figure is
the host's time in a warm call. A simulated GPU has no meaningful time, so if it keeps a profile, the copies, waits and
allocations of one warm call are counted instead.
"""

import json
import os
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

try:
    import numpy as np
    import PIL.Image
    import torch
    import transformers

    import tilefeed
except ModuleNotFoundError as missing:
    print(f"The GPU call is not timed: {sys.executable} has no {missing.name}.")
    sys.exit(77)

WIDTH, HEIGHT = 1240, 1754
PAGES = int(os.environ.get("TILEFEED_BENCH_PAGES", "16"))
ROUNDS = 15
WARM_CALLS = 301

Call = Callable[[], Any]


def run(images: Any, **options: Any) -> Any:
    return tilefeed.preprocess(images, "smolvlm", device="cuda", dtype="bfloat16", **options).pixel_values


def host_calls(pages: Any) -> Iterator[tuple[str, Call]]:
    pinned = torch.from_numpy(pages).pin_memory()
    images = [PIL.Image.fromarray(page) for page in pages]
    yield "Pinned tensor", lambda: run(pinned)
    yield "Pinned tensor, non_blocking", lambda: run(pinned, non_blocking=True)
    yield "Pageable array", lambda: run(pages)
    yield "PIL images", lambda: run(images)


def device_calls(page: Any) -> Iterator[tuple[str, Call]]:
    ready = tilefeed.plan(page, "smolvlm", dtype="bfloat16").prepare("cuda")
    out = ready(page)
    stock = transformers.Idefics3ImageProcessorPil.from_dict(tilefeed.Recipe("smolvlm").settings)
    processor = tilefeed.ImageProcessor(stock, device="cuda", dtype="bfloat16")
    yield "preprocess", lambda: run(page)
    yield "preprocess to a tilefeed.Tensor", lambda: run(page, framework="dlpack")
    yield "A prepared plan", lambda: ready(page, out=out)
    yield "ImageProcessor", lambda: processor(page, return_tensors="pt", return_row_col_info=True).pixel_values


def check(name: str, result: Any, expected: Any) -> None:
    if not torch.equal(
        torch.from_dlpack(result).cpu().view(torch.int16).flatten(), expected.view(torch.int16).flatten()
    ):
        sys.exit(f"{name}: the bits are not the CPU's")


def microseconds(call: Call, until_done: bool) -> float:
    torch.cuda.synchronize()
    start = time.perf_counter()
    call()
    if until_done:
        torch.cuda.synchronize()
    return 1e6 * (time.perf_counter() - start)


def counts(call: Call, profile: Path) -> str:
    """The table's cells for one call."""
    torch.cuda.synchronize()
    start = profile.stat().st_size
    call()
    returned = profile.stat().st_size
    torch.cuda.synchronize()
    text = profile.read_bytes()
    during = [json.loads(line)["event"] for line in text[start:returned].splitlines()]
    events = [json.loads(line) for line in text[start:].splitlines()]
    uploads = [event for event in events if event["event"] == "copy" and event["direction"] == "h2d"]
    numbers = (
        sum(upload["bytes"] for upload in uploads),
        len(uploads),
        sum(upload["pageable"] for upload in uploads),
        sum(event["event"] == "launch" for event in events),
        during.count("sync"),
        during.count("alloc"),
    )
    return " | ".join(f"{number:,}" for number in numbers)


def main() -> int:
    if not torch.cuda.is_available():
        print("The GPU call is not timed: torch has no GPU.")
        return 77
    is_simulated = "ptxsim" in torch.cuda.get_device_name()
    profile = Path(os.environ["PTXSIM_PROFILE"]) if "PTXSIM_PROFILE" in os.environ else None
    if is_simulated and profile is None:
        print("The GPU is simulated, so nothing is timed. Give the simulator --profile FILE to count instead.")
        return 77
    pages = np.random.default_rng(7).integers(0, 256, (PAGES, HEIGHT, WIDTH, 3), np.uint8)
    expected = tilefeed.preprocess(pages, "smolvlm", dtype=torch.bfloat16).pixel_values
    from_host = dict(host_calls(pages))
    from_device = dict(device_calls(torch.from_numpy(pages[0]).cuda()))
    for name, call in (from_host | from_device).items():
        check(name, call(), expected if name in from_host else expected[: len(expected) // PAGES])
    print(
        f"{torch.cuda.get_device_name()}, {len(os.sched_getaffinity(0))} CPUs; {PAGES} pages, {pages.nbytes:,} bytes.\n"
    )

    if is_simulated and profile is not None:
        print("| Call | Bytes uploaded | Uploads | Of them pageable | Launches | Waits | Allocations |")
        print("| --- | --: | --: | --: | --: | --: | --: |")
        for name, call in (from_host | from_device).items():
            call()
            print(f"| {name} | {counts(call, profile)} |", flush=True)
        return 0

    pinned = torch.from_numpy(pages).pin_memory()
    uploaded = pinned.cuda()
    rivals = {"The baseline": lambda: uploaded.copy_(pinned, non_blocking=True)} | from_host
    rounds = [[microseconds(call, until_done=True) for call in rivals.values()] for _ in range(ROUNDS)]
    best = np.min(rounds, axis=0)
    print("| From the host | Whole call, µs | Over the baseline |\n| --- | --: | --: |")
    for name, figure in zip(rivals, best, strict=True):
        print(f"| {name} | {figure:.0f} | {figure / best[0]:.2f} |")
    print("\n| One page on the device | Host time, µs |\n| --- | --: |")
    for name, call in from_device.items():
        print(f"| {name} | {statistics.median(microseconds(call, until_done=False) for _ in range(WARM_CALLS)):.1f} |")
    return 0


if __name__ == "__main__":
    sys.exit(main())
