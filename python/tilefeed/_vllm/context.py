"""The one place where vLLM runs a `Processor` on pixels. Elsewhere, as in counting tokens, the stock one stays."""

import copy
import functools
import logging
from collections.abc import Mapping
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import torch
from transformers import ProcessorMixin
from vllm.multimodal.processing import InputProcessingContext

from .._options import installed_match
from ..image_processor import ImageProcessor
from ..video_processor import VideoProcessor
from . import logger

_INPUTS = {"image_processor": "images", "video_processor": "videos"}
# These pass the pixels on untouched, so tilefeed may write the model's dtype at once. Others get float32 to work on,
# which vLLM then rounds to the same bits.
_PASS_PIXELS_ON = ("Gemma3Processor", "Qwen2_5_VLProcessor", "Qwen3VLProcessor", "SmolVLMProcessor")
_LONGEST_CAUSE = 300


class _StandIns(NamedTuple):
    settings: dict[str, Any]
    """Those of the stock processor when they were made. Some of vLLM's models change them later."""
    by_options: dict[tuple[Any, int], Any]


_stand_ins: WeakKeyDictionary[Any, _StandIns] = WeakKeyDictionary()


@functools.lru_cache(maxsize=256)
def _log_once(level: int, message: str) -> None:
    logger.log(level, message)


def _stand_in(stock: Any, attribute: str, dtype: Any) -> Any:
    known = _stand_ins.get(stock)
    if known is None or known.settings != vars(stock):
        known = _stand_ins[stock] = _StandIns(copy.deepcopy(vars(stock)), {})
    threads = torch.get_num_threads()  # vLLM sets it for the call.
    if (dtype, threads) not in known.by_options:
        options = {"device": "cpu", "dtype": dtype, "threads": threads}
        if attribute == "image_processor":
            options["match"] = "torchvision" if getattr(stock, "backend", None) == "torchvision" else installed_match()
        kind = ImageProcessor if attribute == "image_processor" else VideoProcessor
        known.by_options[dtype, threads] = kind(stock, **options)
    return known.by_options[dtype, threads]


class Context(InputProcessingContext):  # type: ignore[misc]
    __slots__ = ()

    def call_hf_processor(self, hf_processor: Any, data: Mapping[str, Any], kwargs: Mapping[str, Any] = {}) -> Any:
        ours = self._with_stand_ins(hf_processor, data, self.get_merged_mm_kwargs(kwargs))
        if ours is None:
            return super().call_hf_processor(hf_processor, data, kwargs)
        try:
            return super().call_hf_processor(ours, data, kwargs)
        except ValueError as error:
            cause = error.__cause__ or error
        # A bad request now fails with stock vLLM's own error.
        outputs = super().call_hf_processor(hf_processor, data, kwargs)
        self._report_stock("processor for some requests", cause)
        return outputs

    def _with_stand_ins(self, processor: Any, data: Mapping[str, Any], kwargs: Mapping[str, Any]) -> Any:
        """A copy of the `Processor` with tilefeed's parts for what is in `data`, or None if it would have none."""
        parts = {}
        for attribute, name in _INPUTS.items():
            if data.get(name) is None:
                continue
            try:
                parts[attribute] = self._part(processor, attribute, {**kwargs, **(kwargs.get(f"{name}_kwargs") or {})})
            except (TypeError, ValueError) as cause:
                self._report_stock(f"processor for {name}", cause)
            else:
                _log_once(logging.INFO, f"tilefeed preprocesses the {name} of {self.model_config.model}")
        if not parts:
            return None
        ours = copy.copy(processor)
        vars(ours).update(parts)
        return ours

    def _part(self, processor: Any, attribute: str, kwargs: Mapping[str, Any]) -> Any:
        stock = vars(processor).get(attribute) if isinstance(processor, ProcessorMixin) else None
        if stock is None:
            raise TypeError(f"vLLM calls a {type(processor).__name__}, which is not a Processor with an {attribute}")

        def setting(name: str) -> Any:
            return getattr(stock, name, None) if kwargs.get(name) is None else kwargs[name]

        if str(setting("device") or "cpu") != "cpu":
            raise ValueError("vLLM is set to run it on another device than the CPU, where its bits differ")
        # With both off, vLLM ships bytes and normalises on the device.
        makes_floats = setting("do_rescale") or setting("do_normalize")
        passes_on = type(processor).__name__ in _PASS_PIXELS_ON
        return _stand_in(stock, attribute, self.model_config.dtype if makes_floats and passes_on else None)

    def _report_stock(self, what: str, cause: BaseException) -> None:
        model = self.model_config.model
        _log_once(logging.WARNING, f"tilefeed leaves {model} its stock {what}: {str(cause)[:_LONGEST_CAUSE]}")
