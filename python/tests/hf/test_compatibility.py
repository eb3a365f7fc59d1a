"""`ImageProcessor` as the release, commit 06a1f2d, made and pickled it."""

import json
import pickle

import pytest

import tilefeed
from hf.cases import assert_same, picture, transformers_class
from oracle import ROOT

TILES = {"size": {"longest_edge": 64}, "max_image_size": {"longest_edge": 32}}
CONFIG = {"image_processor_type": "Idefics3ImageProcessor", **TILES}
OPTIONS = {"device": "cpu", "dtype": "float16", "match": "pillow12", "threads": 2}
IMAGES = [[picture(70, 50)], [picture(20, 60)]]


@pytest.fixture
def stock():
    return transformers_class("Idefics3ImageProcessorPil")(**TILES)


def assert_stands_in(ours, stock, dtype):
    assert isinstance(ours, tilefeed.ImageProcessor) and isinstance(ours, type(stock))
    expected = stock(IMAGES, return_tensors="np")
    expected["pixel_values"] = expected["pixel_values"].astype(dtype)
    assert_same(ours(IMAGES, return_tensors="np"), expected)
    assert_same(ours.preprocess(images=IMAGES, return_tensors="np"), expected)
    assert ours.to_json_string() == stock.to_json_string()


def test_every_way_to_make_one(stock, tmp_path):
    path = tmp_path / "preprocessor_config.json"
    path.write_text(json.dumps(CONFIG))
    processor = tilefeed.ImageProcessor
    for ours in (
        processor(stock, **OPTIONS),
        processor(stock=stock, **OPTIONS),
        processor.from_dict(image_processor_dict=CONFIG, **OPTIONS),
        processor.from_pretrained(pretrained_model_name_or_path=tmp_path, local_files_only=True, **OPTIONS),
    ):
        assert_stands_in(ours, stock, "float16")
    assert_stands_in(processor.from_json_file(json_file=path), stock, "float32")


def test_a_stored_one_keeps_its_options(stock):
    ours = pickle.loads((ROOT / "tests/compat/stored/image_processor.pickle").read_bytes())
    assert_stands_in(ours, stock, "float16")
    assert "match='pillow12'" in repr(ours) and "threads=2" in repr(ours)
    assert_stands_in(pickle.loads(pickle.dumps(ours)), stock, "float16")
