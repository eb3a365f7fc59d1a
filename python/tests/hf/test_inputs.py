"""The images and arguments that are read as the stock processor reads them, and those that are refused."""

import base64
import io

import numpy as np
import pytest

from hf.cases import Image, assert_same, noise, picture, stock_and_ours, torch, transformers

TILES = {"size": {"longest_edge": 96}, "max_image_size": {"longest_edge": 32}}


@pytest.fixture
def pair(device):
    return stock_and_ours("Idefics3", TILES, device=device)


def assert_agree(pair, images, **arguments):
    stock, ours = pair
    assert_same(ours(images, return_tensors="pt", **arguments), stock(images, return_tensors="pt", **arguments))


@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "RGB", "RGBA", "CMYK", "YCbCr", "I;16", "F"])
def test_pillow_modes(pair, mode):
    source = Image.fromarray(noise(40, 50, 4))
    assert_agree(
        pair, source.convert(mode) if "A" in mode else source.convert("L" if mode[0] in "IF" else "RGB").convert(mode)
    )


@pytest.mark.parametrize(("mode", "clear"), [("RGB", (9, 9, 9)), ("L", 9), ("P", 0)])
def test_a_transparent_colour(pair, mode, clear):
    image = picture(40, 50).convert(mode)
    image.paste(clear, (0, 0, 20, 20))
    image.info["transparency"] = clear
    assert_agree(pair, image)


def test_three_channels_are_taken_as_they_are_without_conversion(pair):
    assert_agree(pair, picture(40, 50).convert("YCbCr"), do_convert_rgb=False)


@pytest.mark.parametrize("channels", [1, 4])
def test_gray_and_alpha_arrays(pair, channels):
    stock, ours = pair
    pixels = noise(40, 50, channels)
    image = Image.fromarray(pixels.squeeze())
    if channels == 4:  # Before transformers 5.27 the stock class takes no such array, and drops a PIL image's alpha.
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image)
    assert_same(ours(pixels, return_tensors="pt"), stock(image, return_tensors="pt"))


def test_a_path_is_turned_and_an_opened_image_is_not(pair, tmp_path):
    path, exif = tmp_path / "sideways.jpg", Image.Exif()
    exif[0x0112] = 6
    picture(30, 90).save(path, exif=exif)
    with Image.open(path) as opened:
        assert_agree(pair, [str(path), opened])
        grids = pair[1]([str(path), opened], return_row_col_info=True)
    assert (grids.rows, grids.cols) == ([[3, 1]], [[1, 3]])


def test_base64(pair):
    picture(30, 90).save(file := io.BytesIO(), "PNG")
    assert_agree(pair, "data:image/png;base64," + base64.b64encode(file.getvalue()).decode())


@pytest.mark.parametrize("shape", [(3, 50, 3), (3, 50, 1), (3, 1, 1), (3, 3, 3)])
def test_an_ambiguous_array_is_guessed_planar_with_a_warning(pair, shape, caplog, monkeypatch):
    monkeypatch.setattr(transformers.logging.get_logger(), "propagate", True)
    pair[1](noise(*shape))
    assert "ambiguous" in caplog.text
    assert_agree(pair, noise(*shape))


def test_an_array_one_pixel_high_is_guessed_gray(pair):
    stock, ours = pair
    pixels = noise(1, 50)
    assert_same(ours(pixels, return_tensors="pt"), stock(Image.fromarray(pixels[0]), return_tensors="pt"))


def test_an_array_four_pixels_high(pair):
    assert_agree(pair, noise(4, 50))


@pytest.mark.parametrize("height", [1, 3, 4])
def test_input_data_format_settles_it(pair, height):
    assert_agree(pair, noise(height, 50), input_data_format="channels_last")
    assert_agree(pair, noise(height, 50).transpose(2, 0, 1), input_data_format="channels_first")
    assert_agree(pair, picture(height, 50))


def test_stacked_images(pair):
    stack = np.stack([noise(40, 50, seed=seed) for seed in range(2)])
    assert_agree(pair, stack)
    assert_agree(pair, [torch.from_numpy(stack), torch.from_numpy(stack[:1])])


@pytest.mark.torch_cuda
def test_images_on_the_gpu_stay_there():
    stock, ours = stock_and_ours("Idefics3", TILES)
    images = [torch.from_numpy(noise(40, 50)), torch.from_numpy(noise(70, 30)).permute(2, 0, 1).contiguous()]
    actual = ours([image.cuda() for image in images], return_tensors="pt")
    assert actual.pixel_values.is_cuda and actual.pixel_attention_mask.is_cuda
    assert_same(actual, stock(images, return_tensors="pt"))


@pytest.mark.torch_cuda
def test_a_call_may_name_the_device():
    stock, ours = stock_and_ours("ViT", {})
    actual = ours(picture(40, 50), device="cuda", return_tensors="pt")
    assert actual.pixel_values.is_cuda
    assert_same(actual, stock(picture(40, 50), return_tensors="pt"))


def test_a_batch_without_images():
    stock, ours = stock_and_ours("Gemma3", {})
    assert_same(ours([[]]), stock([[]]))
    with pytest.raises(ValueError):
        stock_and_ours("Idefics3", {})[1]([[], []])


@pytest.mark.parametrize(
    ("family", "arguments", "error", "message"),
    [
        ("ViT", {"max_pixels": 5}, TypeError, "max_pixels is not a setting of ViTImageProcessor"),
        ("ViT", {"data_format": "channels_last"}, ValueError, "data_format"),
        ("ViT", {"do_pad": True, "pad_size": 3}, ValueError, "too large to be padded to 3x3"),
        ("ViT", {"return_tensors": "mlx"}, ValueError, "return_tensors"),
        ("ViT", {"device": "cuda", "return_tensors": "np"}, ValueError, "NumPy cannot hold a tensor on a GPU"),
        ("ViT", {"device": "mps"}, ValueError, "mps"),
        ("ViT", {"input_data_format": "sideways"}, ValueError, "sideways"),
        ("ViT", {"image_std": 0.0}, ValueError, "image_std"),
        ("LlavaNext", {"size": {"longest_edge": 100}}, ValueError, "size"),
    ],
)
def test_an_argument_that_cannot_be_honoured(family, arguments, error, message):
    with pytest.raises(error, match=message):
        stock_and_ours(family, {})[1](noise(40, 50), **arguments)


def test_numpy_cannot_hold_bfloat16():
    ours = stock_and_ours("ViT", {}, dtype="bfloat16")[1]
    with pytest.raises(ValueError, match="NumPy cannot hold bfloat16"):
        ours(picture(40, 50), return_tensors="np")
    assert ours(picture(40, 50)).pixel_values[0].dtype == torch.bfloat16


@pytest.mark.parametrize("image", [picture(40, 50).convert("L"), picture(40, 50).convert("P"), noise(40, 50, 4)])
def test_other_than_three_channels_need_conversion(image):
    with pytest.raises(ValueError, match="do_convert_rgb"):
        stock_and_ours("ViT", {})[1](image)


def test_an_array_with_no_axis_of_channels():
    with pytest.raises(ValueError, match="50"):
        stock_and_ours("CLIP", {})[1](noise(40, 50, 7))


@pytest.mark.parametrize(
    "statistics",
    [{"image_mean": [0.13], "image_std": [0.3]}, {"image_mean": 0.5, "image_std": 0.5}, {"do_normalize": False}],
)
def test_a_gray_model_keeps_one_channel(statistics, device):
    pair = stock_and_ours("ViT", statistics, device=device)
    digits = [picture(28, 28).convert("L"), noise(30, 20, 1)]
    assert pair[1](digits, return_tensors="pt").pixel_values.shape == (2, 1, 224, 224)
    assert_agree(pair, digits)
