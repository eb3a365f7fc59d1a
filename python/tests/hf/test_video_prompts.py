"""`VideoProcessor` inside the real `Processor` classes, alone and beside images, and the plans' counts of tokens."""

import numpy as np
import pytest

import tilefeed
from hf.cases import assert_same, picture, torch, transformers, transformers_class
from hf.test_processors import AREA, NAMED_TOKENS, SQUARE, TILES, tokenizers
from hf.video_cases import clip_of, stock_class

CROP = {"size": {"shortest_edge": 32}, "crop_size": 32}
PINS = {"image_grid_pinpoints": [[32, 64], [64, 32], [64, 64]]}
LLAVA = {"patch_size": 8, "vision_feature_select_strategy": "default", "num_additional_image_tokens": 1}
GEMMA = {"patch_size": 2, "max_soft_tokens": 70}
# The Processor's name: its image class and its video class, each with settings, and then its own.
PROCESSORS = {
    "Qwen2VL": ("Qwen2VL", AREA, "Qwen2VL", AREA, {}),
    "Qwen2_5_VL": ("Qwen2VL", AREA, "Qwen2VL", AREA, {}),
    "Qwen3VL": ("Qwen2VL", AREA | {"patch_size": 16}, "Qwen3VL", {}, {}),
    "SmolVLM": (
        "SmolVLM",
        TILES,
        "SmolVLM",
        TILES | {"fps": 1, "num_frames": 4, "do_sample_frames": True},
        {"image_seq_len": 4},
    ),
    "Glm4v": ("Glm4v", {}, "Glm4v", {}, {}),
    "InternVL": ("GotOcr2", SQUARE, "InternVL", SQUARE, {"image_seq_length": 4}),
    "LlavaOnevision": ("LlavaOnevision", SQUARE | PINS, "LlavaOnevision", SQUARE, {"num_image_tokens": 25}),
    "LlavaNextVideo": ("LlavaNext", CROP | PINS, "LlavaNextVideo", CROP, LLAVA),
    "Gemma4": ("Gemma4", GEMMA, "Gemma4", GEMMA | {"num_frames": 3}, {}),
}
TEMPLATE = (
    "{% for message in messages %}{% for part in message.content %}{% if part.type == 'image' %}IMAGE"
    "{% elif part.type == 'video' %}VIDEO{% else %} {{ part.text }}{% endif %}{% endfor %}{% endfor %}"
)
CLIP = clip_of(13, 50, 70)
METADATA = {"total_num_frames": 13, "fps": 4.0, "duration": 3.25}


def processor_of(name):
    image, image_settings, video, video_settings, own = PROCESSORS[name]
    words = tokenizers.Tokenizer(tokenizers.models.WordLevel({"<unk>": 0, "Read": 1}, "<unk>"))
    words.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    named = NAMED_TOKENS | {"audio_token": "<audio>", "boa_token": "<boa>", "eoa_token": "<eoa>"}
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=words, pad_token="<pad>", extra_special_tokens=named
    )
    tokenizer.add_tokens(
        ["<|begin_of_video|>", "<|end_of_video|>", "<|vision_start|>", "<|vision_end|>"], special_tokens=True
    )
    if name == "Gemma4":
        own = own | {"feature_extractor": transformers_class("Gemma4AudioFeatureExtractor")()}
    processor = transformers_class(f"{name}Processor")(
        image_processor=transformers_class(f"{image}ImageProcessor")(**image_settings),
        video_processor=stock_class(video)(**video_settings),
        tokenizer=tokenizer,
        **own,
    )
    processor.chat_template = TEMPLATE.replace("IMAGE", processor.image_token).replace("VIDEO", processor.video_token)
    return processor


@pytest.mark.parametrize("name", PROCESSORS)
@pytest.mark.parametrize("with_image", [False, True])
def test_a_prompt_gives_the_same(name, with_image, device):
    stock, ours = processor_of(name), processor_of(name)
    ours.video_processor = tilefeed.VideoProcessor(ours, device=device)
    ours.image_processor = tilefeed.ImageProcessor(ours.image_processor, match="torchvision", device=device)
    images = [picture(60, 90)] * with_image
    parts = [*({"type": "image", "image": image} for image in images), {"type": "video", "video": CLIP}]
    messages = [{"role": "user", "content": [*parts, {"type": "text", "text": "Read"}]}]
    text = f"{stock.image_token * with_image}{stock.video_token} Read"
    for call in (
        lambda each: each(
            text=[text], images=images or None, videos=[CLIP], video_metadata=[dict(METADATA)], return_tensors="pt"
        ),
        lambda each: each.apply_chat_template(
            messages,
            tokenize=True,
            return_dict=True,
            return_tensors="pt",
            processor_kwargs={"video_metadata": [dict(METADATA)]},
        ),
    ):
        assert_same(dict(call(ours)), dict(call(stock)))


@pytest.mark.parametrize("name", PROCESSORS)
def test_a_plan_counts_the_prompts_tokens(name):
    stock = processor_of(name)
    ids = stock(text=[stock.video_token], videos=[CLIP], video_metadata=[dict(METADATA)])["input_ids"][0]
    placeholders = stock.tokenizer.convert_tokens_to_ids([stock.video_token, stock.image_token])
    plan = tilefeed.plan(tilefeed.Clip.of_size((70, 50), 13, fps=4), stock)
    assert plan.clips[0].tokens == np.isin(ids, placeholders).sum() > 0


def test_a_file_goes_through_transformers_own_loader(monkeypatch):
    def load_video(path, backend, sample_indices_fn):
        metadata = transformers.video_utils.VideoMetadata(**METADATA)
        metadata.frames_indices = sample_indices_fn(metadata=metadata)
        return torch.from_numpy(CLIP[metadata.frames_indices]).permute(0, 3, 1, 2), metadata

    monkeypatch.setattr("transformers.video_processing_utils.load_video", load_video)
    monkeypatch.setattr("transformers.video_processing_utils.is_torchcodec_usable", lambda decode: True)
    stock = stock_class("Qwen3VL")()
    assert_same(tilefeed.VideoProcessor(stock)(["a.mp4", "b.mp4"]), stock(["a.mp4", "b.mp4"]))


@pytest.mark.checkpoint
def test_smolvlm2_gives_equal_logits_on_a_clip():
    name = "HuggingFaceTB/SmolVLM2-256M-Video-Instruct"
    processor = transformers.AutoProcessor.from_pretrained(name)
    model = transformers.AutoModelForImageTextToText.from_pretrained(name, dtype=torch.float32).eval()
    messages = [
        {"role": "user", "content": [{"type": "video", "video": CLIP}, {"type": "text", "text": "What moves?"}]}
    ]

    def logits():
        inputs = processor.apply_chat_template(
            messages,
            tokenize=True,
            return_dict=True,
            return_tensors="pt",
            processor_kwargs={"video_metadata": [dict(METADATA)]},
        )
        with torch.inference_mode():
            return inputs, model(**inputs).logits

    inputs, expected = logits()
    processor.video_processor = tilefeed.VideoProcessor(processor)
    assert_same(logits()[1], expected)
    for model_name in (name, "smolvlm"):
        recipe = tilefeed.VideoRecipe(model_name, overrides={"do_sample_frames": True})
        assert_same(
            tilefeed.preprocess(tilefeed.Clip(CLIP, fps=4), recipe, framework="torch").pixel_values,
            inputs["pixel_values"],
        )
