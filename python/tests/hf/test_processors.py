"""Each family inside its real `Processor` class, with a small tokenizer that needs no download."""

import copy
import pickle

import pytest

import tilefeed
from hf.cases import assert_same, picture, stock_and_ours, torch, transformers, transformers_class

tokenizers = pytest.importorskip("tokenizers")

SQUARE = {"size": {"height": 32, "width": 32}}
TILES = {"size": {"longest_edge": 96}, "max_image_size": {"longest_edge": 32}}
AREA = {"size": {"shortest_edge": 3136, "longest_edge": 6000}}
PINPOINTS = {"size": {"shortest_edge": 32}, "crop_size": 32, "image_grid_pinpoints": [[32, 64], [64, 32], [64, 64]]}
PAN_AND_SCAN = {"do_pan_and_scan": True, "pan_and_scan_min_crop_size": 16}
LLAVA = {"patch_size": 8, "vision_feature_select_strategy": "default", "num_additional_image_tokens": 1}

# The Processor's name: the family, its settings, the Processor's own, and arguments for one call.
PROCESSORS = {
    "CLIP": ("CLIP", {}, {}, {"crop_size": 100}),
    "DeepseekOcr2": ("DeepseekOcr2", SQUARE | {"tile_size": 80}, {}, {"size": {"height": 48, "width": 48}}),
    "Gemma3": ("Gemma3", SQUARE, {"image_seq_length": 4}, PAN_AND_SCAN),
    "GotOcr2": ("GotOcr2", SQUARE, {}, {"crop_to_patches": True}),
    "GraniteDocling": ("GraniteDocling", SQUARE, {"image_seq_len": 4}, {"max_patches": 2}),
    "Idefics3": ("Idefics3", TILES, {"image_seq_len": 4}, {"do_image_splitting": False}),
    "InternVL": ("GotOcr2", SQUARE, {"image_seq_length": 4}, {"max_patches": 2}),
    "LightOnOcr": ("Pixtral", {"patch_size": 14}, {}, {"size": {"longest_edge": 56}}),
    "Llava": ("CLIP", {}, LLAVA, {"crop_size": 96}),
    "LlavaNext": ("LlavaNext", PINPOINTS, LLAVA, {"resample": 1}),
    "PaliGemma": ("Siglip", {"image_seq_length": 4}, {}, SQUARE),
    "Pixtral": ("Pixtral", {}, {"patch_size": 14, "spatial_merge_size": 2}, {"size": {"longest_edge": 56}}),
    "Qwen2VL": ("Qwen2VL", {}, {}, AREA),
    "Qwen2_5_VL": ("Qwen2VL", {}, {}, AREA),
    "Qwen3VL": ("Qwen2VL", {"patch_size": 16}, {}, AREA),
    "Siglip": ("Siglip", {}, {}, SQUARE),
    "Siglip2": ("Siglip2", {}, {}, {"max_num_patches": 20}),
    "SmolVLM": ("SmolVLM", TILES, {"image_seq_len": 4}, {"size": {"longest_edge": 64}}),
    "TrOCR": ("ViT", {}, {}, SQUARE),
    "VisionTextDualEncoder": ("Bit", {}, {}, {"crop_size": 100}),
}
VIDEO_PROCESSORS = {
    "InternVL": "InternVL",
    "Qwen2VL": "Qwen2VL",
    "Qwen2_5_VL": "Qwen2VL",
    "Qwen3VL": "Qwen3VL",
    "SmolVLM": "SmolVLM",
}
NAMED_TOKENS = {
    "image_token": "<image>",
    "context_image_token": "<image>",
    "video_token": "<video>",
    "boi_token": "<boi>",
    "eoi_token": "<eoi>",
    "start_image_token": "<img>",
    "end_image_token": "</img>",
    "image_break_token": "[IMG_BREAK]",
    "image_end_token": "[IMG_END]",
}
IMAGES = [picture(90, 200), picture(150, 70), picture(64, 64)]


def small_tokenizer():
    words = tokenizers.Tokenizer(tokenizers.models.WordLevel({"<unk>": 0, "Read": 1}, "<unk>"))
    words.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=words,
        pad_token="<pad>",
        bos_token="<s>",
        eos_token="</s>",
        extra_special_tokens=NAMED_TOKENS,
        model_input_names=["input_ids", "attention_mask"],
    )
    tokenizer.add_tokens(["[IMG]", "<imgpad>", "<fake_token_around_image>", "<global-img>"], special_tokens=True)
    return tokenizer


def processors(name, **options):
    """The Processor around the stock image processor, and around ours."""
    family, settings, own, _ = PROCESSORS[name]
    kind = transformers_class(f"{name}Processor")
    if name == "SmolVLM":
        pytest.importorskip("num2words")
    if name in VIDEO_PROCESSORS:
        pytest.importorskip("torchvision")
        own = own | {"video_processor": transformers_class(f"{VIDEO_PROCESSORS[name]}VideoProcessor")()}
    pair = stock_and_ours(family, settings, **options)
    return [kind(image_processor=each, tokenizer=small_tokenizer(), **own) for each in pair]


def prompts(processor, counts):
    token = getattr(processor, "image_token", "")
    return [f"{token * count} Read" for count in counts]


def call(processor, **arguments):
    images = IMAGES if "GotOcr2" in type(processor).__name__ else [[image] for image in IMAGES]
    text = None if "GotOcr2" in type(processor).__name__ else prompts(processor, [1, 1, 1])
    return processor(images=images, text=text, padding=True, **copy.deepcopy(arguments))


@pytest.mark.parametrize("name", PROCESSORS)
@pytest.mark.parametrize("tensors", ["pt", None])
def test_the_processor_gives_the_same(name, tensors, device):
    stock, ours = processors(name, device=device)
    assert {*ours.model_input_names} == {*stock.model_input_names}
    usual, overridden = (call(stock, return_tensors=tensors, **given) for given in ({}, PROCESSORS[name][3]))
    assert_same(call(ours, return_tensors=tensors), usual)
    assert_same(call(ours, return_tensors=tensors, **PROCESSORS[name][3]), overridden)
    with pytest.raises(AssertionError):  # The override reaches the pixels.
        assert_same(usual["pixel_values"], overridden["pixel_values"])


@pytest.mark.parametrize("name", PROCESSORS)
def test_the_processor_takes_half_precision(name, device):
    dtype = torch.float16 if name == "Llava" else torch.bfloat16  # LlavaProcessor gives the pixels to NumPy.
    stock, ours = processors(name, device=device, dtype=dtype)
    assert_same(call(ours, return_tensors="pt"), call(stock, return_tensors="pt").to(dtype))


@pytest.mark.parametrize("name", ["Gemma3", "GraniteDocling", "Idefics3", "Qwen2VL", "SmolVLM"])
def test_a_sample_may_have_no_image_or_several(name, device):
    stock, ours = processors(name, device=device)
    arguments = {"images": [[], IMAGES[:2], IMAGES[2:]], "padding": True, "return_tensors": "pt"}
    text = prompts(stock, [0, 2, 1])
    assert_same(ours(text=text, **arguments), stock(text=text, **arguments))


@pytest.mark.parametrize("name", ["GraniteDocling", "Idefics3", "InternVL", "LlavaNext", "Pixtral", "Qwen2VL"])
def test_token_counts(name):
    stock, ours = processors(name)
    sizes = [(image.height, image.width) for image in IMAGES]
    expected = stock._get_num_multimodal_tokens(image_sizes=sizes)
    assert ours._get_num_multimodal_tokens(image_sizes=sizes) == expected
    assert min(expected.num_image_tokens) > 0


@pytest.mark.parametrize("name", ["Gemma3", "Idefics3", "Pixtral", "Qwen2VL"])
def test_a_saved_processor_is_the_stock_one(name, tmp_path):
    stock, ours = processors(name, device="cpu", dtype="bfloat16", threads=1)
    for folder, processor in (("stock", stock), ("ours", ours)):
        call(processor, return_tensors="pt")
        processor.save_pretrained(tmp_path / folder)
    saved = {path.name: path.read_bytes() for path in (tmp_path / "ours").iterdir()}
    assert saved == {path.name: path.read_bytes() for path in (tmp_path / "stock").iterdir()}

    loaded = transformers.AutoProcessor.from_pretrained(tmp_path / "ours")
    loaded.image_processor = tilefeed.ImageProcessor.from_pretrained(tmp_path / "ours")
    expected = call(stock, return_tensors="pt")
    assert_same(call(loaded, return_tensors="pt"), expected)
    assert_same(call(pickle.loads(pickle.dumps(loaded)), return_tensors="pt"), expected)
    assert "tilefeed.ImageProcessor" in repr(loaded)
