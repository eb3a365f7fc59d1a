"""Writes expected/ from cases/, by running the real transformers processors.

    pip install -r tests/golden/requirements.txt
    pip install pillow==12.3.0 && python tests/golden/make_goldens.py
    pip install pillow==13.0.0 && python tests/golden/make_goldens.py

Each run writes the files for the Pillow that is installed; Pillow 13's also writes torchvision's and the geometry.
A file in cases/ describes one model:

    config        a preprocessor_config.json, or a processor_config.json that nests one
    prompt        if given, the config's processor_class runs, and image tokens are counted:
                  "tokens" (the tokenizer's special ones, by attribute), "counted", and "text" for one image,
                  unless the Processor writes its own; perhaps "parts" (classes of its other parts) and "arguments"
    variants      named overrides of the config
    presets       for each preset, the variant that it must equal
    pipeline      true if the config lists torchvision's transforms, or is timm's; it has no geometry table
    flat          true if the class takes a list of images, and no list of samples
    side_outputs  the integer outputs that the geometry table holds; a case records all that the processor gives
    geometry      how many sizes to tabulate for each variant; {} for a class that has no Pillow version, whose
                  cases also need "matches": ["torchvision"]
    ties          more sizes for every table
    cases         named inputs: a "size", or "sizes" with perhaps "samples" (images in each), and whatever differs
                  from CASE_DEFAULTS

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
from numpy.typing import NDArray
from PIL import Image
from reference import Json, Reference
from reference_pipelines import PipelineReference

HERE = Path(__file__).parent
MATCHES = {"13.0.0": "pillow13", "12.3.0": "pillow12"}
DTYPES = {"f32": torch.float32, "f16": torch.float16, "bf16": torch.bfloat16}
CASE_DEFAULTS = {
    "variant": "default",
    "pattern": "noise",
    "channels": 3,
    "dtype": "f32",
    "samples": [],
    "matches": ["pillow13", "torchvision"],
}
MAX_SIDE = 1 << 24  # The library's limit, which the processors do not have.
MAX_LISTED = 64  # A side output with more values is recorded as a digest.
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


def flat(value: Any) -> list[int]:
    return [n for item in value for n in flat(item)] if isinstance(value, list | tuple) else np.ravel(value).tolist()


def side_output(name: str, value: Any) -> Json:
    """`rows` and `cols` are lists by sample, which make no tensor, so they are recorded by image."""
    array = np.asarray(flat(value) if name in ("rows", "cols", "num_tiles") else value)
    listed = array.size <= MAX_LISTED
    return {
        "shape": array.shape,
        "type": array.dtype.name,
        "values": array.ravel().astype(int).tolist() if listed else hashlib.sha256(array.tobytes()).hexdigest(),
    }


def tensor_digest(value: Any, dtype: str) -> tuple[list[int], str]:
    stacked = value.contiguous() if torch.is_tensor(value) else torch.from_numpy(np.ascontiguousarray(value))
    tensor = stacked.float().to(DTYPES[dtype])
    return list(tensor.shape), hashlib.sha256(tensor.view(torch.uint8).numpy()).hexdigest()


def digest_rows(model: Json, match: str) -> Iterator[Json]:
    for name, changes in model["cases"].items():
        case = CASE_DEFAULTS | changes
        if match not in case.pop("matches"):
            continue
        if "size" in case:
            case["sizes"] = [case.pop("size")]
        images = [make_image(case["pattern"], width, height, case["channels"]) for width, height in case["sizes"]]
        if model.get("pipeline"):
            output, tokens = PipelineReference(model, case["variant"]).run(images), None
        else:
            reference = Reference(model, case["variant"], "torchvision" if match == "torchvision" else "pil")
            output, tokens = reference.run(images, case["samples"])
        names = [key for key in output if "pixel_values" in key or key in ("flattened_patches", "original_images")]
        digests = {key: tensor_digest(output.pop(key), case["dtype"]) for key in names}
        shape, sha256 = digests.pop(names[0])
        yield {
            "name": name,
            **case,
            "shape": shape,
            "tokens": tokens,
            "side_outputs": {key: side_output(key, value) for key, value in output.items()},
            "sha256": sha256,
        } | ({"further_tensors": digests} if digests else {})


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


def shape_of(value: Any) -> list[int]:
    """Copies nothing, where `np.shape` would."""
    return [len(value), *shape_of(value[0])] if isinstance(value, list) else list(value.shape)


def geometry_row(model: Json, reference: Reference, width: int, height: int) -> list[Any] | None:
    """Runs the processor with a resize that only notes its sizes, so that thousands of images take seconds."""
    widths: list[int] = []
    heights: list[int] = []

    def resize(image: NDArray[np.uint8], size: tuple[int, int], **_: object) -> NDArray[np.uint8]:
        if min(size) < 1:
            raise ValueError("height and width must be > 0")  # As Pillow does.
        if max(size) > MAX_SIDE:
            raise OverflowError
        if size[1] != image.shape[-1]:
            widths.append(size[1])
        if size[0] != image.shape[-2]:
            heights.append(size[0])
        return blank(size[1], size[0])

    steps = {"do_rescale": False, "do_normalize": False, "do_convert_rgb": False, "do_pad": False}
    with mock.patch("transformers.image_processing_backends.np_resize", resize):
        try:
            output, tokens = reference.run([blank(width, height)], [], input_data_format="channels_first", **steps)
        except (ValueError, ZeroDivisionError):
            return [width, height]
        except OverflowError:
            return None
    sides = [flat(output[name]) for name in model["side_outputs"]]
    return [width, height, shape_of(output["pixel_values"]), tokens, sorted(widths), sorted(heights), *sides]


def geometry_rows(model: Json) -> Iterator[Json | list[Any]]:
    """A line that names a variant, then one for each size. A size alone is one that the processor refuses."""
    columns = ["width", "height", "shape", "tokens", "resized_widths", "resized_heights", *model["side_outputs"]]
    for variant, count in model["geometry"].items():
        yield {"variant": variant, "columns": columns}
        reference = Reference(model, variant, "pil")
        for width, height in [*model.get("ties", []), *geometry_sizes(count)]:
            if row := geometry_row(model, reference, width, height):
                yield row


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
        for each in [match, "torchvision"] if match == "pillow13" else [match]:
            if rows := list(digest_rows(model, each)):
                write_lines(HERE / "expected" / f"{name}.{each}.jsonl", rows)
        if match == "pillow13":  # Sizes do not depend on Pillow's version.
            write_lines(HERE / "expected" / f"{name}.geometry.jsonl", geometry_rows(model))


if __name__ == "__main__":
    main()
