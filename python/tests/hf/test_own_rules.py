"""Rules of single classes that small random images seldom reach."""

from random import Random

import numpy as np
import pytest

import tilefeed
from hf.cases import Image, assert_same, noise, picture, stock_and_ours, torch


@pytest.mark.parametrize("resample", [2, 3])
def test_pages_without_antialiasing(resample):
    rng = Random(resample)
    stock, ours = stock_and_ours("PPDocLayoutV3", {"resample": resample})
    for size in [(1754, 1240), (800, 2400), (400, 1600), (3, 40_001), *((9, rng.randint(1, 5000)) for _ in range(8))]:
        assert_same(ours(picture(*size)), stock(picture(*size)), f"{size}: ")


@pytest.mark.parametrize("fills", [False, True])
def test_llama4_rounds_some_scales_to_float32(fills):
    """The ratios are simple, so that the fitted side lands on a whole number or just under it."""
    rng = Random(fills)
    stock, ours = stock_and_ours("Llama4", {"size": 42, "max_patches": 9, "resize_to_max_canvas": fills})
    for _ in range(150):
        scale = rng.randint(1, 47)
        image = picture(scale * rng.randint(1, 7), scale * rng.randint(1, 7))
        assert_same(ours(image), stock(image), f"{image.size}: ")


def test_inkling2_blends_onto_a_checkerboard_or_refuses():
    stock, ours = stock_and_ours("Inkling2", {})
    rgba = noise(30, 50, 4)
    for image in (rgba, Image.fromarray(rgba), torch.from_numpy(np.moveaxis(rgba, -1, 0))):
        assert_same(ours(image), stock(image))
    with pytest.raises(ValueError, match="does not blend onto white"):
        tilefeed.preprocess(rgba, ours.recipe)
