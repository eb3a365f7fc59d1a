"""Races tilefeed's CPU back end against other ways to SmolVLM's f32 tensor, all on one thread.

Ratios are of best times, which other work on the machine disturbs least.
The resizers run in processes of their own, and Pillow-SIMD, which replaces Pillow, in $PILLOW_SIMD_PYTHON.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

try:
    import numpy as np
    import PIL
    import pipelines
    import torch
    import transformers
    from resizers import RESIZERS
    from run_peers import PAGES, checksum_of, noise_page, recorded_checksum
    from scoring import Figures, errors, timings
except ModuleNotFoundError as missing:
    print(f"The peers are not run: {sys.executable} has no {missing.name}.")
    sys.exit(0)

Result = dict[str, Any]  # "version" and the "pages" with their figures, or why it is "not_run" or has "failed".

# Freed memory is kept for the next call, so that no resizer pays for page faults.
KEEP_MEMORY = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(1 << 32), "PILLOW_BLOCKS_MAX": "16"}


class Page:
    def __init__(self, name: str, pixels: torch.Tensor, tilefeed_row: dict[str, Any]) -> None:
        self.name = name
        self.pixels = pixels
        self.tilefeed_row = tilefeed_row
        self.expected = pipelines.pillow_processor(pixels)()[0].contiguous().numpy()

    def save(self, folder: Path) -> Path:
        """With the sizes of the resizes that are not skipped."""
        shapes = dict.fromkeys([*pipelines.resized_shapes(self.pixels), pipelines.THUMBNAIL])
        path = folder / f"{self.name}.npz"
        np.savez(path, pixels=self.pixels[0].numpy(), expected=self.expected, sizes=[shape[::-1] for shape in shapes])
        return path


def timed_pages(rows: list[dict[str, Any]], file: Path | None) -> Iterator[Page]:
    """Those that tilefeed has a row for."""
    for name in [*PAGES, "page"] if file else PAGES:
        prefix = f"smolvlm/{name}/f32/chw/threads:1/reused/"
        if row := next((row for row in rows if row["name"].startswith(prefix) and "median_ms" in row), None):
            if file and name == "page":
                yield Page(name, torch.from_numpy(np.array(transformers.image_utils.load_image(str(file))))[None], row)
            else:
                yield Page(name, noise_page(name), row)


def tilefeed_result(pages: list[Page], target: str) -> Result:
    """The benchmark has compared every bit of its output with a tensor that has the recorded checksum."""
    for page in pages:
        if checksum_of(page.expected) != recorded_checksum(page.tilefeed_row):
            return {"failed": f"its checksum for {page.name} is not the Pillow processor's"}
    rows = {page.name: page.tilefeed_row for page in pages}
    exact = {"wrong_share": 0, "most_levels": 0}
    figures = {name: {"ms": row["median_ms"], "best_ms": row["best_ms"], **exact} for name, row in rows.items()}
    return {"version": target, "pages": figures}


def processor_figures(call: pipelines.Call, page: Page) -> Figures:
    return {**errors(call()[0].numpy(), page.expected), **timings(call)}


def resizer_result(name: str, epilogue: Path, files: list[Path]) -> Result:
    python = os.environ.get("PILLOW_SIMD_PYTHON", sys.executable) if name == "Pillow-SIMD" else sys.executable
    command: list[str | Path] = [python, Path(__file__).with_name("time_resizer.py"), name, epilogue.resolve(), *files]
    try:
        process = subprocess.run(command, env=os.environ | KEEP_MEMORY, stdout=subprocess.PIPE, check=False)
    except OSError as error:
        return {"failed": str(error)}
    return {"failed": f"exit status {process.returncode}"} if process.returncode else dict(json.loads(process.stdout))


def race(pages: list[Page], target: str, epilogue: Path) -> Iterator[tuple[str, Result]]:
    yield "tilefeed", tilefeed_result(pages, target)
    for name, prepare in (("Pillow", pipelines.pillow_processor), ("torchvision", pipelines.torchvision_processor)):
        try:
            figures = {page.name: processor_figures(prepare(page.pixels), page) for page in pages}
            yield f"transformers {name}", {"version": transformers.__version__, "pages": figures}
        except ImportError:
            yield f"transformers {name}", {"not_run": f"{name} is not installed"}
    with tempfile.TemporaryDirectory() as folder:
        files = [page.save(Path(folder)) for page in pages]
        for name in RESIZERS:
            yield name, resizer_result(name, epilogue, files)


def print_row(name: str, page: str, *cells: str) -> None:
    print(f"{name:<33}{page:<7}" + "".join(f"{cell:>13}" for cell in cells), flush=True)


def print_result(name: str, result: Result, pages: list[Page]) -> None:
    if "pages" not in result:
        print_row(name, f"not run: {result['not_run']}" if "not_run" in result else f"FAILED: {result['failed']}")
        return
    for page in pages:
        figures = result["pages"][page.name]
        ratio = figures["best_ms"] / page.tilefeed_row["best_ms"]
        times = f"{figures['ms']:.1f}", f"{figures['best_ms']:.1f}", f"{ratio:.2f}"
        mistakes = f"{figures['wrong_share']:.3%}", f"{figures['most_levels']:.0f}"
        print_row(f"{name} {result['version']}", page.name, *times, *mistakes)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tilefeed", type=Path, help="the --benchmark_out of tilefeed_cpu_bench")
    parser.add_argument("epilogue", type=Path, help="tilefeed_peer_epilogue.so")
    parser.add_argument("--page", type=Path, metavar="FILE", help="the --page of tilefeed_cpu_bench")
    parser.add_argument("--out", type=Path, metavar="JSON", help="where to save the figures, for bench/chart.py")
    arguments = parser.parse_args()

    transformers.logging.set_verbosity_error()
    torch.set_num_threads(1)
    benchmark = json.loads(arguments.tilefeed.read_text())
    pages = list(timed_pages(benchmark["benchmarks"], arguments.page))
    if not pages:
        print("The peers are not run: tilefeed has timed none of their pages.")
        return 0

    print(f"SmolVLM in f32 on one thread, against Pillow {PIL.__version__}; torch is {torch.__version__}.")
    print_row("", "", "median ms", "best ms", "x tilefeed", "wrong level", "most levels")
    results = {}
    for name, result in race(pages, benchmark["context"]["target"], arguments.epilogue):
        print_result(name, result, pages)
        results[name] = result
    if arguments.out:
        arguments.out.write_text(json.dumps(results, indent=1))
    return 1 if any("failed" in result for result in results.values()) else 0


if __name__ == "__main__":
    sys.exit(main())
