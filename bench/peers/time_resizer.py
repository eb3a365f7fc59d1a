"""usage: time_resizer.py RESIZER EPILOGUE PAGE.npz...

Does SmolVLM's whole job with one resizer, and prints its figures as JSON. race_cpu.py starts this once for each.
"""

import contextlib
import ctypes
import importlib.metadata
import json
import mmap
import sys
from pathlib import Path
from typing import Any

import numpy as np
from resizers import RESIZERS, Call, NotInstalledError, Size
from scoring import Figures, Tensor, errors, timings


def measure(resize: Call, sizes: list[Size], epilogue: ctypes.CDLL, expected: Tensor) -> Figures:
    memory = mmap.mmap(-1, expected.nbytes, mmap.MAP_PRIVATE)
    with contextlib.suppress(OSError):  # As in tilefeed_cpu_bench, where the kernel has huge pages.
        memory.madvise(mmap.MADV_HUGEPAGE)
    output = np.frombuffer(memory, np.float32).reshape(expected.shape)

    def job() -> None:
        for image, size, tiles in zip(resize(), sizes[-2:], (output, output[-1]), strict=True):
            shape = map(ctypes.c_size_t, (image.pixel_bytes, *size))
            epilogue.write_peer_tiles(ctypes.c_void_p(image.address), *shape, ctypes.c_void_p(tiles.ctypes.data))

    job()
    return {**timings(job), **errors(output, expected)}


def results(name: str, epilogue: ctypes.CDLL, files: list[Path]) -> dict[str, Any]:
    resizer = RESIZERS[name]
    pages = {}
    for file in files:
        with np.load(file) as page:
            pixels, expected = page["pixels"], page["expected"]
            sizes = [(width, height) for width, height in page["sizes"].tolist()]
        ways = (measure(way(pixels, sizes), sizes, epilogue, expected) for way in resizer.ways)
        pages[file.stem] = min(ways, key=lambda figures: figures["best_ms"])
    versions = (found.version for found in importlib.metadata.distributions(name=resizer.package))
    return {"version": next(versions, "") if resizer.package else "", "pages": pages}


def main() -> None:
    name, epilogue, *files = sys.argv[1:]
    try:
        print(json.dumps(results(name, ctypes.CDLL(epilogue), [Path(file) for file in files])))
    except ModuleNotFoundError as missing:
        print(json.dumps({"not_run": f"{missing.name} is not installed"}))
    except NotInstalledError as reason:
        print(json.dumps({"not_run": str(reason)}))


if __name__ == "__main__":
    main()
