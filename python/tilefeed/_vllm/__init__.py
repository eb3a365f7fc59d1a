"""The vLLM plugin. vLLM calls `register` in each of its processes, through the entry point `vllm.general_plugins`."""

import logging
import os
from importlib.metadata import version

SUPPORTED = "0.35"

logger = logging.getLogger("vllm.tilefeed")  # Under vLLM's name, it has vLLM's handlers and level.


def register() -> None:
    if os.environ.get("TILEFEED_VLLM", "") in ("", "0"):
        return
    installed = version("vllm")
    if not installed.startswith(f"{SUPPORTED}."):
        logger.warning("tilefeed supports vLLM %s, so vLLM %s keeps its stock processors", SUPPORTED, installed)
        return
    from . import model_classes

    model_classes.stand_in_for_all(installed)
