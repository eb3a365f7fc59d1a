"""Times other preprocessors on the GPU benchmark's pages, and compares their values with the Pillow processor's.

A time is wall time per page, the median of three rounds, with the pages already on the pipeline's device. On a GPU a
round is four batches of 16 queued back to back, so the host's work hides behind the device's where it can.
"""

import argparse
import importlib.metadata
import json
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

try:
    import numpy as np
    import pipelines
    import torch
    import transformers
    from numpy.typing import NDArray
except ModuleNotFoundError as missing:
    print(f"The peers are not run: {sys.executable} has no {missing.name}.")
    sys.exit(0)

# Width and height, as in bench/pages.cpp. Pillow 12 and 13 agree on these.
PAGES = {"a4": (1240, 1754), "letter": (2550, 3300), "photo": (4032, 3024), "vga": (640, 480)}
GPU_BATCH = 16


class Peer(NamedTuple):
    name: str
    device: str
    prepare: Callable[[torch.Tensor], pipelines.Call]


def peers(hand_made_device: str) -> list[Peer]:
    """CV-CUDA comes last: a fault in native code can spoil the process for whatever follows."""
    return [
        Peer("transformers Pillow", "cpu", pipelines.pillow_processor),
        Peer("transformers torchvision", "cpu", pipelines.torchvision_processor),
        Peer("transformers torchvision", "cuda", pipelines.torchvision_processor),
        Peer("torch interpolate", hand_made_device, pipelines.torch_interpolate),
        Peer("torch matmul", hand_made_device, pipelines.torch_matmul),
        Peer("SGLang resize_rgb", "cuda", pipelines.sglang_pipeline),
        Peer("CV-CUDA pillowresize", "cuda", partial(pipelines.cvcuda_pipeline, pillow_style=True)),
        Peer("CV-CUDA hq_resize", "cuda", partial(pipelines.cvcuda_pipeline, pillow_style=False)),
    ]


def noise_page(name: str) -> torch.Tensor:
    width, height = PAGES[name]
    noise = bytearray(np.random.RandomState(7).bytes(height * width * 3))
    return torch.frombuffer(noise, dtype=torch.uint8).view(1, height, width, 3)


def checksum_of(tensor: NDArray[np.float32]) -> int:
    """As in bench/pages.cpp."""
    words = tensor.ravel().view(np.uint32)
    return int((words * np.arange(1, 2 * len(words), 2, dtype=np.uint64)).sum())


def recorded_checksum(row: dict[str, Any]) -> int:
    return int(row["checksum_high"]) << 32 | int(row["checksum_low"])


class Page:
    """A page of bench/pages.cpp's noise, the Pillow processor's values for it, and tilefeed's row if there is one."""

    def __init__(self, name: str, tilefeed_rows: list[dict[str, Any]]) -> None:
        self.name = name
        self.pixels = noise_page(name)
        self.expected = pipelines.pillow_processor(self.pixels)().contiguous()
        prefix = f"smolvlm/{name}/f32/chw/batch:{GPU_BATCH}/"
        self.tilefeed = next((row for row in tilefeed_rows if row["name"].startswith(prefix)), {})

    def tilefeed_is_exact(self) -> bool:
        """The GPU benchmark has compared every bit of its output with a tensor that has this checksum."""
        return checksum_of(self.expected.numpy()) == recorded_checksum(self.tilefeed)


def print_row(name: str, device: str, page: str, *cells: str) -> None:
    print(f"{name:<25}{device:<6}{page:<7}" + "".join(f"{cell:>13}" for cell in cells), flush=True)


def time_cells(microseconds: float | None, page: Page) -> tuple[str, str]:
    if microseconds is None:
        return "", ""
    ours = page.tilefeed.get("us_per_page")
    return f"{microseconds:.1f}", f"{microseconds / ours:.1f}" if ours else ""


def error_cells(actual: torch.Tensor, expected: torch.Tensor) -> tuple[str, str, str]:
    """The share of values with other bits, the share nearer another 8-bit level, and the largest error in levels."""
    if actual.shape[1:] != expected.shape[1:]:
        raise ValueError(f"the output's shape is {tuple(actual.shape)}; one page's is {tuple(expected.shape)}")
    expected = expected.to(actual.device)
    levels = (actual - expected).abs_() / pipelines.SCALE
    other_bits = (actual.view(torch.int32) != expected.view(torch.int32)).sum().item() / actual.numel()
    other_level = 1 - (levels < 0.5).sum().item() / actual.numel()
    return f"{other_bits:.3%}", f"{other_level:.3%}", f"{levels.max().item():.2f}"


def measure(peer: Peer, page: Page) -> tuple[str, ...]:
    on_gpu = peer.device == "cuda"
    batch, calls = (GPU_BATCH, 4) if on_gpu else (1, 1)
    wait = torch.cuda.synchronize if on_gpu else lambda: None
    call = peer.prepare(page.pixels.to(peer.device).repeat(batch, 1, 1, 1))
    wait()
    output = call()
    wait()
    errors = error_cells(torch.cat(output, dim=1) if isinstance(output, list) else output, page.expected)

    seconds = []
    for _ in range(3):
        start = time.perf_counter()
        for _ in range(calls):
            call()
        wait()
        seconds.append(time.perf_counter() - start)
    return *time_cells(statistics.median(seconds) * 1e6 / (calls * batch), page), *errors


def report_tilefeed(page: Page) -> bool:
    """False if tilefeed's output is not the Pillow processor's."""
    if "checksum_low" not in page.tilefeed:
        return True
    exact = page.tilefeed_is_exact()
    errors = ("0.000%", "0.000%", "0.00") if exact else ("  FAILED: its checksum is not the Pillow processor's",)
    print_row("tilefeed", "cuda", page.name, *time_cells(page.tilefeed.get("us_per_page"), page), *errors)
    return exact


def report_peer(peer: Peer, pages: list[Page]) -> None:
    if peer.device == "cuda" and not torch.cuda.is_available():
        print_row(peer.name, peer.device, "not run: torch sees no GPU")
        return
    for page in pages:
        try:
            print_row(peer.name, peer.device, page.name, *measure(peer, page))
        except ModuleNotFoundError as missing:
            print_row(peer.name, peer.device, f"not run: {missing.name} is not installed")
            return
        except Exception as error:
            print_row(peer.name, peer.device, page.name, f"failed: {type(error).__name__}: {error}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tilefeed", type=Path, metavar="JSON", help="the --benchmark_out of tilefeed_gpu_bench")
    parser.add_argument("--pages", nargs="+", choices=list(PAGES), default=list(PAGES))
    parser.add_argument("--only", default="", metavar="TEXT", help="run the peers with this in their name")
    arguments = parser.parse_args()

    transformers.logging.set_verbosity_error()
    has_gpu = torch.cuda.is_available()
    versions = (f"{name} {importlib.metadata.version(name)}" for name in ("transformers", "pillow", "torch"))
    gpu = torch.cuda.get_device_name() if has_gpu else "no GPU"
    print(f"SmolVLM in f32: {', '.join(versions)}; {torch.get_num_threads()} CPU threads, {gpu}.")

    tilefeed_rows = json.loads(arguments.tilefeed.read_text())["benchmarks"] if arguments.tilefeed else []
    pages = [Page(name, tilefeed_rows) for name in arguments.pages]
    print_row("", "", "", "us/page", "x tilefeed", "wrong bits", "wrong level", "most levels")
    verdicts = [report_tilefeed(page) for page in pages]
    for peer in peers("cuda" if has_gpu else "cpu"):
        if arguments.only in peer.name:
            report_peer(peer, pages)
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
