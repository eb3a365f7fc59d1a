"""Writes expected/ from cases/, by running the real transformers processors.

    pip install -r tests/golden/requirements.txt
    pip install pillow==12.3.0 && python tests/golden/make_goldens.py
    pip install pillow==13.0.0 && python tests/golden/make_goldens.py

Each run writes the files for the Pillow that is installed. A file in cases/ describes one model:

    processor     the transformers class
    config        its settings, with the keys of preprocessor_config.json
    side_outputs  the integer outputs to record beside pixel_values
    variants      named changes to the config
    geometry      how many sizes to tabulate for each variant
    cases         named images: a size, and whatever differs from CASE_DEFAULTS

The name "resize" stands for no model: it records Pillow's own `Image.resize` on RESIZES, with each of FILTERS.
"""

import argparse
import hashlib
import json
import random
from collections.abc import Iterable, Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import PIL
import torch
import transformers
from numpy.typing import NDArray
from PIL import Image
from transformers.image_processing_backends import PilBackend

Json = dict[str, Any]

HERE = Path(__file__).parent
MATCHES = {"13.0.0": "pillow13", "12.3.0": "pillow12"}
DTYPES = {"f32": torch.float32, "f16": torch.float16, "bf16": torch.bfloat16}
CASE_DEFAULTS = {"variant": "default", "pattern": "noise", "channels": 3, "dtype": "f32", "matches": ["pillow13"]}
MODES = {1: "L", 2: "La", 3: "RGB", 4: "CMYK"}  # Those in which Pillow resizes each channel alone.
FILTERS = [Image.Resampling(number) for number in range(6)]
RESIZES = [  # Pattern, channels, size, target.
    ("noise", 3, (97, 61), (40, 33)),
    ("noise", 3, (31, 23), (100, 57)),
    ("edges", 3, (64, 48), (83, 48)),
    ("noise", 1, (50, 120), (45, 37)),  # Vertical first in Pillow 13 only.
    ("noise", 1, (3, 401), (5, 100)),  # Vertical first in both.
    ("noise", 3, (2, 14), (7, 49)),  # Nearest lands on ties.
    ("noise", 3, (1, 1), (5, 3)),
    ("noise", 3, (700, 9), (1, 1)),
    ("noise", 3, (20, 10), (20, 10)),
    ("noise", 2, (37, 29), (19, 44)),
    ("noise", 4, (37, 90), (50, 21)),
]


def make_image(pattern: str, width: int, height: int, channels: int) -> Image.Image:
    """The same bytes as `make_image` in goldens.cpp."""
    y, x, channel = np.indices((height, width, channels), dtype=np.uint32, sparse=True)
    if pattern == "noise":
        mixed = ((y * width + x) * channels + channel + 1) * np.uint32(0x9E3779B1)
        samples = ((mixed ^ (mixed >> 15)) * np.uint32(0x85EBCA77)) >> 24
    elif pattern == "edges":
        samples = (x // 7 + y // 5 + 0 * channel) % 2 * 255
    else:
        raise ValueError(f"{pattern!r} is not a pattern")
    return Image.frombytes(MODES[channels], (width, height), samples.astype(np.uint8).tobytes())


def make_processor(model: Json, variant: str) -> Any:
    return getattr(transformers, model["processor"])(**(model["config"] | model["variants"][variant]))


def side_outputs(model: Json, output: Any) -> Json:
    return {name: np.ravel(output[name]).tolist() for name in model["side_outputs"]}


def digest_rows(model: Json, match: str) -> Iterator[Json]:
    for name, changes in model["cases"].items():
        case = CASE_DEFAULTS | changes
        if match not in case.pop("matches"):
            continue
        width, height = case["size"]
        output = make_processor(model, case["variant"])(make_image(case["pattern"], width, height, case["channels"]))
        tensor = torch.from_numpy(np.ascontiguousarray(output["pixel_values"][0])).to(DTYPES[case["dtype"]])
        yield {
            "name": name,
            **case,
            "shape": list(tensor.shape),
            "side_outputs": side_outputs(model, output),
            "sha256": hashlib.sha256(tensor.view(torch.uint8).numpy()).hexdigest(),
        }


def resize_rows() -> Iterator[Json]:
    for pattern, channels, size, target in RESIZES:
        image = make_image(pattern, *size, channels)
        digests = [hashlib.sha256(image.resize(target, f).tobytes()).hexdigest() for f in FILTERS]
        yield {"pattern": pattern, "channels": channels, "size": size, "target": target, "sha256": digests}


def geometry_sizes(count: int) -> list[tuple[int, int]]:
    """Everyday sizes, extreme ones, and simple ratios, whose products land on or just under whole numbers."""
    generator = random.Random(count)
    sizes: set[tuple[int, int]] = set()
    while len(sizes) < count:
        scale = generator.randint(1, 200)
        sizes.add(
            generator.choice(
                [
                    (generator.randint(1, 5000), generator.randint(1, 5000)),
                    (int(2 ** generator.uniform(0, 15)), int(2 ** generator.uniform(0, 15))),
                    (scale * generator.randint(1, 32), scale * generator.randint(1, 32)),
                ]
            )
        )
    return sorted(sizes)


def blank(width: int, height: int) -> NDArray[np.uint8]:
    """A CHW image that takes no memory."""
    return np.broadcast_to(np.uint8(0), (3, height, width))


def geometry_row(model: Json, processor: Any, width: int, height: int) -> list[Any]:
    """Runs the processor with a resize that only notes its sizes, so that thousands of images take seconds."""
    widths: list[int] = []
    heights: list[int] = []

    def resize(_: object, image: NDArray[np.uint8], size: Any, **__: object) -> NDArray[np.uint8]:
        if size.width < 1 or size.height < 1:
            raise ValueError("height and width must be > 0")  # As Pillow does.
        if size.width != image.shape[-1]:
            widths.append(size.width)
        if size.height != image.shape[-2]:
            heights.append(size.height)
        return blank(size.width, size.height)

    with mock.patch.object(PilBackend, "resize", resize):
        try:
            output = processor(
                blank(width, height),
                input_data_format="channels_first",
                do_rescale=False,
                do_normalize=False,
                do_pad=False,
            )
        except ValueError:
            return [width, height]
    return [width, height, len(output["pixel_values"][0]), widths, heights, *side_outputs(model, output).values()]


def geometry_rows(model: Json) -> Iterator[Json | list[Any]]:
    """A line that names a variant, then one for each size. A size alone is one that the processor refuses."""
    columns = ["width", "height", "tiles", "resized_widths", "resized_heights", *model["side_outputs"]]
    for variant, count in model["geometry"].items():
        yield {"variant": variant, "columns": columns}
        processor = make_processor(model, variant)
        for width, height in geometry_sizes(count):
            yield geometry_row(model, processor, width, height)


def write_lines(path: Path, rows: Iterable[object]) -> None:
    path.write_text("".join(json.dumps(row, separators=(",", ":")) + "\n" for row in rows))
    print(path)


def installed_match() -> str:
    """Exits unless the installed reference is the pinned one."""
    for line in (HERE / "requirements.txt").read_text().splitlines():
        package, is_pin, pinned = line.partition("==")
        if is_pin and version(package).partition("+")[0] != pinned:
            raise SystemExit(f"{package} is {version(package)}, but the goldens need {pinned}")
    if PIL.__version__ not in MATCHES:
        raise SystemExit(f"Pillow is {PIL.__version__}, but the goldens need {' or '.join(MATCHES)}")
    return MATCHES[PIL.__version__]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", nargs="*", help="names of files in cases/, without .json, or resize (default: all)")
    names = parser.parse_args().models or ["resize", *sorted(path.stem for path in (HERE / "cases").glob("*.json"))]
    match = installed_match()
    for name in names:
        if name == "resize":
            write_lines(HERE / "expected" / f"resize.{match}.jsonl", resize_rows())
            continue
        model = json.loads((HERE / "cases" / f"{name}.json").read_text())
        write_lines(HERE / "expected" / f"{name}.{match}.jsonl", digest_rows(model, match))
        if match == "pillow13":  # Sizes do not depend on Pillow's version.
            write_lines(HERE / "expected" / f"{name}.geometry.jsonl", geometry_rows(model))


if __name__ == "__main__":
    main()
