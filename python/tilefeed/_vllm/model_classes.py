"""Registers tilefeed's processor for a model's class, at the moment when vLLM loads that class.

vLLM knows each architecture as "module:class", and imports only the one that it serves. This module takes the place of
each of those modules. It hands over vLLM's own class, so nothing changes in the engine.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from vllm import ModelRegistry

_stock_entries: dict[str, Any] = {}


def stand_in_for_all(vllm_version: str) -> None:
    for architecture, entry in list(ModelRegistry.models.items()):
        # An entry with no module is a class that another plugin has imported already.
        if getattr(entry, "module_name", __name__) == __name__:
            continue
        # vLLM caches facts about a class under this name, and they hold for one version only.
        name = f"{architecture}-{vllm_version}"
        _stock_entries[name] = entry
        ModelRegistry.register_model(architecture, f"{__name__}:{name}")


@dataclass(frozen=True)
class _InfoWithOurContext:
    stock: Callable[[Any], Any]

    def __call__(self, context: Any) -> Any:
        from .context import Context

        return self.stock(Context(context.model_config, context.tokenizer))


def __getattr__(name: str) -> Any:
    if name not in _stock_entries:
        raise AttributeError(name)
    model = _stock_entries[name].load_model_cls()
    # The registry has no public way to read what a class has registered. A model of text alone has nothing there.
    stock = getattr(model, "_processor_factory", None)
    if stock is not None and not isinstance(stock.info, _InfoWithOurContext):
        from vllm.multimodal import MULTIMODAL_REGISTRY

        info = _InfoWithOurContext(stock.info)
        MULTIMODAL_REGISTRY.register_processor(stock.processor, info=info, dummy_inputs=stock.dummy_inputs)(model)
    return model
