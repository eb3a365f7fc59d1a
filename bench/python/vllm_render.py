"""Times requests through `vllm launch render` with and without the plugin. `scripts/test-vllm --benchmark` runs it.

A request's time is from sending it to having its whole answer. Two parts of it are timed in a process of their own, on
the decoded inputs: vLLM's multimodal processor, and within that the image or video processor, which tilefeed replaces.
Each time is the best of five, with no cache.
"""

import argparse
import functools
import json
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from render_server import chat, environment, render_server
from served_models import FAMILIES, write_model

ROUNDS = 5


def requests(model: str) -> dict[str, tuple[list[Image.Image], list[Image.Image]]]:
    """Each has its images and its frames."""
    page = Image.open(Path(__file__).parents[2] / "samples/page.png").convert("RGB")
    views = [page.rotate(angle).resize((1920, 1080)) for angle in range(32)]
    stills = {"An A4 page": ([page], views[:0]), "Nine 1080p images": (views[:9], views[:0])}
    return stills | ({"A clip of 32 1080p frames": ([], views)} if FAMILIES[model].video else {})


def best_ms(work: Callable[[], object]) -> float:
    return 1000 * min(timeit.repeat(work, number=1, repeat=ROUNDS))


def record_calls(kind: Any, milliseconds: list[float]) -> None:
    """From now on, each call of an object of this class appends its time."""
    call = kind.__call__

    @functools.wraps(call)
    def timed(*args: Any, **kwargs: Any) -> Any:
        start = time.perf_counter()
        result = call(*args, **kwargs)
        milliseconds.append(1000 * (time.perf_counter() - start))
        return result

    kind.__call__ = timed


def time_processors(folder: Path) -> dict[str, tuple[float, float]]:
    import torch
    from vllm.engine.arg_utils import EngineArgs
    from vllm.multimodal import MULTIMODAL_REGISTRY

    import tilefeed

    torch.set_num_threads(1)  # As the front end does.
    family = FAMILIES[folder.name]
    processor = MULTIMODAL_REGISTRY.create_processor(EngineArgs(str(folder)).create_model_config())
    stock = processor.info.get_hf_processor()
    inner: list[float] = []
    for kind in (
        tilefeed.ImageProcessor,
        tilefeed.VideoProcessor,
        *map(type, (stock.image_processor, stock.video_processor)),
    ):
        record_calls(kind, inner)
    times = {}
    for name, (images, frames) in requests(folder.name).items():
        count = len(frames)
        metadata = {"total_num_frames": count, "fps": 1, "duration": count, "frames_indices": list(range(count))}
        data: dict[str, Any] = {"video": [(np.array(frames), metadata)]} if frames else {"image": images}
        prompt = family.image * len(images) + family.video * bool(frames)
        inner.clear()
        outer = best_ms(functools.partial(processor, prompt, processor.info.parse_mm_data(data)))
        assert len(inner) == ROUNDS, "a request should call one processor, once"
        times[name] = (min(inner), outer)
    return times


def measure(folder: Path, with_plugin: bool) -> dict[str, tuple[float, ...]]:
    command = [sys.executable, __file__, "--processor-of", str(folder)]
    printed = subprocess.run(command, env=environment(with_plugin), capture_output=True, check=True).stdout
    shares = json.loads(printed.splitlines()[-1])
    with render_server(folder, with_plugin, folder / "log") as render:
        bodies = {name: chat(*inputs) for name, inputs in requests(folder.name).items()}
        return {name: (*shares[name], best_ms(functools.partial(render, body))) for name, body in bodies.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=["Qwen3VL", "SmolVLM"], help=", ".join(FAMILIES))
    parser.add_argument("--processor-of", type=Path, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.processor_of:
        print(json.dumps(time_processors(args.processor_of)))
        return
    print("| Model | Request | Image or video processor, ms | vLLM's processor, ms | Request, ms | Requests a second |")
    with tempfile.TemporaryDirectory() as scratch:
        for model in args.models:
            folder = write_model(model, Path(scratch))
            stock, ours = measure(folder, False), measure(folder, True)
            for name in stock:
                pairs = zip(stock[name], ours[name], strict=True)
                times = " | ".join(f"{slow:.1f} → {fast:.1f} ({slow / fast:.1f}x)" for slow, fast in pairs)
                rates = f"{1000 / stock[name][-1]:.2f} → {1000 / ours[name][-1]:.2f}"
                print(f"| {model} | {name} | {times} | {rates} |", flush=True)


if __name__ == "__main__":
    main()
