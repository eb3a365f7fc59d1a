"""The command gives every class's bits, from the config that transformers saves."""

import json
import subprocess
from pathlib import Path
from random import Random

import pytest

import tilefeed
from hf.cases import GEOMETRY, picture, random_settings, reference_class, torch

load_file = pytest.importorskip("safetensors.numpy").load_file
COMMAND = Path(tilefeed.__file__).parent / "bin" / "tilefeed"


def save_model(family, image, folder):
    """Saves random settings that take the image. Returns the tensors for what transformers reads back from them."""
    rng = Random(f"{family} command")
    for _ in range(20):
        settings = random_settings(family, rng)
        if "do_crop_margin" in settings:
            settings["do_crop_margin"] = False
        try:
            reference_class(family)(**settings).save_pretrained(folder)
            ours = tilefeed.ImageProcessor(reference_class(family).from_pretrained(folder), match="pillow13")
            config = folder / "preprocessor_config.json"
            config.write_text(json.dumps(json.loads(config.read_text()) | {"torch_threads": torch.get_num_threads()}))
            return tilefeed.preprocess(image, ours.recipe, padded=True).tensors
        except ValueError:
            continue
    pytest.fail("all the random settings are refused")


@pytest.mark.parametrize("family", GEOMETRY)
def test_every_command_runs_a_saved_model(family, tmp_path):
    image = picture(150, 97)
    image.save(tmp_path / "page.png")
    expected = save_model(family, image, tmp_path / "model")

    def run(name, *arguments):
        line = [COMMAND, name, "page.png", "--model", "./model", *arguments]
        done = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr

    run("preprocess", "--padded", "--device", "cpu", "-o", "out.safetensors")
    written = load_file(tmp_path / "out.safetensors")
    for name, tensor in expected.items():
        assert (written[name].shape, written[name].tobytes()) == (tensor.shape, tensor.tobytes()), name
    run("compare", "--padded", "--against", "out.safetensors")
    run("plan", "--json")
    run("preview", "--device", "cpu", "-o", "sheet.png")
