"""Loading, saving, copying and sharing an `ImageProcessor`."""

import copy
import json
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

import tilefeed
from hf.cases import GEOMETRY, assert_same, picture, stock_and_ours, torch, transformers, transformers_class

TILES = {"size": {"longest_edge": 96}, "max_image_size": {"longest_edge": 32}}
IMAGE = picture(70, 50)


def write_config(folder, config, name="preprocessor_config.json"):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / name).write_text(json.dumps(config))
    return folder


@pytest.mark.parametrize("family", GEOMETRY)
def test_it_saves_the_stock_config(family, tmp_path):
    stock, ours = stock_and_ours(family, {"resample": 1}, device="cuda", dtype="float16", match="pillow12", threads=2)
    ours.save_pretrained(tmp_path)
    assert (tmp_path / "preprocessor_config.json").read_text() == stock.to_json_string()
    assert type(transformers.AutoImageProcessor.from_pretrained(tmp_path, backend="pil")) is type(stock)
    assert tilefeed.ImageProcessor.from_pretrained(tmp_path).to_dict() == stock.to_dict()
    assert tilefeed.ImageProcessor.from_json_file(tmp_path / "preprocessor_config.json").to_dict() == stock.to_dict()


def test_a_hub_id_is_found_in_the_cache(tmp_path):
    commit, repository = "0" * 40, tmp_path / "models--someone--tower"
    write_config(repository / "snapshots" / commit, {"image_processor_type": "Idefics3ImageProcessor"} | TILES)
    ours = tilefeed.ImageProcessor.from_pretrained(
        "someone/tower", revision=commit, cache_dir=tmp_path, local_files_only=True, resample=2, threads=1
    )
    assert_same(ours(IMAGE), transformers.Idefics3ImageProcessorPil(resample=2, **TILES)(IMAGE))


def test_an_old_folder_names_its_class_by_the_model(tmp_path):
    write_config(tmp_path, {"size": 32})
    write_config(tmp_path, {"model_type": "vit"}, "config.json")
    assert_same(
        tilefeed.ImageProcessor.from_pretrained(tmp_path)(IMAGE), transformers.ViTImageProcessorPil(size=32)(IMAGE)
    )


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"max_pixel": 5}, TypeError, "max_pixel is not a setting"),
        ({"use_fast": True}, TypeError, "match="),
        ({"trust_remote_code": True}, ValueError, "transformers' own"),
        ({"device": "tpu"}, ValueError, "tpu"),
        ({"data_format": "channels_last"}, ValueError, "data_format"),
        ({"dtype": "float64"}, ValueError, "float64"),
        ({"dtype": "uint8"}, ValueError, "do_rescale=False"),
        ({"match": "opencv"}, ValueError, "opencv"),
        ({"threads": -1}, ValueError, "threads"),
    ],
)
def test_bad_options_are_refused_on_loading(tmp_path, arguments, error, message):
    with pytest.raises(error, match=message):
        tilefeed.ImageProcessor.from_pretrained(
            write_config(tmp_path, {"image_processor_type": "ViTImageProcessor"}), **arguments
        )


def test_other_classes_are_refused(tmp_path):
    class Sharpening(transformers.ViTImageProcessorPil):
        pass

    with pytest.raises(TypeError, match="Sharpening is not one of transformers' own"):
        tilefeed.ImageProcessor(Sharpening())
    with pytest.raises(TypeError, match="int is not one of"):
        tilefeed.ImageProcessor(7)
    with pytest.raises(ValueError, match=r"ImageGPTImageProcessor.*tilefeed models --classes"):
        tilefeed.ImageProcessor.from_pretrained(
            write_config(tmp_path, {"image_processor_type": "ImageGPTImageProcessor"})
        )


def test_it_copies_a_stock_processor():
    stock = transformers.Idefics3ImageProcessorPil(**copy.deepcopy(TILES))
    expected, ours = stock(IMAGE), tilefeed.ImageProcessor(stock)
    stock.max_image_size["longest_edge"] = 16
    assert_same(ours(IMAGE), expected)
    assert_same(tilefeed.ImageProcessor(ours, threads=1)(IMAGE), expected)


def test_changed_attributes_take_effect():
    pair = stock_and_ours("Idefics3", TILES)
    pair[1](IMAGE)
    for processor in pair:
        processor.size = {"longest_edge": 64}
        processor.max_image_size["longest_edge"] = 16
    assert_same(pair[1](IMAGE), pair[0](IMAGE))


@pytest.mark.parametrize("family", ["GotOcr2", "GraniteDocling", "Qwen2VL"])
def test_the_count_of_patches_is_that_of_the_output(family):
    ours = stock_and_ours(family, {} if family == "Qwen2VL" else {"size": 32, "crop_to_patches": True})[1]
    pixels = ours(IMAGE, return_tensors="pt").pixel_values
    count = pixels.shape[1 if family == "GraniteDocling" else 0]
    assert ours.get_number_of_image_patches(IMAGE.height, IMAGE.width, {}) == count > 1


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, lambda ours: pickle.loads(pickle.dumps(ours))])
def test_a_copy_keeps_the_options(duplicate, device):
    stock, ours = stock_and_ours("Idefics3", TILES, device=device, dtype="bfloat16", match="pillow12", threads=1)
    expected = ours(IMAGE, return_tensors="pt").to("cpu")
    other = duplicate(ours)
    assert_same(other(IMAGE, return_tensors="pt"), expected)
    options = f"device={device!r}, dtype='bfloat16', match='pillow12', threads=1"
    assert repr(other) == f"tilefeed.ImageProcessor({options}) {stock.to_json_string()}"


def test_a_pickle_loads_in_another_process():
    stock, ours = stock_and_ours("Idefics3", TILES)
    program = "import pickle, sys; f, x = pickle.load(sys.stdin.buffer); pickle.dump(f(x), sys.stdout.buffer)"
    child = subprocess.run(
        [sys.executable, "-c", program], input=pickle.dumps((ours, IMAGE)), stdout=subprocess.PIPE, check=True
    )
    assert_same(pickle.loads(child.stdout), stock(IMAGE))


@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded", "ignore:This DataLoader will create")
def test_in_dataloader_workers():
    stock, ours = stock_and_ours("Idefics3", {"size": {"longest_edge": 728}}, threads=1)
    samples = [[picture(60, 20 + 10 * index)] for index in range(4)]
    ours(samples)  # The workers inherit a process that has already run it.
    loader = torch.utils.data.DataLoader(
        samples, 2, num_workers=2, collate_fn=partial(ours, return_tensors="pt"), multiprocessing_context="fork"
    )
    assert_same(list(loader), [stock(samples[first : first + 2], return_tensors="pt") for first in (0, 2)])


def test_threads_share_one(device):
    stock, ours = stock_and_ours("Idefics3", TILES, device=device)
    images = [picture(60, 20 + 7 * index) for index in range(16)]
    with ThreadPoolExecutor(4) as pool:
        assert_same(list(pool.map(ours, images)), [stock(image) for image in images])


def test_in_a_pipeline():
    torch.manual_seed(0)
    config = transformers.ViTConfig(hidden_size=24, num_hidden_layers=1, intermediate_size=8, image_size=32)
    model = transformers_class("ViTForImageClassification")(config).eval()
    expected, actual = (
        transformers.pipeline("image-classification", model, image_processor=each, device="cpu")(IMAGE)
        for each in stock_and_ours("ViT", {"size": 32})
    )
    assert actual == expected


def test_the_stock_processors_device_is_kept_unless_another_is_given():
    stock = transformers.ViTImageProcessorPil(device="cuda:1")
    assert tilefeed.ImageProcessor(stock).device == "cuda:1"
    assert tilefeed.ImageProcessor(stock, device="cpu").device == "cpu"
    with pytest.warns(UserWarning, match="device is xpu"):
        assert tilefeed.ImageProcessor(transformers.ViTImageProcessorPil(device="xpu")).device is None


def test_a_change_in_place_or_in_the_arguments_is_noticed_after_a_warm_call():
    pair = stock_and_ours("ViT", {"size": {"height": 20, "width": 30}})
    mean = [0.1, 0.2, 0.3]
    for step in range(4):
        assert_same(pair[1](IMAGE, image_mean=mean), pair[0](IMAGE, image_mean=mean))
        if step % 2:
            mean[0] += 0.5
        else:
            for processor in pair:
                processor.size.height += 1


@pytest.mark.parametrize("change", ["removed", "no longer called"])
def test_it_fails_loudly_without_transformers_hook(monkeypatch, change):
    ours = stock_and_ours("ViT", {})[1]
    if change == "removed":
        monkeypatch.delattr(transformers.BaseImageProcessor, "_preprocess_image_like_inputs")
    else:
        monkeypatch.setattr(transformers.BaseImageProcessor, "preprocess", lambda self, images, **_: {})
    with pytest.raises(RuntimeError, match="does not call _preprocess_image_like_inputs"):
        ours(IMAGE)
