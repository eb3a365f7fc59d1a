"""Times what `threads` and `out` change in a call of `tilefeed.preprocess` on the CPU, for small images and for pages.

The images are noise and the output is float32. Each time is the best of the rounds, in which the calls take turns.
"""

from functools import partial

import numpy as np
from turns import milliseconds

import tilefeed

ROUNDS = 7
JOBS = [
    ("qwen2.5-vl", 56, 56),
    ("qwen2.5-vl", 224, 224),
    ("clip", 64, 64),
    ("clip", 640, 480),
    ("qwen2.5-vl", 1240, 1754),
    ("smolvlm", 640, 480),
    ("smolvlm", 1240, 1754),
    ("smolvlm", 2550, 3300),
    ("smolvlm", 4032, 3024),
]


def main() -> None:
    print("| Model | Image | One thread into `out`, ms | Without `out`, times as long | Two threads, times as fast |")
    print("| --- | --- | --: | --: | --: |")
    for model, width, height in JOBS:
        image = np.random.default_rng(1).integers(0, 256, (height, width, 3), np.uint8)
        call = partial(tilefeed.preprocess, image, model, device="cpu")
        out = call().pixel_values
        rivals = [partial(call, threads=1, out=out), partial(call, threads=1), partial(call, threads=2, out=out)]
        reused, fresh, two = map(min, milliseconds(rivals, ROUNDS))
        print(f"| `{model}` | {width}x{height} | {reused:.2f} | {fresh / reused:.2f} | {reused / two:.2f} |")


if __name__ == "__main__":
    main()
