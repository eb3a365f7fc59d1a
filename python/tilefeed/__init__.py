"""Pages and photos to a vision tower's tensor, on the CPU or the GPU, with the bits of Hugging Face's processors."""

from typing import TYPE_CHECKING

from . import _native
from ._batches import PageBatch, batches
from ._document import Document
from ._errors import CudaError, DecodeError, DecodeWarning, FallbackWarning, MatchWarning
from ._gpus import empty_cache
from ._memory import Tensor
from ._options import Size
from ._pages import Page
from ._plan import ImageInfo, Plan, TensorInfo, TensorPart, plan
from ._prepared import PreparedPlan
from ._preprocess import Batch, preprocess
from ._recipe import Recipe, presets

if TYPE_CHECKING:
    from .image_processor import ImageProcessor as ImageProcessor
else:

    def __getattr__(name: str) -> object:
        if name != "ImageProcessor":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from .image_processor import ImageProcessor  # It loads transformers.

        return ImageProcessor


__version__ = _native.version()

# ImageProcessor is left out, so that `import *` needs no transformers.
__all__ = [
    "Batch",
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
    "batches",
    "empty_cache",
    "plan",
    "preprocess",
    "presets",
]
