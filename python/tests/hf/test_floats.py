"""Images of floats. test_differential.py gives them to every class."""

import numpy as np
import pytest

import tilefeed
from hf.cases import assert_same, need_torchvision, noise, stock_and_ours, torch, transformers_class

FRACTIONS = np.random.default_rng(0).random((40, 50, 3))


@pytest.mark.parametrize(
    "pixels",
    [
        FRACTIONS,
        FRACTIONS.astype(np.float32),
        FRACTIONS.astype(np.float16),
        torch.from_numpy(FRACTIONS).float().permute(2, 0, 1),
        np.stack([FRACTIONS, 1 - FRACTIONS]),
        noise(40, 50) / 255,
        (FRACTIONS > 0.5).astype(np.float32),  # Pillow's processors take these for the bytes 0 and 1.
    ],
)
def test_pillow_turns_fractions_into_bytes(pixels, device):
    stock, ours = stock_and_ours("ViT", {"do_rescale": False}, device=device)
    expected = stock(pixels, return_tensors="pt")
    assert_same(ours(pixels, return_tensors="pt"), expected)
    assert_same(tilefeed.preprocess(pixels, ours.recipe, framework="torch").pixel_values, expected.pixel_values)


@pytest.mark.parametrize("dtype", [np.float32, np.int64, np.uint16])
def test_pillow_takes_whole_numbers_for_bytes(dtype):
    stock, ours = stock_and_ours("CLIP", {})
    images = [noise(40, 50).astype(dtype), noise(30, 70)]
    assert_same(ours(images), stock(images))


@pytest.mark.parametrize("pixels", [FRACTIONS * 2, FRACTIONS - 0.1, FRACTIONS * np.nan, noise(40, 50) * 2.0])
def test_pillow_refuses_another_range(pixels):
    for processor in stock_and_ours("ViT", {"do_rescale": False}):
        with pytest.raises(ValueError, match="values"), np.errstate(invalid="ignore"):
            processor(pixels)


@pytest.mark.parametrize("rescales", [False, True])
@pytest.mark.parametrize("family", ["CLIP", "Qwen2VL", "Idefics3"])
def test_torchvision_resizes_the_floats(family, rescales, device):
    need_torchvision()
    sizes = {"size": {"longest_edge": 96}, "max_image_size": {"longest_edge": 32}} if family == "Idefics3" else {}
    stock = transformers_class(f"{family}ImageProcessor")(do_rescale=rescales, **sizes)
    ours = tilefeed.ImageProcessor(stock, match="torchvision")
    pixels = torch.from_numpy(FRACTIONS * (255 if rescales else 1)).float()
    for view in (pixels, pixels.permute(2, 0, 1).contiguous(), pixels[::2, ::3]):
        expected = stock(view, return_tensors="pt").pixel_values
        assert_same(ours(view, device=device, return_tensors="pt").pixel_values, expected)
    assert_same(ours(pixels.to(device)[::2, ::3], return_tensors="pt").pixel_values, expected)


def test_preprocess_needs_to_be_told_the_range():
    need_torchvision()
    pixels = FRACTIONS.astype(np.float32)
    with pytest.raises(TypeError, match="do_rescale=False"):
        tilefeed.preprocess(pixels, tilefeed.Recipe("vit", match="torchvision"))
    stock = transformers_class("ViTImageProcessor")()
    for overrides, scale in [({"do_rescale": False}, 1), ({"float_pixels": True}, 255)]:
        recipe = tilefeed.Recipe("vit", overrides=overrides, match="torchvision")
        expected = stock(pixels * scale, do_rescale=scale != 1, return_tensors="np").pixel_values
        assert_same(tilefeed.preprocess(pixels * scale, recipe).pixel_values, expected)
    with pytest.raises(ValueError, match="it holds bytes, but the recipe's float_pixels is on"):
        tilefeed.preprocess(noise(40, 50), recipe)
    with pytest.raises(ValueError, match="no bytes to give as u8"):
        tilefeed.preprocess(pixels, recipe, dtype="uint8")
    with pytest.raises(ValueError, match="four channels"):
        tilefeed.preprocess(np.zeros((9, 9, 4), np.float32), recipe)
    with pytest.raises(ValueError, match="needs the torchvision match"):
        tilefeed.Recipe("vit", overrides={"float_pixels": True}, match="pillow13")
