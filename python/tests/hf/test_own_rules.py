"""Rules of single classes that small random images seldom reach."""

from random import Random

import numpy as np
import pytest

import tilefeed
from hf.cases import Image, assert_same, noise, picture, stock_and_ours, torch, transformers_class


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


@pytest.mark.parametrize("match", ["pillow13", "torchvision"])
def test_nougat_crops_the_margins_that_the_stock_class_does(match):
    """The marks have every level, so some lie on each side of the threshold."""
    rng = Random(match)
    stock = transformers_class(f"NougatImageProcessor{'Pil' * (match != 'torchvision')}")(
        do_resize=False, do_thumbnail=False, do_pad=False
    )
    ours = tilefeed.ImageProcessor(stock, match=match)
    for marks in range(60):
        page = np.full((40, 50, 3), rng.randint(200, 255), np.uint8)
        for _ in range(marks % 6):
            page[rng.randrange(40), rng.randrange(50)] = [rng.randint(100, 220) for _ in range(3)]
        for image in (page, Image.fromarray(page), Image.fromarray(page).convert("L").convert("RGB")):
            assert_same(ours(image, return_tensors="pt").pixel_values, stock(image, return_tensors="pt").pixel_values)


@pytest.mark.parametrize(
    ("family", "count"),
    [
        ("Molmo2", "get_number_of_image_patches"),
        ("Phi4Multimodal", "get_number_of_image_tokens"),
        ("NemotronH_Omni_Reasoning_V3", "get_number_of_image_patches"),
    ],
)
def test_token_counts_of_large_images(family, count):
    rng = Random(family)
    stock, ours = stock_and_ours(family, {})
    recipe, patches_in_a_token = ours.recipe, 4 if family.startswith("Nemotron") else 1
    for _ in range(200):
        width, height = rng.randint(150, 5000), rng.randint(150, 5000)
        assert tilefeed.plan((width, height), recipe).images[0].tokens * patches_in_a_token == getattr(stock, count)(
            height, width
        )
