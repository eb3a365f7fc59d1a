"""Real checkpoints give the same answers. They are downloaded, about 1 GB, so these run with TILEFEED_TEST_MODELS=1."""

from pathlib import Path

import pytest

import tilefeed
from hf.cases import Image, assert_same, picture, torch, transformers

pytestmark = pytest.mark.checkpoint

PAGE = Path(__file__).parents[3] / "samples" / "page.png"


@pytest.mark.parametrize(
    ("model_id", "kind", "output"),
    [
        ("google/vit-base-patch16-224", "AutoModelForImageClassification", "logits"),
        ("facebook/dinov2-small", "AutoModel", "last_hidden_state"),  # It has no head, and so no logits.
    ],
)
@torch.inference_mode()
def test_a_tower_gives_the_same_bits(model_id, kind, output, device):
    model = getattr(transformers, kind).from_pretrained(model_id).to(device)
    images = [str(PAGE), picture(480, 640)]
    stock = transformers.AutoImageProcessor.from_pretrained(model_id, backend="pil")
    ours = tilefeed.ImageProcessor.from_pretrained(model_id, device=device)
    expected = model(**stock(images, return_tensors="pt").to(device))[output].cpu()
    assert not torch.equal(expected[0], expected[1])
    assert_same(model(**ours(images, return_tensors="pt"))[output], expected)


@torch.inference_mode()
def test_smolvlm_reads_the_same_text(device):
    model_id = "HuggingFaceTB/SmolVLM-256M-Instruct"
    model = transformers.AutoModelForImageTextToText.from_pretrained(model_id, dtype=torch.float32).to(device)
    processor = transformers.AutoProcessor.from_pretrained(model_id)
    with Image.open(PAGE) as page:
        content = [
            {"type": "image", "image": page.copy()},
            {"type": "text", "text": "Transcribe the text of the page."},
        ]

    def read(image_processor):
        processor.image_processor = image_processor
        inputs = processor.apply_chat_template(
            [{"role": "user", "content": content}],
            add_generation_prompt=True,
            tokenize=True,
            return_dict=True,
            return_tensors="pt",
        ).to(device)
        result = model.generate(
            **inputs, max_new_tokens=32, do_sample=False, output_logits=True, return_dict_in_generate=True
        )
        return processor.decode(result.sequences[0, inputs.input_ids.shape[1] :]), torch.stack(result.logits).cpu()

    expected = read(transformers.AutoImageProcessor.from_pretrained(model_id, backend="pil"))
    print(expected[0])
    assert_same(read(tilefeed.ImageProcessor.from_pretrained(model_id, device=device)), expected)
