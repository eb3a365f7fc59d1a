"""Every name for a model works for a `Recipe` and for an `ImageProcessor`, and the swap says whose bits it gives."""

import json
import warnings

import pytest

import tilefeed
from hf.cases import assert_same, picture, transformers, transformers_class
from hf.test_processors import small_tokenizer

TILES = {"size": {"longest_edge": 96}, "max_image_size": {"longest_edge": 32}}
IMAGE = picture(70, 50)


def test_every_name_gives_the_same_pixels_and_tokens(tmp_path):
    stock = transformers.Idefics3ImageProcessorPil(**TILES)
    whole = transformers.Idefics3Processor(stock, small_tokenizer(), image_seq_len=5)
    snapshot = tmp_path / "models--someone--tower/snapshots/abc"
    whole.save_pretrained(snapshot)
    expected = stock(IMAGE, return_tensors="pt")
    for model in (whole, snapshot, str(snapshot.parents[1]), tilefeed.Recipe(whole), tilefeed.ImageProcessor(whole)):
        for ours in (tilefeed.ImageProcessor(model), tilefeed.ImageProcessor.from_pretrained(model)):
            assert_same(ours(IMAGE, return_tensors="pt"), expected)
            for name in (model, ours.recipe):
                pixels, plan = tilefeed.preprocess(IMAGE, name, padded=True, framework="torch")
                assert_same(pixels, expected.pixel_values)
                assert plan.images[0].tokens == 5 * len(expected.pixel_values[0])
    assert_same(tilefeed.preprocess(IMAGE, stock, padded=True, framework="torch")[0], expected.pixel_values)


@pytest.mark.parametrize("preset", tilefeed.presets())
def test_a_preset_is_its_stock_class_with_its_settings(preset):
    settings = tilefeed.Recipe(preset).settings
    transformers_class(settings["image_processor_type"])  # Skips the test if this transformers lacks the class.
    ours = tilefeed.ImageProcessor.from_pretrained(preset)
    stock = type(ours).__bases__[1].from_dict(settings)
    assert_same(ours(IMAGE, return_tensors="pt"), stock(IMAGE, return_tensors="pt"))


def test_the_recipe_follows_the_attributes():
    ours = tilefeed.ImageProcessor.from_pretrained("qwen2.5-vl", match="pillow12", merge_size=1)
    assert (ours.recipe.match, ours.recipe.settings["merge_size"]) == ("pillow12", 1)
    ours.patch_size = 10
    assert tilefeed.plan((100, 100), ours.recipe).images[0].tokens == 100


def test_a_folder_that_python_saved_with_infinity_in_it(tmp_path):
    (tmp_path / "preprocessor_config.json").write_text(json.dumps({"note": 'NaN \\" Infinity', "unread": float("nan")}))
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "dinov2", "limit": [0.0, float("inf"), -1e999]}))
    assert tilefeed.Recipe(tmp_path).settings["image_processor_type"] == "BitImageProcessor"
    with pytest.raises(ValueError, match='rescale_factor is "Infinity"; it must be a number'):
        tilefeed.Recipe(tmp_path, overrides={"rescale_factor": float("inf")})


@pytest.mark.parametrize(
    "make", [tilefeed.Recipe, tilefeed.ImageProcessor, lambda _, **options: from_preset(**options)]
)
def test_replacing_torchvisions_processor_warns_once_unless_a_match_is_given(monkeypatch, make):
    pytest.importorskip("torchvision")
    monkeypatch.setattr(tilefeed._stock, "_has_warned", False)
    stock = transformers.ViTImageProcessor()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        make(stock, match="pillow13")
        make(stock, match="torchvision")
        tilefeed.ImageProcessor(transformers.ViTImageProcessorPil())
        assert not caught
        make(stock)
        make(stock)
    [warning] = caught
    assert warning.category is tilefeed.MatchWarning
    assert 'match="torchvision"' in str(warning.message) and 'match="pillow1' in str(warning.message)


def from_preset(**options):
    return tilefeed.ImageProcessor.from_pretrained("vit", **options)
