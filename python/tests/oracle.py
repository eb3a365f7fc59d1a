"""Expected values from Pillow and NumPy alone, and the inputs that the tests share."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import PIL
import pytest
from numpy.typing import NDArray
from PIL import Image

ROOT = Path(__file__).parents[2]
FILES = ROOT / "tests/io/files"
PAGE = ROOT / "samples/page.png"

STRETCH = {"image_processor_type": "ViTImageProcessor", "size": {"height": 32, "width": 48}, "patch_size": 16}
"""The model of `stretched`."""
UNRESIZED = {"image_processor_type": "ViTImageProcessor", "do_resize": False}

IS_OLD_PILLOW = int(PIL.__version__.split(".")[0]) < 13

needs_numpy_2_1 = pytest.mark.skipif(
    np.lib.NumpyVersion(np.__version__) < "2.1.0", reason="an older NumPy lacks DLPack 1.0, or has other pickles"
)


def noise(*shape: int, seed: int = 7) -> NDArray[np.uint8]:
    return np.random.default_rng([seed, *shape]).integers(0, 256, shape, np.uint8)


def as_image(array: NDArray[np.uint8]) -> Image.Image:
    return Image.fromarray(np.ascontiguousarray(array[..., 0] if array.shape[2:] == (1,) else array))


def on_white(image: Image.Image) -> Image.Image:
    return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA")).convert("RGB")


def stretched(images: Iterable[Image.Image | NDArray[np.uint8]], dtype: str = "float32") -> NDArray[Any]:
    """Arrays are HW or HWC. bfloat16 is given as float32."""
    opened = (as_image(image) if isinstance(image, np.ndarray) else image for image in images)
    colour = (on_white(image) if image.has_transparency_data else image.convert("RGB") for image in opened)
    resized = np.stack([np.asarray(image.resize((48, 32), Image.Resampling.BILINEAR)) for image in colour])
    planes = resized.transpose(0, 3, 1, 2)
    if dtype == "uint8":
        return planes
    values = ((planes * (1 / 255)).astype(np.float32) - np.float32(0.5)) / np.float32(0.5)
    if dtype != "bfloat16":
        return values.astype(dtype)
    bits = values.view(np.uint32)
    return ((bits + 0x7FFF + (bits >> 16 & 1)) >> 16 << 16).astype(np.uint32).view(np.float32)


def assert_same_bits(actual: NDArray[Any], expected: NDArray[Any]) -> None:
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    unsigned = f"u{expected.itemsize}"
    np.testing.assert_array_equal(actual.view(unsigned), expected.view(unsigned))


def random_views(count: int) -> Iterator[tuple[NDArray[np.uint8], NDArray[np.uint8]]]:
    """Small HWC views with strides of every sign, each with its memory, which has no byte to spare at either end."""
    random = np.random.default_rng(11)
    for seed in range(count):
        height, width, channels = random.choice([1, 2, 19]), random.choice([1, 2, 21]), random.choice([1, 3, 4])
        shape = np.array([height, width, channels])
        likely = [[width, 3 * width, 4 * width, 1], [1, 1, 3, 4], [1, 1, width, width * height]]
        strides = np.array([random.choice([*each, *each, -each[1], 0, 5]) for each in likely])
        reach = (shape - 1) * strides
        memory = noise(abs(reach).sum() + 1, seed=seed)
        yield memory, np.lib.stride_tricks.as_strided(memory[-reach[reach < 0].sum() :], shape, strides)


# Each takes an array [height, width, 4] to a view of it that is HW or HWC.
VIEWS = {
    "rgba": lambda a: a,
    "three_of_four": lambda a: a[..., :3],
    "last_three_of_four": lambda a: a[..., 1:],
    "packed": lambda a: a.reshape(len(a), -1)[:, : a.shape[1] * 3].reshape(len(a), -1, 3),
    "bgr": lambda a: a.reshape(len(a), -1)[:, 1 : a.shape[1] * 3 + 1].reshape(len(a), -1, 3)[..., ::-1],
    "planar": lambda a: a.reshape(4, *a.shape[:2])[:3].transpose(1, 2, 0),
    "planar_rgba": lambda a: a.reshape(4, *a.shape[:2]).transpose(1, 2, 0),
    "planar_crop": lambda a: a.reshape(4, *a.shape[:2])[1:, 3:-5, 7:-2].transpose(1, 2, 0),
    "planes_reversed": lambda a: a.reshape(4, *a.shape[:2])[2::-1].transpose(1, 2, 0),
    "planes_within_rows": lambda a: a.reshape(len(a), 4, -1)[:, :3].transpose(0, 2, 1),
    "crop": lambda a: a[3:-5, 7:-2],
    "upside_down": lambda a: a[::-1, :, :3],
    "mirrored": lambda a: a[:, ::-1],
    "every_other": lambda a: a[::2, ::2, :3],
    "transposed": lambda a: a.transpose(1, 0, 2)[..., :3],
    "gray": lambda a: a.reshape(len(a), -1),
    "gray_strided": lambda a: a[..., 2],
    "gray_broadcast": lambda a: np.lib.stride_tricks.as_strided(a, (*a.shape[:2], 3), (a.strides[0], 1, 0)),
    "one_row_repeated": lambda a: np.lib.stride_tricks.as_strided(a, (*a.shape[:2], 3), (0, 3, 1)),
}
