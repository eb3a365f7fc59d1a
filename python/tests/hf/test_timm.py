"""timm's models against timm's own evaluation transform, and the stand-in for `TimmWrapperImageProcessor`."""

import json
import os
import pickle
from pathlib import Path
from random import Random

import numpy as np
import pytest

import tilefeed
from hf.cases import Image, assert_same, picture, random_picture, torch, transformers

timm = pytest.importorskip("timm")

CASES = 5 * int(os.environ.get("TILEFEED_TEST_CASES", "30"))
SMALL = {"input_size": [3, 32, 40], "crop_pct": 0.9, "crop_mode": "squash"}


def random_config(rng):
    side = rng.randint(8, 70)
    drawn = {
        "input_size": [3, side, rng.choice([side, rng.randint(8, 70)])],
        "interpolation": rng.choice(["nearest", "bilinear", "bicubic", "box", "hamming", "lanczos"]),
        "crop_pct": rng.choice([0.875, 0.9, 0.95, 1.0, 1.15, rng.uniform(0.5, 1)]),
        "crop_mode": rng.choice(["center", "squash", "border"]),
        "mean": rng.choice([[0.5] * 3, [0, 0, 0], [0.3], [rng.random() for _ in range(3)]]),
        "std": [rng.uniform(0.1, 1) for _ in range(3)],
    }
    return {"tag": "any"} | {name: value for name, value in drawn.items() if rng.random() < 0.9}


def run(images, model, **options):
    return tilefeed.preprocess(images, model, framework="torch", **options).pixel_values


def test_random_configs():
    for seed in range(CASES):
        rng = Random(seed)
        config = random_config(rng)
        transform = timm.data.create_transform(**timm.data.resolve_data_config(pretrained_cfg=config))
        image = random_picture(rng) if seed % 8 else picture(rng.choice([1, 2, 300]), rng.choice([1, 3, 200]))
        for recipe in tilefeed.Recipe({"pretrained_cfg": config}), tilefeed.Recipe.from_transforms(transform):
            try:
                expected = transform(image)
            except ValueError:
                with pytest.raises(ValueError, match="it would be resized to"):
                    run(image, recipe)
            else:
                assert_same(run(image, recipe)[0], expected, f"seed {seed}, {config}")


@pytest.fixture
def folder(tmp_path):
    config = {"architecture": "resnet18", "num_classes": 10, "pretrained_cfg": SMALL}
    (tmp_path / "config.json").write_text(json.dumps(config))
    return tmp_path


def test_a_folder_its_file_and_its_settings_are_one_recipe(folder):
    recipe = tilefeed.Recipe(folder, overrides={"pretrained_cfg.crop_pct": 1})
    assert recipe.settings["pretrained_cfg"] == SMALL | {"crop_pct": 1}
    assert pickle.loads(pickle.dumps(recipe)) == recipe
    assert tilefeed.Recipe(folder / "config.json") == tilefeed.Recipe(folder) != recipe


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"pretrained_cfg": {"input_size": [1, 28, 28]}}, r"input_size is \[1,28,28\]"),
        ({"pretrained_cfg": {"interpolation": "random"}}, 'interpolation is "random"'),
        ({"pretrained_cfg": {"crop_pct": -1}}, "crop_pct is -1"),
        ({"pretrained_cfg": {"fixed_input_size": True}, "model_args": {"img_size": 384}}, "img_size is 384"),
        ({"pretrained_cfg": SMALL, "model_args": {"in_chans": 1}}, "in_chans is 1"),
        ({"pretrained_cfg": 3}, "pretrained_cfg is 3"),
    ],
)
def test_what_is_refused_is_named(config, message):
    with pytest.raises(ValueError, match=message):
        tilefeed.Recipe(config)


def test_the_stand_in_has_the_stock_outputs(folder, device):
    stock = transformers.AutoImageProcessor.from_pretrained(folder)
    ours = tilefeed.ImageProcessor.from_pretrained(folder, device=device)
    assert isinstance(ours, transformers.TimmWrapperImageProcessor)
    assert ours.to_dict() == stock.to_dict()
    image, array = picture(50, 70), np.array(picture(61, 33))
    planar = torch.from_numpy(array).permute(2, 0, 1)
    for images in image, [image, array], [[image], [image]], [planar], array / 255, planar / 255:
        actual = ours(images)
        assert actual.pixel_values.device.type == device
        assert_same(actual, stock(images))
    with pytest.raises(ValueError, match="must be 'pt'"):
        ours(image, return_tensors="np")
    with pytest.raises((RuntimeError, ValueError)):
        ours(image.convert("RGBA"))


def test_every_name_for_the_model_gives_a_stand_in(folder):
    stock, image = transformers.TimmWrapperImageProcessor(SMALL), picture(50, 70)
    expected = stock(image)
    for model in stock, {"pretrained_cfg": SMALL}, tilefeed.Recipe(folder), tilefeed.ImageProcessor(folder):
        ours = pickle.loads(pickle.dumps(tilefeed.ImageProcessor(model)))
        assert_same(ours(image), expected)
        assert_same(run(image, model), expected.pixel_values)
    half = tilefeed.ImageProcessor(stock, dtype="bfloat16")
    assert_same(half(image).pixel_values, expected.pixel_values.bfloat16())
    with pytest.raises(TypeError, match="size would be ignored"):
        tilefeed.ImageProcessor.from_pretrained(folder, size=64)


def test_the_stand_in_follows_a_changed_pipeline():
    stock, image = transformers.TimmWrapperImageProcessor(SMALL), picture(50, 70)
    ours = tilefeed.ImageProcessor(stock)
    ours(image)
    stock.val_transforms = ours.val_transforms = timm.data.create_transform(24, normalize=False)
    assert_same(ours(image), stock(image))


@pytest.mark.checkpoint
@torch.inference_mode()
def test_resnet_gives_the_same_logits(device):
    model_id = "timm/resnet18.a1_in1k"
    model = timm.create_model(f"hf-hub:{model_id}", pretrained=True).eval().to(device)
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    with Image.open(Path(__file__).parents[3] / "samples" / "page.png") as page:
        images = [page.convert("RGB"), picture(480, 640)]
    expected = model(torch.stack(list(map(transform, images))).to(device)).cpu()
    assert not torch.equal(expected[0], expected[1])
    assert_same(model(run(images, model_id, device=device)), expected)
    assert_same(model(tilefeed.ImageProcessor.from_pretrained(model_id, device=device)(images).pixel_values), expected)
