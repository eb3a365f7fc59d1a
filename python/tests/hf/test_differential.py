"""Every family against the installed transformers, over seeded random settings, sizes and forms of input."""

import copy
import os
from random import Random

import pytest

import tilefeed
from hf.cases import (
    GEOMETRY,
    assert_same,
    picture,
    random_image,
    random_picture,
    random_settings,
    stock_and_ours,
    torch,
    transformers_class,
)

CASES = int(os.environ.get("TILEFEED_TEST_CASES", "40"))

pytestmark = [
    pytest.mark.parametrize("family", GEOMETRY),
    pytest.mark.filterwarnings("ignore:Passing `min_pixels`:FutureWarning"),
]


def random_batch(rng, make_image):
    flat = [make_image(rng) for _ in range(rng.randint(1, 3))]
    return rng.choice([flat[0], flat, flat, [flat], [[image] for image in flat], [[], flat], [flat[:1], [], flat]])


def compare(stock, ours, images, where, **arguments):
    """Says whether there was an output. Where the stock processor cannot stack a batch, ours must refuse it too."""
    try:
        expected = stock(images, **copy.deepcopy(arguments))
    except ValueError:
        with pytest.raises(ValueError):
            ours(images, **arguments)
        return False
    assert_same(ours(images, **arguments), expected, where)
    return True


def test_settings_of_the_model(family, device):
    compared = 0
    for seed in range(CASES):
        rng = Random(f"{family} {seed}")
        settings = random_settings(family, rng)
        stock, ours = stock_and_ours(family, settings, device=device)
        tensors = rng.choice(["pt", "np", None] if device == "cpu" else ["pt", None])
        images = random_batch(rng, random_image)
        compared += compare(stock, ours, images, f"seed {seed}, {settings}: ", return_tensors=tensors)
    assert compared > CASES // 2


def test_settings_of_one_call(family, device):
    rng = Random(family)
    stock, ours = stock_and_ours(family, random_settings(family, rng), device=device)
    compared = 0
    for _ in range(CASES // 2):
        settings = random_settings(family, rng)
        compared += compare(stock, ours, random_batch(rng, random_image), f"{settings}: ", **settings)
    assert compared > CASES // 4
    assert compare(stock, ours, random_picture(rng), "after the overrides: ", return_tensors="pt")


def test_defaults_of_the_class_on_a_page(family, device):
    # The default pinpoints of this class are not whole tiles of its default size.
    settings = {"size": {"shortest_edge": 336}, "crop_size": 336} if family == "LlavaNext" else {}
    assert compare(*stock_and_ours(family, settings, device=device), picture(877, 620), "", return_tensors="pt")


@pytest.mark.parametrize("dtype", ["bfloat16", torch.float16])
def test_half_precision_is_the_rounded_float32(family, device, dtype):
    rng = Random(family)
    settings = random_settings(family, rng) | {"do_rescale": True, "do_normalize": True}
    stock, ours = stock_and_ours(family, settings, device=device, dtype=dtype)
    image = random_picture(rng)
    expected = stock(image, return_tensors="pt").to(torch.bfloat16 if dtype == "bfloat16" else dtype)
    actual = ours(image, return_tensors="pt")
    assert actual.pixel_values.device.type == device
    assert_same(actual, expected)


def test_matching_torchvision(family, device):
    pytest.importorskip("torchvision", minversion="0.27")
    if not torch.backends.cpu.get_cpu_capability().startswith("AVX"):
        pytest.skip("torchvision has other bits without AVX2")
    for seed in range(CASES // 8):
        rng = Random(f"{family} {seed}")
        settings = random_settings(family, rng) | {"resample": rng.randrange(4), "do_normalize": True}
        stock = transformers_class(f"{family}ImageProcessor")(**settings)
        ours = tilefeed.ImageProcessor(stock, match="torchvision", device=device)
        image = random_picture(rng)
        actual, expected = (each(image, return_tensors="pt") for each in (ours, stock))
        for name in tilefeed.plan(image, ours.recipe).tensors:
            assert_same(actual[name], expected[name], f"{settings}: {name}")
