"""Pages and photos to a vision tower's tensor, on the CPU or the GPU, with the bits of Hugging Face's processors."""

import importlib
from typing import TYPE_CHECKING

from . import _native
from ._batches import PageBatch, batches
from ._clips import Clip, ClipInfo, VideoPlan
from ._document import Document
from ._errors import CudaError, DecodeError, DecodeWarning, FallbackWarning, MatchWarning
from ._gpus import empty_cache
from ._memory import Tensor
from ._options import Size
from ._pages import Page
from ._plan import ImageInfo, Plan, TensorInfo, TensorPart
from ._prepared import PreparedPlan
from ._preprocess import Batch, plan, preprocess
from ._recipe import Recipe, presets
from ._video_recipe import VideoRecipe, video_presets

if TYPE_CHECKING:
    from .image_processor import ImageProcessor as ImageProcessor
    from .video_processor import VideoProcessor as VideoProcessor
else:

    def __getattr__(name: str) -> object:
        modules = {
            "ImageProcessor": ".image_processor",
            "VideoProcessor": ".video_processor",
        }  # They load transformers.
        if name not in modules:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(modules[name], __name__), name)


__version__ = _native.version()

# The two processors are left out, so that `import *` needs no transformers.
__all__ = [
    "Batch",
    "Clip",
    "ClipInfo",
    "CudaError",
    "DecodeError",
    "DecodeWarning",
    "Document",
    "FallbackWarning",
    "ImageInfo",
    "MatchWarning",
    "Page",
    "PageBatch",
    "Plan",
    "PreparedPlan",
    "Recipe",
    "Size",
    "Tensor",
    "TensorInfo",
    "TensorPart",
    "VideoPlan",
    "VideoRecipe",
    "batches",
    "empty_cache",
    "plan",
    "preprocess",
    "presets",
    "video_presets",
]
