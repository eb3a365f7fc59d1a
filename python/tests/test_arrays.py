import numpy as np
import pytest
from PIL import Image

import tilefeed
from oracle import (
    STRETCH,
    UNRESIZED,
    VIEWS,
    assert_same_bits,
    needs_numpy_2_1,
    noise,
    on_white,
    random_views,
    stretched,
)


def run(images, **options):
    return tilefeed.preprocess(images, STRETCH, **options).pixel_values


class Foreign:
    """A tensor of a library that tilefeed does not know."""

    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **arguments):
        return self.array.__dlpack__(**arguments)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


FOREIGN_OF_NEW_NUMPY = pytest.param(Foreign, marks=needs_numpy_2_1)


class OldForeign(Foreign):
    def __dlpack__(self, stream=None):
        return self.array.__dlpack__()


@pytest.mark.parametrize("name", VIEWS)
@pytest.mark.parametrize("wrap", [np.asarray, Foreign, OldForeign])
def test_any_strides_with_channels_first_or_last(name, wrap):
    view = VIEWS[name](noise(61, 83, 4))
    expected = stretched([view])
    assert_same_bits(run(wrap(view)), expected)
    if view.ndim == 3:
        assert_same_bits(run(wrap(view.transpose(2, 0, 1))), expected)


def test_random_strides():
    for _, view in random_views(600):
        assert_same_bits(run(view, channels="last"), stretched([view]))


@pytest.mark.parametrize("wrap", [np.asarray, FOREIGN_OF_NEW_NUMPY])
def test_a_read_only_array(wrap):
    array = noise(20, 30, 3)
    array.flags.writeable = False
    assert_same_bits(run(wrap(array)), stretched([array]))


def test_one_channel_is_gray():
    gray = noise(20, 30)
    assert_same_bits(run([gray[None], gray[..., None]]), stretched([gray, gray]))


def test_four_dimensions_are_a_batch():
    batch, other = noise(5, 20, 30, 3), noise(9, 11)
    assert_same_bits(run(batch[::-2]), stretched(batch[::-2]))
    assert_same_bits(run([other, batch.transpose(0, 3, 1, 2)]), stretched([other, *batch]))


@pytest.mark.parametrize("shape", [(3, 50, 3), (1, 50, 3), (3, 50, 1), (4, 50, 3), (3, 1, 4), (2, 3, 50, 3)])
def test_a_shape_that_reads_both_ways_needs_channels(shape):
    array = noise(*shape)
    for function in (tilefeed.plan, tilefeed.preprocess):
        with pytest.raises(ValueError, match=r"image 1: .* ambiguous; pass channels="):
            function([noise(9, 9), array], STRETCH)
    batch = array.reshape(-1, *shape[-3:])
    for channels, images in {"last": batch, "first": batch.transpose(0, 2, 3, 1)}.items():
        expected = stretched(images)
        assert_same_bits(run(array, channels=channels), expected)


@pytest.mark.parametrize("dtype", ["float32", "float64", "float16", "int8", "uint16", "int64", "bool"])
@pytest.mark.parametrize("wrap", [np.asarray, FOREIGN_OF_NEW_NUMPY])
def test_only_bytes_are_pixels(dtype, wrap):
    with pytest.raises(TypeError, match=f"image 0: its dtype is {dtype}, but pixels must be uint8"):
        run(wrap(np.ones((8, 8, 3), dtype)))


@pytest.mark.parametrize(
    ("array", "options", "error", "message"),
    [
        (noise(8, 8, 2), {}, ValueError, "does not have 1, 3 or 4 channels first or last"),
        (noise(8, 8, 3), {"channels": "first"}, ValueError, "does not have 1, 3 or 4 channels first"),
        (noise(8, 8, 3), {"channels": "hwc"}, ValueError, "channels is 'hwc'"),
        (noise(64), {}, ValueError, "2 or 3 dimensions"),
        (noise(1, 1, 8, 8, 3), {}, ValueError, "2 or 3 dimensions"),
        (noise(0, 8, 3), {}, ValueError, "it is 8x0"),
        (noise(0, 8, 8, 3), {}, ValueError, "empty|no image"),
        (np.broadcast_to(np.uint8(0), (1, 2**32 + 5)), {}, ValueError, "it is 4294967301x1"),
        (np.empty((8, 8), object), {}, TypeError, "its dtype is object"),
        (None, {}, TypeError, "image 0: it is a NoneType"),
        ((8, 8), {}, TypeError, "image 0: it is a tuple"),
        ([], {}, ValueError, "empty|no image"),
        ([[noise(8, 8)], noise(8, 8)], {}, TypeError, "both lists and images"),
    ],
)
def test_what_is_no_image_is_refused(array, options, error, message):
    with pytest.raises(error, match=message):
        run(array, **options)


def test_every_sample_and_opacity_blends_as_pillow_does():
    sample, opacity = np.indices((256, 256), np.uint8)
    rgba = np.stack([sample, 255 - sample, sample, opacity], axis=-1)
    result = tilefeed.preprocess([rgba, Image.fromarray(rgba)], UNRESIZED, dtype="uint8").pixel_values
    assert_same_bits(result.transpose(0, 2, 3, 1), np.stack([on_white(Image.fromarray(rgba))] * 2))


@pytest.mark.parametrize("corner", [(0, 0), (-1, -1)])
def test_one_clear_pixel_is_noticed(corner):
    rgba = noise(20, 30, 4) | np.uint8([0, 0, 0, 255])
    assert_same_bits(run(rgba), stretched([rgba[..., :3]]))
    rgba[corner] = 0
    assert_same_bits(run(rgba), stretched([rgba]))
