"""The ways to name a model, and a model with several tensors. None needs transformers."""

import hashlib
import json
import os
import pickle
import subprocess
import sys

import numpy as np
import pytest

import tilefeed
from oracle import ROOT, STRETCH, assert_same_bits, noise, stretched

IMAGE = noise(20, 30, 3)


@pytest.fixture
def cache(tmp_path):
    """A hub cache with one model, of which the main revision is STRETCH."""
    folder = tmp_path / "models--someone--tower"
    for revision, size in (("a" * 40, 7), ("b" * 40, STRETCH["size"])):
        (folder / "snapshots" / revision).mkdir(parents=True)
        (folder / "snapshots" / revision / "preprocessor_config.json").write_text(json.dumps(STRETCH | {"size": size}))
    (folder / "refs").mkdir()
    (folder / "refs/main").write_text("b" * 40)
    return folder


def test_a_hub_caches_folder_works_or_says_where_to_look(cache):
    assert tilefeed.Recipe(cache) == tilefeed.Recipe(STRETCH)
    (cache / "refs/main").unlink()
    with pytest.raises(ValueError, match=r"2 revisions and no main one; give one of the folders in .*/snapshots"):
        tilefeed.Recipe(cache)


@pytest.mark.parametrize("hidden", [(), ("huggingface_hub",)])
def test_a_hub_id_with_and_without_the_hubs_library(cache, hidden):
    program = f"""
import sys
sys.modules.update(dict.fromkeys({hidden}))
import tilefeed
print(tilefeed.plan((9, 9), "someone/tower").shape)
tilefeed.Recipe("someone/else")
"""
    environment = os.environ | {"HF_HUB_CACHE": str(cache.parent), "HF_HUB_OFFLINE": "1"}
    run = subprocess.run([sys.executable, "-c", program], env=environment, capture_output=True, text=True, check=False)
    assert run.stdout == "(1, 3, 32, 48)\n"
    assert 'ValueError: unknown model "someone/else"' in run.stderr


def test_a_recipe_is_a_model_and_keeps_its_match():
    recipe = tilefeed.Recipe("qwen2.5-vl", match="torchvision")
    assert tilefeed.Recipe(recipe) == recipe
    fewer = {"max_pixels": 200_000}
    assert tilefeed.Recipe(recipe, overrides=fewer) == tilefeed.Recipe(
        "qwen2.5-vl", overrides=fewer, match="torchvision"
    )


@pytest.mark.parametrize(
    ("short", "long"), [("f32", "float32"), ("f16", "float16"), ("bf16", "bfloat16"), ("u8", "uint8")]
)
def test_python_and_the_command_take_each_others_dtypes(short, long):
    plan = tilefeed.plan((9, 9), dtype=short)
    assert plan.dtype == long
    command = [sys.executable, "-m", "tilefeed", "plan", "9x9", "--json", "--dtype", long]
    assert json.loads(subprocess.check_output(command))["bytes"] == plan.nbytes


@pytest.mark.parametrize("device", ["auto", "reference"])
def test_the_commands_devices(device):
    result = tilefeed.preprocess(IMAGE, STRETCH, device=device, framework="dlpack").pixel_values
    has_gpu = tilefeed._native.cuda_unavailable_reason(0) is None
    assert result.device == ("cuda:0" if device == "auto" and has_gpu else "cpu")
    assert_same_bits(result.numpy(), stretched([IMAGE]))


def test_a_pickle_from_a_later_release_is_refused(monkeypatch):
    objects = [tilefeed.Recipe(), tilefeed.plan((9, 9)), tilefeed.Tensor((2,), "uint8", None, b"ab")]
    with monkeypatch.context() as later:
        later.setattr(tilefeed._pickles, "VERSION", 2)
        pickles = [pickle.dumps(each) for each in [*objects, tilefeed.Document(ROOT / "samples/page.png")]]
    for each in pickles:
        with pytest.raises(ValueError, match="the pickle has version 2"):
            pickle.loads(each)


def golden_noise(width, height):
    """`make_image` in tests/golden/make_goldens.py."""
    mixed = np.arange(1, height * width * 3 + 1, dtype=np.uint32) * np.uint32(0x9E3779B1)
    return (((mixed ^ (mixed >> 15)) * np.uint32(0x85EBCA77)) >> 24).astype(np.uint8).reshape(height, width, 3)


@pytest.fixture
def two_tensors():
    """A recipe, its images, and the shape and digest of each tensor that the stock processor gave."""
    model = json.loads((ROOT / "tests/golden/cases/deepseek_ocr2.json").read_text())
    lines = (ROOT / "tests/golden/expected/deepseek_ocr2.pillow13.jsonl").read_text().splitlines()
    [case] = [case for case in map(json.loads, lines) if case["name"] == "batch"]
    recipe = tilefeed.Recipe(model["config"], overrides=model["variants"]["small"], match="pillow13")
    expected = {"pixel_values": [case["shape"], case["sha256"]], **case["further_tensors"]}
    return recipe, [golden_noise(*size) for size in case["sizes"]], expected


def digests(tensors):
    arrays = {name: each if isinstance(each, np.ndarray) else each.numpy() for name, each in tensors.items()}
    return {name: [list(array.shape), hashlib.sha256(array).hexdigest()] for name, array in arrays.items()}


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
def test_a_batch_of_two_tensors_still_unpacks_as_a_pair(two_tensors, device):
    recipe, images, expected = two_tensors
    options = {"dtype": "float16", "channels": "last"}
    batch = tilefeed.preprocess(images, recipe, device=device, framework="dlpack", **options)
    pixel_values, plan = batch
    assert pixel_values is batch.tensors["pixel_values"]
    assert digests(batch.tensors) == digests(pickle.loads(pickle.dumps(batch)).tensors) == expected
    assert digests(plan.prepare(device)(images, channels="last", framework="dlpack")) == expected
    local_tiles = [part.tiles for part in plan.tensors["pixel_values_local"].parts]
    assert local_tiles == plan.side_outputs()["num_local_patches"].tolist()
    with pytest.raises(ValueError, match="has lost pixel_values_local"):
        digests(tilefeed.Batch(*batch).tensors)


def test_out_has_a_tensor_for_each_name(two_tensors):
    recipe, images, expected = two_tensors
    out = {name: np.zeros(shape, np.float16) for name, (shape, _) in expected.items()}
    for wrong in (out["pixel_values"], {"pixel_values": out["pixel_values"]}):
        with pytest.raises(ValueError, match="a tensor for each of pixel_values, pixel_values_local"):
            tilefeed.preprocess(images, recipe, dtype="float16", channels="last", out=wrong)
    assert not out["pixel_values"].any()
    tilefeed.preprocess(images, recipe, dtype="float16", channels="last", out=out)
    assert digests(out) == expected


def test_the_command_writes_and_compares_both_tensors(two_tensors, tmp_path):
    recipe, images, expected = two_tensors
    (tmp_path / "model.json").write_text(json.dumps(recipe.settings))
    files = [f"{index}.ppm" for index in range(len(images))]
    for file, image in zip(files, images, strict=True):
        (tmp_path / file).write_bytes(b"P6 %d %d 255\n" % image.shape[1::-1] + image.tobytes())

    def command(name, *arguments):
        line = [sys.executable, "-m", "tilefeed", name, "--model", "model.json", "--dtype", "f16", *arguments]
        return subprocess.run(line, cwd=tmp_path, capture_output=True, text=True, check=False)

    assert "and pixel_values_local [" in command("preprocess", *files, "-o", "out.safetensors").stdout
    content = bytearray((tmp_path / "out.safetensors").read_bytes())
    start = 8 + int.from_bytes(content[:8], "little")
    header = json.loads(content[8:start])
    for name, (shape, digest) in expected.items():
        first, end = header[name]["data_offsets"]
        assert [header[name]["shape"], hashlib.sha256(content[start + first : start + end]).hexdigest()] == [
            shape,
            digest,
        ]
    assert command("compare", *files).returncode == 0
    assert command("compare", *files, "--against", "out.safetensors").returncode == 0
    content[start + header["pixel_values_local"]["data_offsets"][0]] ^= 1
    (tmp_path / "out.safetensors").write_bytes(content)
    changed = command("compare", *files, "--against", "out.safetensors", "--draw", "diff.png")
    assert "1 values differ" in changed.stdout and "image 1, tile 0" in changed.stdout
    assert "(pixel_values_local)" in changed.stderr
    assert "1 tile of 70x70 and 2 tiles of 45x45" in command("preview", "1.ppm", "-o", "sheet.png").stdout
    assert "pixel_values_local would be lost" in command("preprocess", *files, "-o", "out.npy").stderr
