import io
import tracemalloc

import numpy as np
import pytest
from PIL import Image

import tilefeed
from oracle import FILES, STRETCH, assert_same_bits, noise, stretched


def assert_read_right(image):
    assert_same_bits(tilefeed.preprocess(image, STRETCH).pixel_values, stretched([image]))


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "RGBX", "L", "LA", "1", "P", "PA", "CMYK", "YCbCr", "HSV", "I", "F"])
def test_every_mode(mode):
    colour = Image.fromarray(noise(37, 53, 4))
    assert_read_right(colour.convert(mode) if mode.endswith("A") else colour.convert("RGB").convert(mode))


@pytest.mark.parametrize(("mode", "clear"), [("P", 0), ("L", 0), ("RGB", (0, 0, 0))])
def test_a_transparent_colour_becomes_white(mode, clear):
    image = Image.fromarray(noise(37, 53) // 128 * 200).convert(mode)
    image.info["transparency"] = clear
    assert_read_right(image)


@pytest.mark.parametrize("size", [(3, 50), (50, 3), (1, 1), (4, 4)])
def test_no_size_is_ambiguous(size):
    image = Image.fromarray(noise(*size, 3))
    assert_same_bits(tilefeed.preprocess(image, STRETCH, channels="first").pixel_values, stretched([image]))


@pytest.mark.parametrize(("mode", "channels"), [("L", 1), ("RGBA", 4), ("RGBX", 4)])
@pytest.mark.parametrize("row_step", [1, -1])
def test_a_view_of_foreign_memory(mode, channels, row_step):
    image = Image.frombuffer(mode, (50, 37), noise(37, 53, channels), "raw", mode, 53 * channels, row_step)
    assert image.readonly
    assert_read_right(image)


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "L"])
@pytest.mark.parametrize(("setting", "value"), [("block_size", 4096), ("alignment", 64)])
def test_storage_in_blocks_or_with_padded_rows(mode, setting, value):
    usual = getattr(Image.core, f"get_{setting}")()
    getattr(Image.core, f"set_{setting}")(value)
    try:
        assert_read_right(Image.fromarray(noise(137, 53, 4)).convert(mode).copy())
    finally:
        getattr(Image.core, f"set_{setting}")(usual)


@pytest.mark.skipif(not hasattr(Image.Image, "__arrow_c_array__"), reason="this Pillow has no Arrow export")
def test_a_page_is_not_copied():
    image = Image.new("RGB", (1240, 1754), "teal")
    tracemalloc.start()
    try:
        tilefeed.preprocess(image, STRETCH)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < image.width * image.height // 4
    image.putpixel((0, 0), (1, 2, 3))  # It is still the caller's to change.
    assert_read_right(image)


def test_an_opened_image_is_loaded_and_not_turned():
    with Image.open(FILES / "exif-6.png") as image:
        assert tilefeed.plan(image, STRETCH).images[0].source == image.size
        assert_read_right(image)


@pytest.mark.parametrize("samples", [noise(9, 9) / np.float32(255), noise(9, 9) * np.uint16(257)])
def test_samples_that_are_not_bytes_give_a_warning(samples):
    with pytest.warns(tilefeed.DecodeWarning, match="image 0: its mode is .* not scaled"):
        assert_read_right(Image.fromarray(samples))


def test_a_truncated_image_is_named():
    image = Image.open(io.BytesIO((FILES / "rgb.png").read_bytes()[:-200]))
    with pytest.raises(OSError, match=r"image 1: .*truncated"):
        tilefeed.preprocess([noise(9, 9), image])


def test_an_empty_image_is_refused():
    with pytest.raises(ValueError, match="image 0: it is 0x5"):
        tilefeed.preprocess(Image.new("RGB", (0, 5)))
