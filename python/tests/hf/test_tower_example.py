"""examples/smolvlm_tower.py against the stock processor and the model's own `get_image_features`."""

import runpy

import pytest

import tilefeed
from hf.cases import Image, assert_same, picture, torch, transformers
from oracle import PAGE, ROOT

embed = runpy.run_path(ROOT / "examples/smolvlm_tower.py")["embed"]


def assert_gives_the_stock_embeddings(model, stock, recipe, pages):
    model.set_attn_implementation("eager")  # A simulated GPU has no fused attention.
    with torch.inference_mode():
        inputs = stock([[page] for page in pages], return_tensors="pt").to(model.device)
        features = model.get_image_features(**inputs).pooler_output
    if torch.is_tensor(features):  # An older transformers does not cut the tiles' features into pages.
        tile_counts = inputs.pixel_values.flatten(2).any(2).sum(1).tolist()
        features = [page.flatten(0, 1) for page in features.split(tile_counts)]
    expected = [page.cpu() for page in features]
    actual = embed(model, recipe, pages)
    assert {embeddings.device for embeddings in actual} == {model.device}
    assert_same(actual, expected)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_a_small_random_tower(device, dtype):
    torch.manual_seed(0)
    layers = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = transformers.Idefics3Config(
        vision_config=layers | {"image_size": 64, "patch_size": 16},
        text_config=layers | {"vocab_size": 8, "pad_token_id": 0},
        scale_factor=2,
    )
    settings = {"size": {"longest_edge": 128}, "max_image_size": {"longest_edge": 64}}
    recipe = tilefeed.Recipe(overrides=settings | {"image_seq_len": 4})
    model = transformers.Idefics3Model(config).eval().to(dtype).to(device)
    stock = transformers.Idefics3ImageProcessorPil(**settings)
    assert_gives_the_stock_embeddings(model, stock, recipe, [picture(90, 120), picture(40, 130)])


@pytest.mark.checkpoint
def test_the_real_tower(device):
    model_id = "HuggingFaceTB/SmolVLM-256M-Instruct"
    model = transformers.AutoModel.from_pretrained(model_id, dtype=torch.float32).to(device)
    stock = transformers.AutoImageProcessor.from_pretrained(model_id, backend="pil")
    with Image.open(PAGE) as page:
        assert_gives_the_stock_embeddings(model, stock, tilefeed.Recipe("smolvlm"), [page.convert("RGB")])
