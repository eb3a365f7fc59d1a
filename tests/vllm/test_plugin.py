"""The plugin in the real vLLM, against the same vLLM without it. scripts/test-vllm runs these."""

import base64
import json
import subprocess
import sys
from pathlib import Path

import msgspec
import numpy as np
import pytest
from PIL import Image
from render_server import chat, environment, render_server
from served_models import FAMILIES, write_model


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    return {name: write_model(name, folder) for name in FAMILIES}


def python(with_plugin, *arguments):
    done = subprocess.run(
        [sys.executable, *arguments],
        env=environment(with_plugin),
        text=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        check=False,
    )
    assert done.returncode == 0, done.stdout[-5000:]
    return done.stdout


def test_every_token_range_and_tensor_is_stock_vllms(models, tmp_path):
    reports, logs = [], []
    for with_plugin in (False, True):
        output = tmp_path / f"{with_plugin}.json"
        logs.append(python(with_plugin, Path(__file__).with_name("digests.py"), output, *models.values()))
        reports.append(json.loads(output.read_text()))
    stock, ours = reports
    assert stock.keys() == ours.keys()
    for name, expected in stock.items():
        assert ours[name]["result"] == expected["result"], name
        assert isinstance(expected["result"], str) == name.endswith("bad kwargs"), expected
        if not name.endswith("bad kwargs"):
            assert ours[name]["stock_resizes"] == 0, name
        if name.endswith(("an image", "a clip")):
            assert expected["stock_resizes"] > 0, name
    assert "torch.uint8" in str(ours["Qwen3VL, in bytes: a clip"]["result"]["mm_kwargs"])
    assert "tilefeed preprocesses" not in logs[0]
    assert "tilefeed leaves" not in logs[1]
    for folder in models.values():
        assert logs[1].count(f"tilefeed preprocesses the images of {folder}\n") == 1


def test_the_render_server_gives_the_same_answer(models, tmp_path):
    images = [Image.fromarray(each) for each in np.random.default_rng(1).integers(0, 256, (6, 150, 210, 3), np.uint8)]
    answers = []
    for with_plugin in (False, True):
        with render_server(models["Qwen3VL"], with_plugin, tmp_path / "log") as render:
            answer = json.loads(render(chat(images[:2], images[2:])))
        features = answer["features"]
        for part in ("kwargs_data", "mm_metadata"):  # Unpacked, since the order of the named tensors means nothing.
            for items in (features[part] or {}).values():
                items[:] = [item and msgspec.msgpack.decode(base64.b64decode(item)) for item in items]
        answers.append((answer["token_ids"], features))
        assert ("tilefeed preprocesses the videos" in (tmp_path / "log").read_text()) == with_plugin
    assert [len(answers[0][1]["kwargs_data"][kind]) for kind in ("image", "video")] == [2, 1]
    assert answers[0] == answers[1]


UNSUPPORTED_MODEL = """
import sys, torch
from PIL import Image
from vllm.engine.arg_utils import EngineArgs
from vllm.multimodal import MULTIMODAL_REGISTRY

info = MULTIMODAL_REGISTRY.create_processor(EngineArgs(sys.argv[1]).create_model_config()).info
stock = info.get_hf_processor()

class Inverting(type(stock.image_processor)):
    def _preprocess(self, images, **settings):
        return super()._preprocess([255 - image for image in images], **settings)

stock.image_processor = Inverting(**stock.image_processor.to_dict())
data = {"text": "<image>", "images": [Image.new("RGB", (50, 40), "red")]}
for _ in range(2):
    pixels = info.ctx.call_hf_processor(stock, data)["pixel_values"]
    assert torch.equal(pixels, stock(**data, return_tensors="pt")["pixel_values"].bfloat16())
"""


def test_an_unsupported_model_is_named_once_and_keeps_its_processor(models):
    log = python(True, "-c", UNSUPPORTED_MODEL, models["Llava"])
    assert log.count(f"tilefeed leaves {models['Llava']} its stock processor for images: __main__.Inverting") == 1


def test_an_unsupported_version_is_named_and_changes_nothing():
    code = """
import vllm, tilefeed._vllm as plugin
from vllm.plugins import load_general_plugins

plugin.version = lambda name: "0.99.0"
before = dict(vllm.ModelRegistry.models)
load_general_plugins()
assert vllm.ModelRegistry.models == before
"""
    assert python(True, "-c", code).count("so vLLM 0.99.0 keeps its stock processors") == 1
