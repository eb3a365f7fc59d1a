"""Every family against the installed transformers, over seeded random settings, sizes and forms of input."""

import contextlib
import copy
import os
from random import Random

import numpy as np
import pytest

import tilefeed
from hf.cases import (
    GEOMETRY,
    assert_same,
    need_torchvision,
    picture,
    random_image,
    random_picture,
    random_settings,
    stock_and_ours,
    torch,
    transformers,
    transformers_class,
)
from tilefeed._errors import Lacking
from tilefeed._hf.classes import behaviour_of
from tilefeed._stock import spec_of

CASES = int(os.environ.get("TILEFEED_TEST_CASES", "20"))
# What transformers, Pillow, NumPy and torch raise for a size or a batch that they cannot handle.
STOCK_ERRORS = (ValueError, RuntimeError, ZeroDivisionError, TypeError, LookupError, AttributeError, NameError)

# test_machines.py has the settings that these leave out.
REPRODUCIBLE_WITH_TORCHVISION = {
    "Owlv2": {"size": {"height": 160, "width": 50}, "do_rescale": True},
    "Pix2Struct": {"do_normalize": False},
    "ZoeDepth": {"do_rescale": True},
}

pytestmark = [
    pytest.mark.parametrize("family", GEOMETRY),
    pytest.mark.filterwarnings("ignore:Passing `min_pixels`:FutureWarning"),
]


def random_batch(rng, family):
    """Emu3 takes no tensor, and no arrays whose axes differ, where tilefeed takes both."""
    make_image = random_picture if family == "Emu3" else random_image
    flat = [make_image(rng) for _ in range(rng.randint(1, 3))]
    return rng.choice([flat[0], flat, flat, [flat], [[image] for image in flat], [[], flat], [flat[:1], [], flat]])


def by_name(outputs):
    """Idefics returns its pixels bare."""
    return {"pixel_values": outputs} if torch.is_tensor(outputs) else outputs


def is_mended_since(stock, error):
    """The oldest supported transformers fails for Idefics2 if the first prompt has no image."""
    is_oldest = transformers.__version__.startswith("5.17.")
    return is_oldest and type(stock).__name__.startswith("Idefics2") and isinstance(error, IndexError)


def compare(stock, ours, images, where, **arguments):
    """Says whether tilefeed itself made an output. What the stock processor refuses, ours must refuse too."""
    try:
        # The copy has no negative strides, which torchvision's classes refuse and tilefeed takes.
        expected = stock(copy.deepcopy(images), **copy.deepcopy(arguments))
    except STOCK_ERRORS as error:
        if not is_mended_since(stock, error):
            with pytest.raises((ValueError, type(error))):
                ours(images, **arguments)
        return False
    try:
        assert_same(ours(images, **arguments), expected, where)
    except (tilefeed.FallbackWarning, Lacking):  # The stock class gets these images, and so needs the same copy.
        with pytest.warns(tilefeed.FallbackWarning):
            assert_same(ours(copy.deepcopy(images), **arguments), expected, where)
        return False
    return True


def test_settings_of_the_model(family):
    compared = 0
    for seed in range(CASES):
        rng = Random(f"{family} {seed}")
        settings = random_settings(family, rng)
        stock, ours = stock_and_ours(family, settings)
        tensors = rng.choice(["pt", "np", None])
        images = random_batch(rng, family)
        compared += compare(stock, ours, images, f"seed {seed}, {settings}: ", return_tensors=tensors)
    assert compared > CASES // 3


def test_settings_of_one_call(family):
    rng = Random(family)
    stock, ours = stock_and_ours(family, random_settings(family, rng))
    compared = 0
    for _ in range(CASES // 2):
        settings = random_settings(family, rng)
        compared += compare(stock, ours, random_batch(rng, family), f"{settings}: ", **settings)
    compare(stock, ours, random_picture(rng), "after the overrides: ", return_tensors="pt")
    assert compared > CASES // 6


def test_tiny_and_thin_images(family):
    rng = Random(f"{family} thin")
    compared = 0
    for size in [(1, 1), (2, 3), (1, 7), (9, 1), (2, 90), (130, 3), (1, 260), (420, 2), (5, 5), (30, 300)]:
        settings = random_settings(family, rng)
        compared += compare(*stock_and_ours(family, settings), picture(*size), f"{size}, {settings}: ")
    assert compared > 0


@pytest.mark.parametrize("seed", range(CASES // 10))
def test_gray_without_conversion_is_equal_or_refused(family, seed):
    rng = Random(f"{family} gray {seed}")
    settings = random_settings(family, rng) | {"do_convert_rgb": False, "image_mean": [0.3], "image_std": [0.2]}
    image = random_picture(rng).convert("L")
    try:
        stock, ours = stock_and_ours(family, settings)
        expected, actual = stock(image), ours(image)
    except (*STOCK_ERRORS, tilefeed.FallbackWarning):
        return  # test_inputs.py has the cases that must not be refused.
    assert_same(actual, expected, f"{settings}: ")


def test_defaults_of_the_class_on_a_page(family):
    settings = dict.fromkeys(behaviour_of(family).left_to_stock, False)
    stock, ours = stock_and_ours(family, settings)
    page = picture(877, 620)
    assert compare(stock, ours, page, "", return_tensors="pt")
    # This recipe has only the defaults in the class's spec, where `ours` has those of transformers.
    settings |= {"do_crop_margin": False} if hasattr(stock, "do_crop_margin") else {}
    recipe = tilefeed.Recipe(
        settings | {"image_processor_type": f"{family}ImageProcessor", "torch_threads": torch.get_num_threads()}
    )
    assert_same(*(tilefeed.preprocess(page, each, padded=True).tensors for each in (recipe, ours.recipe)))


def comparable(family, rng, **forced):
    """Random settings and an image, which the stock processor takes."""
    for _ in range(20):
        settings, image = random_settings(family, rng) | forced, random_picture(rng)
        with contextlib.suppress(*STOCK_ERRORS):
            return settings, image, stock_and_ours(family, settings)[0](image, return_tensors="pt")
    pytest.fail("the stock processor refuses all the random settings")


@pytest.mark.parametrize("dtype", ["bfloat16", torch.float16])
def test_half_precision_is_the_rounded_float32(family, dtype):
    settings, image, expected = comparable(family, Random(family), do_rescale=True, do_normalize=True)
    ours = stock_and_ours(family, settings, dtype=dtype)[1]
    actual = ours(image, return_tensors="pt")
    for name in tilefeed.plan(image, ours.recipe).tensors:
        stacked = (torch.stack(list(by_name(outputs)[name])) for outputs in (actual, expected))  # UVDoc has a list.
        assert_same(next(stacked), next(stacked).to(torch.bfloat16 if dtype == "bfloat16" else dtype), name)


@pytest.mark.torch_cuda
def test_on_a_gpu(family):
    rng = Random(f"{family} gpu")
    compared = 0
    for _ in range(max(CASES // 10, 3)):
        settings, image, _ = comparable(family, rng)
        stock, ours = stock_and_ours(family, settings, device="cuda")
        if compare(stock, ours, image, f"{settings}: ", return_tensors="pt"):
            actual = ours(image, return_tensors="pt")
            assert all(by_name(actual)[name][0].is_cuda for name in tilefeed.plan(image, ours.recipe).tensors)
            compared += 1
        images = random_batch(rng, family)
        compare(stock, ours, images, f"{settings}: ", return_tensors=rng.choice(["pt", None]))
    assert compared > 0


def as_floats(image, rng, family):
    pixels = np.asarray(image) + rng.random() * np.float32(0.99)
    pixels = (pixels / 256).astype(np.float32)
    if family == "Emu3":
        return pixels
    return rng.choice(
        [pixels, pixels.transpose(2, 0, 1).copy(), torch.from_numpy(pixels).permute(2, 0, 1), pixels[:, ::2]]
    )


@pytest.mark.parametrize("match", ["pillow", "torchvision"])
def test_images_of_floats(family, match):
    spec = spec_of(family)
    if spec.only_torchvision if match == "pillow" else spec.is_legacy or family == "Kosmos2_5":
        return
    need_torchvision()
    compared = 0
    takes_floats = spec.takes_floats_with_pillow if match == "pillow" else spec.takes_floats_with_torchvision
    for seed in range(max(CASES // 3, 40)):
        if seed >= CASES // 3 and (compared or not takes_floats):  # Some classes take floats with few settings.
            break
        rng = Random(f"{family} floats {seed}")
        settings = random_settings(family, rng) | {"do_rescale": False}
        images = [as_floats(random_picture(rng), rng, family) for _ in range(rng.randint(1, 2))]
        if match == "pillow":
            stock, ours = stock_and_ours(family, settings)
            compared += compare(stock, ours, images, f"{settings}: ", return_tensors="pt")
            with contextlib.suppress(ValueError):  # A class may skip the resize of an image that has the right size.
                width, height = tilefeed.plan(images[0], ours.recipe).images[0].resized
                images = [as_floats(picture(min(height, 200), min(width, 200)), rng, family)]
            compared += compare(stock, ours, images, f"{settings}: ", return_tensors="pt")
            continue
        settings |= {"resample": rng.choice([0, 1, 2, 2, 3, 3])} | REPRODUCIBLE_WITH_TORCHVISION.get(family, {})
        settings["do_rescale"] = rng.random() < 0.3
        stock = transformers_class(f"{family}ImageProcessor")(**copy.deepcopy(settings))
        ours = tilefeed.ImageProcessor(stock, match="torchvision")
        with contextlib.suppress(tilefeed.FallbackWarning):
            compared += compare_pixels(stock, ours, images[0], f"{settings}: ")
    assert (compared > 0) == takes_floats


def compare_pixels(stock, ours, image, where):
    """For torchvision's classes, whose containers are not those of the stand-in."""
    try:
        expected = stock(image, return_tensors="pt")
    except STOCK_ERRORS:
        return False
    actual = ours(image, return_tensors="pt")
    for name in {*ours.recipe._handle.tensor_names()} & {*by_name(actual), *by_name(expected)}:
        assert_same(by_name(actual)[name], by_name(expected)[name], where + name)
    return True


def test_matching_torchvision(family):
    need_torchvision()
    if spec_of(family).is_legacy:
        with pytest.raises(ValueError, match="only for Pillow"):
            tilefeed.ImageProcessor(stock_and_ours(family, {})[0], match="torchvision")(picture(9, 9))
        return
    if family == "Kosmos2_5":  # It always takes a mean, which has no fixed bits.
        return
    compared = 0
    for seed in range(CASES // 3):
        rng = Random(f"{family} {seed}")
        settings = random_settings(family, rng) | {"resample": rng.randrange(4), "do_normalize": True}
        settings |= REPRODUCIBLE_WITH_TORCHVISION.get(family, {})
        stock = transformers_class(f"{family}ImageProcessor")(**copy.deepcopy(settings))
        ours = tilefeed.ImageProcessor(stock, match="torchvision")
        compared += compare_pixels(stock, ours, random_picture(rng), f"{settings}: ")
        if seed == 0:  # vLLM asks for the bytes, and normalises on the device.
            stock.do_rescale = stock.do_normalize = ours.do_rescale = ours.do_normalize = False
            with contextlib.suppress(tilefeed.FallbackWarning):
                compare_pixels(stock, ours, picture(40, 50), f"{settings}, as bytes: ")
    assert compared > 0
