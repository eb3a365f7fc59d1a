"""What the classes with one view take besides images, the settings that they refuse, and their models' own files."""

import copy
import json
import sys
import types
from pathlib import Path
from random import seed

import numpy as np
import pytest

import tilefeed
from hf.cases import assert_same, noise, picture, stock_and_ours, torch, transformers

IMAGES = [picture(50, 70), picture(50, 70, seed=1)]
MAPS = [noise(50, 70, seed=n)[:, :, 0] % 5 for n in range(2)]
SMALL = {"size": {"height": 32, "width": 48}, "crop_size": 24}


def assert_same_call(family, settings, *further, **arguments):
    def call(processor, tensors):
        seed(0)  # Flava's masks are random.
        # Labels are reduced in place.
        return processor(IMAGES, *copy.deepcopy(further), return_tensors=tensors, **copy.deepcopy(arguments))

    stock, ours = stock_and_ours(family, settings)
    for tensors in ("pt", None):
        expected = call(stock, tensors)
        assert_same(call(ours, tensors), expected)
    return expected


@pytest.mark.parametrize("family", ["Beit", "CHMv2", "DPT", "MobileNetV2", "MobileViT", "Sapiens2", "Segformer"])
def test_label_maps(family):
    settings = SMALL | {"do_reduce_labels": True}
    assert "labels" in assert_same_call(family, settings, MAPS)
    assert "labels" in assert_same_call(family, settings, segmentation_maps=MAPS)


def test_prompts():
    assert "prompt_masks" in assert_same_call("SegGpt", SMALL, IMAGES[::-1], MAPS, num_labels=5)
    assert "prompt_depth" in assert_same_call("PromptDepthAnything", SMALL, prompt_depth=MAPS)
    stock, ours = stock_and_ours("SegGpt", SMALL)
    assert_same(ours(None, prompt_images=IMAGES), stock(None, prompt_images=IMAGES))


def test_flavas_masks_and_codebook():
    assert len(assert_same_call("Flava", SMALL, return_image_mask=True, return_codebook_pixels=True)) == 3


@pytest.mark.parametrize("family", ["LayoutLMv2", "LayoutLMv3"])
def test_ocr_sees_the_whole_image(family, monkeypatch):
    def image_to_data(image, **_):
        return {"text": [str(image.getpixel((69, 49)))], "left": [7], "top": [5], "width": [14], "height": [20]}

    module = sys.modules[type(stock_and_ours(family, {})[0]).__module__]
    monkeypatch.setattr(module, "pytesseract", types.SimpleNamespace(image_to_data=image_to_data), raising=False)
    monkeypatch.setattr(module, "requires_backends", lambda *_: None)
    assert assert_same_call(family, SMALL)["boxes"] == [[[100, 100, 300, 500]]] * 2


@pytest.mark.parametrize(
    ("family", "settings", "further", "arguments", "cause"),
    [
        ("Idefics", {}, [], {"transform": np.array}, "transform changes the pixels"),
        ("Perceiver", {"size": 4, "do_resize": False}, [], {}, "its crop would be 0x0"),
        ("ConvNext", {"size": 224, "crop_pct": 0.0}, [], {}, "crop_pct is 0"),
        ("PPLCNet", {"resize_short": None}, [], {"resize_short": 40}, "resize_short is 40 in the call"),
    ],
)
def test_refusals(family, settings, further, arguments, cause):
    with pytest.raises(ValueError, match=cause):
        stock_and_ours(family, settings)[1](IMAGES[0], *further, **arguments)


@pytest.mark.parametrize("family", ["PromptDepthAnything", "SegGpt"])
def test_a_class_that_never_converts_refuses_gray(family):
    with pytest.raises(ValueError, match="convert the image"):
        stock_and_ours(family, {"do_convert_rgb": True})[1](IMAGES[0].convert("L"))


def test_a_step_that_the_class_lacks_cannot_be_switched_on():
    with pytest.raises(ValueError, match="do_normalize is true; this class has no such step"):
        tilefeed.Recipe({"image_processor_type": "MobileViTImageProcessor"}, overrides={"do_normalize": True})


@pytest.mark.parametrize(
    ("family", "settings"),
    [
        ("DPT", {"do_pad": True}),
        ("Idefics", {"image_size": 30, "size": 20}),
        ("OwlViT", SMALL | {"rescale": False, "do_rescale": True}),
        ("PoolFormer", SMALL | {"crop_pct": None}),
        ("PPLCNet", SMALL | {"resize_short": None}),
        ("PPLCNet", {"resize_short": 33, "size_divisor": None, "do_center_crop": False}),
    ],
)
def test_a_recipe_reads_null_and_older_keys_as_the_stock_class_does(family, settings):
    stock, ours = stock_and_ours(family, settings)
    expected = stock(IMAGES, return_tensors="pt")
    assert_same(ours(IMAGES, return_tensors="pt"), expected)
    recipe = tilefeed.Recipe(settings | {"image_processor_type": f"{family}ImageProcessor"})
    assert_same(tilefeed.ImageProcessor(recipe)(IMAGES, return_tensors="pt"), expected)
    pixels = expected if torch.is_tensor(expected) else expected.pixel_values
    assert_same(tilefeed.preprocess(IMAGES, recipe, framework="torch").pixel_values, pixels)


def test_blue_comes_first_in_the_chw_layout_too():
    stock, ours = stock_and_ours("MobileViT", SMALL)
    batch = tilefeed.preprocess(IMAGES, ours.recipe, layout="chw", framework="numpy")
    assert_same(batch.pixel_values, stock(IMAGES, return_tensors="np").pixel_values)


@pytest.mark.parametrize("resample", range(6))
def test_perceiver_resizes_an_empty_crop_to_black(resample, device):
    for size in ([20, 20], [20, 40], [40, 20]):
        stock, ours = stock_and_ours("Perceiver", {"size": size, "crop_size": 30, "resample": resample}, device=device)
        assert_same(ours(picture(1, 9), return_tensors="pt"), stock(picture(1, 9), return_tensors="pt"))


def test_a_padded_batch_of_clips_has_a_dimension_for_frames():
    stock, ours = stock_and_ours("VideoMAE", SMALL)
    clips = [IMAGES, IMAGES[::-1], IMAGES]
    expected = stock(clips, return_tensors="np").pixel_values
    assert_same(tilefeed.preprocess(clips, ours.recipe, padded=True, framework="numpy").pixel_values, expected)
    with pytest.raises(ValueError, match="the clips have from 1 to 2 frames"):
        tilefeed.preprocess([IMAGES, IMAGES[:1]], ours.recipe, padded=True)


@pytest.mark.parametrize(
    ("model", "processor", "tokens"),
    [
        ({"model_type": "florence2", "vision_config": {"patch_size": [7, 3, 3, 3]}}, {}, 577),
        ({"model_type": "gemma3n"}, {}, 256),
        ({"model_type": "chameleon"}, {"image_seq_length": 9}, 9),
        ({"model_type": "instructblip", "vision_config": {"patch_size": 16}}, {"num_query_tokens": 32}, 32),
        ({"model_type": "blip-2", "vision_config": {"patch_size": 16}}, {}, 0),
        ({"model_type": "blip", "vision_config": {"patch_size": 16}}, {}, 576),
    ],
)
def test_tokens_from_a_models_folder(model, processor, tokens, tmp_path):
    files = {"config": model, "processor_config": processor, "preprocessor_config": {"image_seq_length": 577}}
    for name, content in files.items():
        (tmp_path / f"{name}.json").write_text(json.dumps(content))
    assert tilefeed.plan((100, 80), tilefeed.Recipe(tmp_path)).images[0].tokens == tokens


@pytest.mark.checkpoint
@torch.inference_mode()
def test_resnet_gives_the_same_logits(device):
    model_id = "microsoft/resnet-50"
    model = transformers.AutoModelForImageClassification.from_pretrained(model_id).to(device)
    images = [picture(877, 620), picture(480, 640)]
    inputs = transformers.AutoImageProcessor.from_pretrained(model_id, backend="pil")(images, return_tensors="pt")
    folder = Path(transformers.utils.cached_file(model_id, "preprocessor_config.json")).parent
    for name in (folder, "resnet"):
        batch = tilefeed.preprocess(images, tilefeed.Recipe(name), framework="torch")
        assert_same(batch.pixel_values, inputs.pixel_values)
    expected = model(**inputs.to(device)).logits.cpu()
    assert not torch.equal(expected[0], expected[1])
    ours = tilefeed.ImageProcessor.from_pretrained(model_id, device=device)
    assert_same(model(**ours(images, return_tensors="pt")).logits, expected)
