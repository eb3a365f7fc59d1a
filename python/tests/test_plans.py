import hashlib
import itertools
import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest

import tilefeed
from oracle import IS_OLD_PILLOW, ROOT, STRETCH, assert_same_bits, noise, stretched

GOLDEN = ROOT / "tests/golden"


@pytest.mark.parametrize("cases", sorted((GOLDEN / "cases").glob("*.json")), ids=lambda path: path.stem)
def test_plans_and_their_pickles_equal_the_processors(cases):
    model = json.loads(cases.read_text())
    match = "torchvision" if (GOLDEN / f"expected/{cases.stem}.torchvision.jsonl").exists() else "pillow13"
    for line in (GOLDEN / f"expected/{cases.stem}.{match}.jsonl").read_text().splitlines():
        case = json.loads(line)
        recipe = tilefeed.Recipe(model["config"], overrides=model["variants"][case["variant"]], match=match)
        sizes = iter(case["sizes"])
        samples = [list(itertools.islice(sizes, count)) for count in case["samples"]]
        made = tilefeed.plan(samples or case["sizes"], recipe, padded=True)
        for plan in (made, pickle.loads(pickle.dumps(made))):
            assert list(plan.shape) == case["shape"]
            assert plan.nbytes == 4 * np.prod(case["shape"])
            assert case["tokens"] in (None, sum(image.tokens for image in plan.images))
            outputs = plan.side_outputs()
            for name, expected in case["side_outputs"].items():
                array = outputs[name]
                digested = isinstance(expected["values"], str)
                values = hashlib.sha256(array.tobytes()).hexdigest() if digested else array.ravel().tolist()
                assert {"shape": list(array.shape), "type": array.dtype.name, "values": values} == expected


def test_what_an_a4_page_becomes():
    page = tilefeed.plan([(512, 512), (1240, 1754)], dtype="bfloat16").images[1]
    tile_bytes = 3 * 512 * 512 * 2
    assert page._asdict() == {
        "source": (1240, 1754),
        "resized": (1536, 2048),
        "tile": (512, 512),
        "rows": 4,
        "cols": 3,
        "tiles": 13,
        "tokens": 832,
        "tile_offset": 17,
        "offset_bytes": 17 * tile_bytes,
        "nbytes": 13 * tile_bytes,
    }


def test_samples_count_the_images_of_a_batch():
    recipe = tilefeed.Recipe(overrides={"do_image_splitting": False, "max_image_size.longest_edge": 32})
    samples = [[], [noise(2, 9, 9, 3), noise(9, 9)], [noise(9, 9)]]
    pixel_values, plan = tilefeed.preprocess(samples, recipe, padded=True)
    mask = plan.side_outputs()["pixel_attention_mask"]
    assert pixel_values.any(axis=(2, 3, 4)).tolist() == mask[..., 0, 0].tolist() == [[0, 0, 0], [1, 1, 1], [1, 0, 0]]
    assert mask.strides[2:] == (0, 0)
    assert tilefeed.plan(samples, recipe, padded=True).images == plan.images


@pytest.mark.parametrize("size", [(0, 5), (5, -1), (2**32 + 5, 5)])
def test_a_bad_size_is_refused(size):
    with pytest.raises(ValueError, match=f"image 0: it is {size[0]}x{size[1]}"):
        tilefeed.plan(size)


def test_the_default_match_is_the_installed_pillow():
    tall = noise(120, 50, 3)  # Pillow 13 resizes it vertically first, and earlier ones do not.
    same = {
        match: np.array_equal(
            tilefeed.preprocess(tall, tilefeed.Recipe(STRETCH, match=match)).pixel_values, stretched([tall])
        )
        for match in (None, "pillow12", "pillow13")
    }
    assert same == {None: True, "pillow12": IS_OLD_PILLOW, "pillow13": not IS_OLD_PILLOW}


def test_a_pickled_recipe_needs_no_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("clip").mkdir()  # A path is never a preset's name.
    Path("clip/preprocessor_config.json").write_text(json.dumps(STRETCH | {"size": 7}))
    recipe = tilefeed.Recipe(Path("clip"), overrides={"size": np.array([32, 48])}, match="pillow12")
    shutil.rmtree("clip")
    copy = pickle.loads(pickle.dumps(recipe))
    assert {copy} == {recipe} != {tilefeed.Recipe(recipe.settings, match="pillow13")}
    image = noise(20, 30, 3)
    assert_same_bits(tilefeed.preprocess(image, copy).pixel_values, stretched([image]))


def test_every_preset_pickles():
    assert "SmolDocling" in tilefeed.presets()["smolvlm"]
    for name in tilefeed.presets():
        copy = pickle.loads(pickle.dumps(tilefeed.Recipe(name)))
        assert tilefeed.plan((1240, 1754), copy).images == tilefeed.plan((1240, 1754), name).images


@pytest.mark.parametrize(
    ("model", "options", "error", "message"),
    [
        ("smolvm", {}, ValueError, 'unknown model "smolvm".* smolvlm'),
        ("vit", {"overrides": {"sise": 3}}, ValueError, "sise"),
        ("vit", {"overrides": {"size": object()}}, TypeError, "a setting holds"),
        ("vit", {"match": "opencv"}, ValueError, "match is 'opencv'"),
        ({"image_processor_type": "VitPoseImageProcessor"}, {}, ValueError, "VitPose"),
        (7, {}, TypeError, "model is"),
    ],
)
def test_a_bad_recipe_is_named(model, options, error, message):
    with pytest.raises(error, match=message):
        tilefeed.Recipe(model, **options)


def test_an_unreadable_config_is_an_os_error(tmp_path):
    (tmp_path / "preprocessor_config.json").symlink_to("gone")
    with pytest.raises(FileNotFoundError, match=r"preprocessor_config\.json"):
        tilefeed.Recipe(tmp_path)
