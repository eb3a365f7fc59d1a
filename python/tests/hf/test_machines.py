"""The classes whose stock bits depend on torch's threads or on the machine."""

import math

import numpy as np
import pytest

import tilefeed
from hf.cases import assert_same, need_torchvision, noise, picture, stock_and_ours, torch, transformers_class
from tilefeed._hf import machine


@pytest.fixture(autouse=True)
def restore_threads():
    need_torchvision()
    threads = torch.get_num_threads()
    yield
    torch.set_num_threads(threads)


@pytest.mark.parametrize("family", ["DepthPro", "Molmo2", "RfDetr", "UVDoc", "ZoeDepth"])
def test_a_processor_follows_torchs_threads(family, device):
    sizes = {} if family == "Molmo2" else {"size": {"height": 150, "width": 130}}
    stock, ours = stock_and_ours(family, sizes, device=device)
    image, results = picture(397, 211), []
    for threads in (1, 2, 1):
        torch.set_num_threads(threads)
        results.append(stock(image, return_tensors="pt"))
        assert_same(ours(image, return_tensors="pt"), results[-1], f"{threads} threads: ")
    assert not torch.equal(results[0]["pixel_values"], results[1]["pixel_values"])


def test_a_recipe_must_say_which_threads():
    config = {"image_processor_type": "DepthProImageProcessor", "size": 150}
    with pytest.raises(ValueError, match=r"DepthProImageProcessor gives other bits.*set torch_threads"):
        tilefeed.Recipe(config)
    stock, image = transformers_class("DepthProImageProcessor")(size=150), picture(97, 211)
    for overrides, threads in [({"torch_threads": 1}, 1), ({"torch_threads": 64}, 2), ({"accept_difference": True}, 2)]:
        torch.set_num_threads(threads)
        actual = tilefeed.preprocess(image, tilefeed.Recipe(config, overrides=overrides), framework="torch")
        assert_same(actual.pixel_values, stock(image, return_tensors="pt").pixel_values)


@pytest.mark.parametrize(("family", "settings"), [("Kosmos2_5", {}), ("Pix2Struct", {}), ("Owlv2", {"size": 64})])
def test_what_has_no_fixed_bits_runs_only_if_that_is_accepted(family, settings):
    stock, image = transformers_class(f"{family}ImageProcessor")(**settings), picture(300, 211)
    with pytest.raises(ValueError, match=f"{family}ImageProcessor cannot be reproduced.*accept_difference"):
        tilefeed.ImageProcessor(stock, match="torchvision")(image)
    actual = tilefeed.ImageProcessor(stock, match="torchvision", accept_difference=True)(image, return_tensors="pt")
    # This is the one place where equal bits are not promised.
    torch.testing.assert_close(dict(actual), dict(stock(image, return_tensors="pt")))


def test_a_cpu_without_avx2_gets_its_own_stock_bits(monkeypatch):
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: "SVE256")
    stock, ours = stock_and_ours("DINOv3ViT", {})
    with pytest.warns(tilefeed.FallbackWarning, match="SVE256"):
        assert_same(ours(picture(40, 50)), stock(picture(40, 50)))
    assert_same(stock_and_ours("DINOv3ViT", {}, accept_difference=True)[1](picture(40, 50)), stock(picture(40, 50)))


def test_an_older_numpy_gets_its_own_stock_bits(monkeypatch):
    stock, ours = stock_and_ours("Pix2Struct", {"max_patches": 20})
    monkeypatch.setattr(np, "__version__", "2.2.6")
    with pytest.warns(tilefeed.FallbackWarning, match="NumPy before 2.3"):
        assert_same(ours(picture(40, 50)), stock(picture(40, 50)))


def test_another_exp_gets_its_own_stock_bits(monkeypatch):
    stock, ours = stock_and_ours("Owlv2", {"size": 32})
    monkeypatch.setattr(machine.math, "exp", lambda power, exp=math.exp: math.nextafter(exp(power), 2))
    monkeypatch.setattr(machine, "_has_usual_weights", machine._has_usual_weights.__wrapped__)
    with pytest.warns(tilefeed.FallbackWarning, match="blur of a 90x70 image"):
        assert_same(ours(picture(70, 90)), stock(picture(70, 90)))


@pytest.mark.parametrize("planar", [False, True])
def test_a_large_images_statistics_follow_its_memory(planar, device):
    stock, ours = stock_and_ours("Pix2Struct", {"max_patches": 64}, device=device)
    pixels = noise(701, 533) // 3 + np.uint8(150)
    image = pixels.transpose(2, 0, 1).copy() if planar else pixels
    assert_same(ours(image, return_tensors="pt"), stock(image, return_tensors="pt"))


def test_a_blank_page_has_a_floor_for_its_deviation(device):
    stock, ours = stock_and_ours("Kosmos2_5", {"max_patches": 30}, device=device)
    for level in (0, 255):
        page = np.full((411, 300, 3), level, np.uint8)
        assert_same(ours(page, return_tensors="pt"), stock(page, return_tensors="pt"))
