"""What a stock class takes and tilefeed has no way to compute is run by the stock class, with a warning."""

import numpy as np
import pytest

import tilefeed
from hf.cases import Image, assert_same, need_torchvision, noise, picture, stock_and_ours, torch, transformers_class

FOUR = {"image_mean": [0.1, 0.2, 0.3, 0.4], "image_std": [0.5, 0.6, 0.7, 0.8], "do_convert_rgb": False}
RGBA = Image.fromarray(noise(40, 50, 4))
FRACTIONS = noise(40, 50) / 255


@pytest.mark.parametrize(
    ("family", "settings", "images", "cause"),
    [
        ("ViT", FOUR, RGBA, "image_mean"),
        ("Segformer", {"do_normalize": False}, RGBA, "4 channel"),
        ("ViT", {}, FRACTIONS, "do_rescale must be off"),
        ("ViT", {"do_rescale": False}, [FRACTIONS, np.ones((9, 9, 3))], "cannot share a call"),
        ("ViT", {"do_rescale": False, "do_resize": False}, FRACTIONS, "turning floats into bytes"),
        ("SuperPoint", {"do_grayscale": True}, picture(40, 50), "do_grayscale"),
        ("Nougat", {"do_crop_margin": False}, picture(600, 40), "do_thumbnail"),
        ("Fuyu", {"padding_mode": "reflect", "size": {"height": 60, "width": 60}}, picture(40, 50), "padding_mode"),
        ("Pix2Struct", {"patch_size": {"height": 8, "width": 4}}, picture(40, 50), "patch_size"),
        ("Pix2Struct", {}, [noise(40, 50), noise(40, 50).transpose(2, 0, 1).copy()], "channels first"),
    ],
)
@pytest.mark.parametrize("tensors", ["pt", None])
def test_the_result_is_the_stock_one(family, settings, images, cause, tensors):
    stock, ours = stock_and_ours(family, settings)
    with pytest.warns(tilefeed.FallbackWarning, match=cause):
        assert_same(ours(images, return_tensors=tensors), stock(images, return_tensors=tensors))


@pytest.mark.parametrize(("further", "named"), [([], {"boxes": [[[1, 2, 30, 40]]]}), ([None, [[[1, 2, 30, 40]]]], {})])
def test_an_input_that_changes_the_pixels(further, named):
    stock, ours = stock_and_ours("Sapiens2", {"size": {"height": 32, "width": 24}})
    with pytest.warns(tilefeed.FallbackWarning, match="boxes changes the pixels"):
        assert_same(ours(picture(60, 50), *further, **named), stock(picture(60, 50), *further, **named))


def test_the_options_still_hold(device):
    stock, ours = stock_and_ours("ViT", FOUR, device=device, dtype="bfloat16")
    with pytest.warns(tilefeed.FallbackWarning):
        actual = ours(RGBA, return_tensors="pt")
    assert actual.pixel_values.device.type == device
    assert_same(actual, stock(RGBA, return_tensors="pt").to(torch.bfloat16))


def test_it_is_the_processor_of_the_match():
    need_torchvision()
    stock, pixels = transformers_class("ViTImageProcessor")(**FOUR), noise(40, 50, 4)
    with pytest.warns(tilefeed.FallbackWarning):
        actual = tilefeed.ImageProcessor(stock, match="torchvision")(pixels, return_tensors="pt")
    assert_same(actual, stock(pixels, return_tensors="pt"))
    other = "pillow12" if tilefeed.Recipe().match == "pillow13" else "pillow13"
    with pytest.raises(ValueError, match="image_mean"):
        tilefeed.ImageProcessor(stock, match=other)(pixels)
