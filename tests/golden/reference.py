"""Runs the real transformers classes for a model in cases/."""

import copy
import inspect
import itertools
from collections.abc import Sequence
from typing import Any
from unittest import mock

import torch
import transformers
from tokenizers import Tokenizer
from tokenizers.models import WordLevel

Json = dict[str, Any]


def make_tokenizer(prompt: Json) -> Any:
    """Knows the special tokens, and takes whatever stands between them for one unknown word."""
    words = dict.fromkeys(["?", *prompt["tokens"].values(), *prompt["counted"]])
    tokenizer = Tokenizer(WordLevel({word: number for number, word in enumerate(words)}, unk_token="?"))
    tokenizer.add_special_tokens(prompt["counted"])
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizer, bos_token="?", pad_token="?", extra_special_tokens=prompt["tokens"]
    )


class Reference:
    """The image processor, inside its whole `Processor` if the model has a prompt."""

    def __init__(self, model: Json, variant: str, backend: str) -> None:
        config = copy.deepcopy(model["config"])
        self.overrides: Json = copy.deepcopy(model["variants"][variant])
        self.is_flat: bool = model.get("flat", False)
        self.prompt: Json | None = model.get("prompt")
        settings = config.get("image_processor", config) | self.overrides
        name = settings.get("image_processor_type") or settings["feature_extractor_type"]
        name = name.replace("FeatureExtractor", "ImageProcessor").removesuffix("Fast")
        kind = getattr(transformers, name)
        self.image_processor = (getattr(transformers, f"{name}Pil", kind) if backend == "pil" else kind)(**settings)
        torch.set_num_threads(settings.get("torch_threads", 2))
        if self.prompt:
            whole = getattr(transformers, config["processor_class"])
            parts = (config if "image_processor" in config else {}) | self.overrides
            parts |= {
                "image_processor": self.image_processor,
                "tokenizer": make_tokenizer(self.prompt),
                "video_processor": transformers.BaseVideoProcessor(),
            }
            parts |= {key: getattr(transformers, name)() for key, name in self.prompt.get("parts", {}).items()}
            self.processor = whole(**{key: parts[key] for key in inspect.signature(whole).parameters if key in parts})

    def run(self, images: Sequence[Any], samples: Sequence[int], **forced: object) -> tuple[Json, int | None]:
        """The image processor's outputs, and the number of image tokens in all the prompts."""
        remaining = iter(images)
        nested = [list(itertools.islice(remaining, count)) for count in samples or [1] * len(images)]
        if not self.prompt:
            return dict(self.image_processor(list(images) if self.is_flat else nested, **forced)), None

        outputs: Json = {}
        preprocess = self.image_processor.preprocess

        def record(given: Any, **kwargs: Any) -> Any:
            """The Processor drops some outputs. An override wins over what it passes, unless it took that itself."""
            taken = inspect.signature(type(self.processor)).parameters
            passed = {key: value for key, value in kwargs.items() if key not in self.overrides or key in taken}
            result = preprocess(given, **(passed | forced))
            outputs.update(result)
            return result

        with mock.patch.object(self.image_processor, "preprocess", record):
            if "text" in self.prompt:
                text = [self.prompt["text"] * len(sample) or "?" for sample in nested]
                prompts = self.processor(images=nested, text=text, **self.prompt.get("arguments", {}))["input_ids"]
            else:
                prompts = self.processor(images=images)["input_ids"]
        counted = self.processor.tokenizer.convert_tokens_to_ids(self.prompt["counted"])
        return outputs, sum(int(token) in counted for prompt in prompts for token in prompt)
