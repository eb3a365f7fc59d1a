"""Folders that vLLM takes for models: a real family's config and `Processor`, a tiny tokenizer, and no weights."""

from pathlib import Path
from typing import Any, NamedTuple

import tokenizers
import transformers

QWEN_TOKENS = {
    "image_token": "<|image_pad|>",
    "video_token": "<|video_pad|>",
    "vision_start_token": "<|vision_start|>",
    "vision_end_token": "<|vision_end|>",
}
QWEN_IMAGE, QWEN_VIDEO = (f"<|vision_start|><|{kind}_pad|><|vision_end|>" for kind in ("image", "video"))
SMOL_TOKENS = {"fake_image_token": "<fake_token_around_image>", "global_image_token": "<global-img>"}
LLAVA_TOKENS = {"image_token": "<image>", "video_token": "<video>"}
HALF = {"image_mean": [0.5] * 3, "image_std": [0.5] * 3}
WORDS = ["<unk>", "<pad>", "<s>", "</s>", "Read", "\n", "\n\n"]
TEMPLATE = (
    "{% for message in messages %}{% for part in message.content %}{% if part.type == 'image' %}IMAGE"
    "{% elif part.type == 'video' %}VIDEO{% else %} {{ part.text }}{% endif %}{% endfor %}{% endfor %}"
)


class Family(NamedTuple):
    tokens: dict[str, str]
    image: str
    """What stands for an image in a prompt."""
    video: str
    """The same for a clip, or empty if vLLM serves none for it."""
    parts: dict[str, tuple[str, dict[str, Any]]]
    """The classes within its `Processor`, with their settings."""
    settings: dict[str, Any]


def _parts(image: str, image_settings: dict[str, Any], video: str = "", **video_settings: Any) -> Any:
    parts = {"image_processor": (f"{image}ImageProcessor", image_settings)}
    return parts | ({"video_processor": (f"{video}VideoProcessor", video_settings)} if video else {})


FAMILIES = {
    "Qwen2_5_VL": Family(QWEN_TOKENS, QWEN_IMAGE, QWEN_VIDEO, _parts("Qwen2VL", {}, "Qwen2VL"), {}),
    "Qwen3VL": Family(
        QWEN_TOKENS,
        QWEN_IMAGE,
        QWEN_VIDEO,
        _parts(
            "Qwen2VL",
            {"patch_size": 16, "min_pixels": 65536, "max_pixels": 16777216, **HALF},
            "Qwen3VL",
            size={"shortest_edge": 4096, "longest_edge": 25165824},
        ),
        {},
    ),
    "SmolVLM": Family(
        LLAVA_TOKENS | SMOL_TOKENS,
        "<image>",
        "",
        _parts("SmolVLM", {"size": {"longest_edge": 2048}, "max_image_size": {"longest_edge": 512}}, "SmolVLM"),
        {"image_seq_len": 64},
    ),
    "Gemma3": Family(
        {"image_token": "<image_soft_token>", "boi_token": "<start_of_image>", "eoi_token": "<end_of_image>"},
        "<start_of_image>",
        "",
        _parts("Gemma3", {"size": 896}),
        {},
    ),
    "Llava": Family(
        LLAVA_TOKENS,
        "<image>",
        "",
        _parts("CLIP", {"size": {"shortest_edge": 336}, "crop_size": 336}),
        {"patch_size": 14, "vision_feature_select_strategy": "default", "num_additional_image_tokens": 1},
    ),
    "LlavaOnevision": Family(
        LLAVA_TOKENS,
        "<image>",
        "<video>",
        _parts("LlavaOnevision", {}, "LlavaOnevision"),
        {"num_image_tokens": 729, "vision_feature_select_strategy": "full"},
    ),
}


def _tokenizer(named: dict[str, str]) -> Any:
    words = tokenizers.Tokenizer(tokenizers.models.WordLevel({word: at for at, word in enumerate(WORDS)}, "<unk>"))
    words.pre_tokenizer = tokenizers.pre_tokenizers.Split(" ", "removed")
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=words,
        unk_token="<unk>",
        pad_token="<pad>",
        bos_token="<s>",
        eos_token="</s>",
        extra_special_tokens=named,
    )
    places = [f"<row_{row}_col_{col}>" for row in range(1, 7) for col in range(1, 7)]
    tokenizer.add_tokens([*places, "\n\n\n\n", "\n\n\n", "\n\n", "\n"])
    return tokenizer


def write_model(name: str, parent: Path) -> Path:
    family, folder = FAMILIES[name], parent / name
    tokenizer = _tokenizer(family.tokens)
    processor = getattr(transformers, f"{name}Processor")(
        tokenizer=tokenizer,
        chat_template=TEMPLATE.replace("IMAGE", family.image).replace("VIDEO", family.video),
        **{part: getattr(transformers, kind)(**settings) for part, (kind, settings) in family.parts.items()},
        **family.settings,
    )
    processor.save_pretrained(folder)
    config = getattr(transformers, f"{name}Config")(architectures=[f"{name}ForConditionalGeneration"], dtype="bfloat16")
    for role, token in family.tokens.items():
        if hasattr(config, f"{role}_id"):
            setattr(config, f"{role}_id", tokenizer.convert_tokens_to_ids(token))
    config.get_text_config().max_position_embeddings = 32768
    if name == "SmolVLM":
        config.vision_config.update({"image_size": 512, "patch_size": 16})
        config.scale_factor = 4
    config.save_pretrained(folder)
    return folder
