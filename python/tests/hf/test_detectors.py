"""What detectors and segmenters have beyond pixels: labels, older configs, masks and the steps after the model."""

import copy
import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import tilefeed
from hf.cases import Image, assert_same, picture, reference_class, stock_and_ours, torch, transformers

PAGE = Path(__file__).parents[3] / "samples" / "page.png"
DETECTORS = ["ConditionalDetr", "DeformableDetr", "Detr", "GroundingDino", "RTDetr", "Yolos"]
SMALL = {"size": {"shortest_edge": 48, "longest_edge": 80}}
SIZES = [(50, 70), (90, 40)]
IMAGES = [picture(*size) for size in SIZES]
LABEL_MAPS = [np.random.default_rng(0).integers(0, 3, size, np.uint8) for size in SIZES]


@pytest.fixture
def one_former(tmp_path):
    """The constructor asks the hub for the classes, unless `repo_path` is a folder that has their file."""
    classes = {str(number): {"name": f"class {number}", "isthing": number % 2} for number in range(3)}
    (tmp_path / "classes.json").write_text(json.dumps(classes))
    settings = {"repo_path": str(tmp_path), "class_info_file": "classes.json", "num_text": 5, "ignore_index": 255}
    return stock_and_ours("OneFormer", SMALL | settings)


@pytest.mark.parametrize("family", DETECTORS)
def test_annotations(family, device):
    stock, ours = stock_and_ours(family, SMALL | {"do_pad": True}, device=device)
    box = {"bbox": [3, 4, 20, 15], "category_id": 1, "area": 300, "iscrowd": 0}
    annotations = [{"image_id": number, "annotations": [box]} for number in range(2)]
    expected = stock(IMAGES, copy.deepcopy(annotations), return_tensors="pt")
    assert "labels" in expected
    assert_same(ours(IMAGES, copy.deepcopy(annotations), return_tensors="pt"), expected)
    actual = ours(images=IMAGES, annotations=annotations, return_tensors="pt")
    assert_same(actual, expected)
    assert actual.pixel_values.device.type == actual.pixel_mask.device.type == device


@pytest.mark.parametrize(
    ("family", "settings"),
    [
        ("Eomt", SMALL | {"do_pad": True, "size": {"shortest_edge": 48, "longest_edge": 48}}),
        ("Mask2Former", SMALL | {"ignore_index": 255}),
        ("MaskFormer", SMALL | {"ignore_index": 255}),
        ("Sam", {"size": {"longest_edge": 64}, "pad_size": {"height": 64, "width": 64}}),
        ("Sam2", {"size": 64}),
        ("Sam3", {"size": 64}),
    ],
)
def test_label_maps(family, settings):
    stock, ours = stock_and_ours(family, settings)
    expected = stock(IMAGES, LABEL_MAPS, return_tensors="pt")
    assert "labels" in expected or "mask_labels" in expected
    assert_same(ours(IMAGES, segmentation_maps=LABEL_MAPS, return_tensors="pt"), expected)


def test_one_former_with_label_maps(one_former):
    stock, ours = one_former
    arguments = IMAGES, ["semantic", "panoptic"], LABEL_MAPS
    assert_same(ours(*arguments, return_tensors="pt"), stock(*arguments, return_tensors="pt"))


def test_tasks_alone_leave_no_image_to_the_stock_class(one_former, monkeypatch):
    stock, ours = one_former
    tasks = ["semantic", "instance"]
    expected = stock(IMAGES, tasks, return_tensors="pt")
    monkeypatch.setattr(type(stock), "resize", None)
    assert_same(ours(IMAGES, tasks, return_tensors="pt"), expected)
    assert_same(ours(IMAGES, task_inputs=tasks, return_tensors="pt"), expected)


@pytest.mark.parametrize("family", [*DETECTORS, "Mask2Former", "MaskFormer"])
@pytest.mark.parametrize(
    "settings",
    [
        {"size": 48, "max_size": 64},
        {"size": 48},
        {"size": 48, "max_size": None},
        {"size": 48, "max_size": 64, "default_to_square": True},
        {"max_size": 64},
        {"size": {"shortest_edge": 48}, "max_size": 64},
        SMALL | {"max_size": 50},
        SMALL | {"pad_and_return_pixel_mask": False},
        SMALL | {"pad_and_return_pixel_mask": False, "do_pad": True},
        SMALL | {"format": "voc"},
    ],
    ids=str,
)
def test_a_recipe_reads_older_configs(family, settings):
    config = settings | {"image_processor_type": f"{family}ImageProcessor"}
    try:
        expected = reference_class(family)(**copy.deepcopy(settings))(IMAGES[1], return_tensors="np")
    except ValueError:
        with pytest.raises(ValueError, match=r"size|format"):
            tilefeed.Recipe(config)
        return
    batch = tilefeed.preprocess(IMAGES[1], tilefeed.Recipe(config), padded=True)
    assert_same(batch.pixel_values, expected.pop("pixel_values"))
    assert_same(batch.plan.side_outputs(), dict(expected))


@pytest.mark.parametrize(
    ("family", "name", "value"),
    [
        ("BridgeTower", "crop_size", 288),
        ("BridgeTower", "size", [288, 288]),
        ("Sam", "size", 1024),
        ("Tvp", "constant_values", 1),
        ("Tvp", "pad_mode", "reflect"),
        ("Vilt", "size", [384, 384]),
        ("Vilt", "size_divisor", 0),
    ],
)
def test_a_setting_is_refused_by_name(family, name, value):
    with pytest.raises(ValueError, match=f": {name} is"):
        tilefeed.Recipe({name: value, "image_processor_type": f"{family}ImageProcessor"})


def test_a_mask_too_large_for_any_memory_is_refused():
    recipe = tilefeed.Recipe({"image_processor_type": "DetrImageProcessor", "size": [100_000, 100_000]})
    with pytest.raises(ValueError, match="pixel_mask"):
        tilefeed.plan(IMAGES[0], recipe, padded=True).side_outputs()


def scores(*shape):
    return torch.randn(*shape, generator=torch.Generator().manual_seed(0))


@pytest.mark.parametrize("family", DETECTORS)
def test_boxes_after_the_model(family):
    outputs = SimpleNamespace(logits=scores(2, 100, 4), pred_boxes=scores(2, 100, 4).sigmoid())
    expected, actual = (
        each.post_process_object_detection(outputs, threshold=0.3, target_sizes=SIZES)
        for each in stock_and_ours(family, SMALL)
    )
    assert len(expected[0]["boxes"]) > 0
    assert_same(actual, expected)


@pytest.mark.parametrize("family", ["Mask2Former", "MaskFormer", "OneFormer"])
def test_segments_after_the_model(family):
    outputs = SimpleNamespace(class_queries_logits=scores(2, 5, 4), masks_queries_logits=scores(2, 5, 12, 12))
    stock, ours = stock_and_ours(family, SMALL)
    assert_same(*(each.post_process_semantic_segmentation(outputs, target_sizes=SIZES) for each in (ours, stock)))


def test_windows_are_merged_after_the_model():
    def segment(processor):
        inputs = processor(IMAGES, return_tensors="pt")
        windows = len(inputs.pixel_values)
        outputs = SimpleNamespace(
            class_queries_logits=scores(windows, 5, 4),
            masks_queries_logits=scores(windows, 5, 8, 8),
            patch_offsets=inputs.patch_offsets,
        )
        return processor.post_process_semantic_segmentation(outputs, target_sizes=SIZES)

    stock, ours = stock_and_ours("Eomt", {"size": {"shortest_edge": 32, "longest_edge": None}, "do_split_image": True})
    assert_same(segment(ours), segment(stock))


@pytest.mark.parametrize("family", ["Sam", "Sam2"])
def test_points_and_masks_in_the_whole_processor(family):
    def segment(image_processor):
        processor = getattr(transformers, f"{family}Processor")(image_processor)
        inputs = processor(images=IMAGES, input_points=[[[[5, 6]]], [[[20, 30]]]], return_tensors="pt")
        sizes = [inputs[name] for name in ("original_sizes", "reshaped_input_sizes") if name in inputs]
        return inputs, processor.post_process_masks(scores(2, 1, 3, 16, 16), *sizes)

    stock, ours = stock_and_ours(family, {})
    assert_same(segment(ours), segment(stock))


@pytest.mark.checkpoint
@torch.inference_mode()
def test_detr_finds_the_same_boxes(device):
    pytest.importorskip("timm")
    from huggingface_hub import hf_hub_download

    model_id = "facebook/detr-resnet-50"
    model = transformers.AutoModelForObjectDetection.from_pretrained(model_id).to(device)
    with Image.open(PAGE) as page:
        images = [page.convert("RGB"), picture(480, 500)]

    def detect(processor):
        outputs = model(**processor(images, return_tensors="pt").to(device))
        sizes = [image.size[::-1] for image in images]
        found = processor.post_process_object_detection(outputs, threshold=0, target_sizes=sizes)
        return outputs.logits.cpu(), [{name: value.cpu() for name, value in each.items()} for each in found]

    stock = transformers.AutoImageProcessor.from_pretrained(model_id, backend="pil")
    assert_same(detect(tilefeed.ImageProcessor.from_pretrained(model_id, device=device)), detect(stock))

    expected = stock(images, return_tensors="np")
    for name in Path(hf_hub_download(model_id, "preprocessor_config.json")).parent, "detr":
        batch = tilefeed.preprocess(images, tilefeed.Recipe(name), padded=True)
        assert_same(batch.pixel_values, expected.pixel_values)
        assert_same(batch.plan.side_outputs()["pixel_mask"], expected.pixel_mask)
