"""Times `VideoProcessor` beside the stock class on the same CPU threads, after checking that their bits are equal.

Every frame is kept. Each time is the best of the rounds, in which the two take turns. The stock class gets SmolVLM's
long clip in pieces, since it would otherwise hold 5 GB of enlarged frames.
"""

import argparse
import time
from typing import Any

import numpy as np
import torch
import transformers

import tilefeed

CLIPS = [(64, 1080, 1920), (768, 360, 640)]
PIECE = 64


def run(processor: Any, clip: Any, piece: int) -> tuple[float, list[Any]]:
    start = time.perf_counter()
    outputs = [processor(clip[at : at + piece], return_tensors="pt") for at in range(0, len(clip), piece)]
    return 1000 * (time.perf_counter() - start), [next(iter(each.values())).flatten() for each in outputs]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=2)
    args = parser.parse_args()
    torch.set_num_threads(args.threads)
    print("| Model | Clip | Stock class, ms | tilefeed, ms | Times as fast |\n| --- | --- | --: | --: | --: |")
    for model in ("qwen3-vl", "smolvlm"):
        ours = tilefeed.VideoProcessor.from_pretrained(model, do_sample_frames=False, threads=args.threads)
        config = ours.to_dict()
        stock = getattr(transformers, config["video_processor_type"]).from_dict(config)
        for shape in CLIPS:
            clip = np.random.default_rng(1).integers(0, 256, (*shape, 3), np.uint8)
            stock_ms = our_ms = float("inf")
            for _ in range(args.rounds):
                elapsed, expected = run(stock, clip, PIECE if model == "smolvlm" else len(clip))
                stock_ms = min(stock_ms, elapsed)
                elapsed, (actual,) = run(ours, clip, len(clip))
                our_ms = min(our_ms, elapsed)
                if not all(map(torch.equal, actual.split(len(expected[0])), expected)):
                    raise SystemExit(f"{model}: the bits differ")
                del actual, expected
            size = f"{shape[0]} of {shape[2]}x{shape[1]}"
            print(f"| `{model}` | {size} | {stock_ms:,.0f} | {our_ms:,.0f} | {stock_ms / our_ms:.1f} |", flush=True)


if __name__ == "__main__":
    main()
