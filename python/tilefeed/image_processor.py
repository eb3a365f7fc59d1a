"""A stand-in for transformers' image processors."""

import copy
import functools
import json
import os
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NoReturn

import transformers
from transformers import BaseImageProcessor
from transformers.image_processing_base import BatchFeature

# In transformers 5.17 the top-level name demands torchvision, which most Pillow classes do without.
from transformers.models.auto.image_processing_auto import AutoImageProcessor

from ._hf.call import Call, Options, checked_device
from ._hf.families import family_named, family_of, stock_class
from ._hf.settings import check_arguments
from ._options import Match

_HUB_ARGUMENTS = ("cache_dir", "force_download", "local_files_only", "proxies", "revision", "subfolder", "token")
_OPTIONS = ("device", "dtype", "match", "threads")
_NO_HOOK = (
    f"transformers {transformers.__version__} does not call _preprocess_image_like_inputs, which "
    "tilefeed.ImageProcessor depends on; upgrade tilefeed, or use tilefeed.preprocess"
)


class _Merged(Exception):
    """Carries a call's settings out of the stock class."""

    def __init__(self, settings: dict[str, Any]) -> None:
        self.settings = settings


class ImageProcessor(BaseImageProcessor):  # type: ignore[misc]
    """Gives the keys, shapes, dtypes and bits of a model's Pillow image processor.

    An instance also derives from that processor's class. So the attributes, the rules for arguments and the token
    counts are those of the installed transformers, and only the work on pixels is tilefeed's.

    Args:
        stock: transformers' processor, of either back end. Its settings are copied.
        device: where `pixel_values` is made. None is the stock processor's `device`, or else where the images are.
        dtype: "float32", "float16" or "bfloat16", or torch's or NumPy's type. None is the stock processor's.
        match: "pillow13", "pillow12" or "torchvision". None is the installed Pillow.
        threads: for the CPU. 0 is all the process's CPUs.
    """

    # A slot is not among the attributes, which are compared, copied and saved.
    __slots__: Any = ("_latest_call",)
    _latest_call: Call

    # Of the class that `_stand_in` makes.
    _family: str
    _base: type["ImageProcessor"]

    def __new__(cls, stock: BaseImageProcessor, *args: Any, **options: Any) -> "ImageProcessor":
        family = stock._family if isinstance(stock, ImageProcessor) else family_of(stock)
        return _blank(vars(cls).get("_base", cls), family)

    def __init__(
        self,
        stock: BaseImageProcessor,
        *,
        device: Any = None,
        dtype: Any = None,
        match: Match | None = None,
        threads: int = 0,
    ) -> None:
        self.__dict__.update(copy.deepcopy(vars(stock)))
        # This is a stock setting, so a call can override it.
        self.device = _device_of(stock) if device is None else checked_device(device)
        self._options = Options.checked(dtype, match, threads)

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: str | os.PathLike[str], **kwargs: Any) -> "ImageProcessor":
        """Loads a folder, a config file or a hub id.

        Takes the constructor's options, the hub's such as `revision`, and settings that replace the model's.
        """
        options, hub = _take(kwargs, _OPTIONS), _take(kwargs, _HUB_ARGUMENTS)
        if "backend" in kwargs or "use_fast" in kwargs:
            raise TypeError('backend and use_fast are not taken; for torchvision\'s bits pass match="torchvision"')
        if kwargs.pop("trust_remote_code", False):
            raise ValueError("trust_remote_code is on, but only transformers' own image processors have a stand-in")
        stock = AutoImageProcessor.from_pretrained(
            pretrained_model_name_or_path, backend="pil", trust_remote_code=False, **hub, **copy.deepcopy(kwargs)
        )
        check_arguments(family_of(stock), kwargs)
        return cls(stock, **options)

    @classmethod
    def from_dict(cls, image_processor_dict: Mapping[str, Any], **kwargs: Any) -> "ImageProcessor":
        """As `from_pretrained`, from the content of a `preprocessor_config.json` that names its class."""
        options, config = _take(kwargs, _OPTIONS), copy.deepcopy(dict(image_processor_dict))
        family = family_named(config.get("image_processor_type") or config.get("feature_extractor_type"))
        check_arguments(family, kwargs)
        return cls(stock_class(family).from_dict(config, **copy.deepcopy(kwargs)), **options)

    @classmethod
    def from_json_file(cls, json_file: str | os.PathLike[str]) -> "ImageProcessor":
        return cls.from_dict(json.loads(Path(json_file).read_bytes()))

    def preprocess(self, images: Any, **kwargs: Any) -> BatchFeature:
        """Takes the stock processor's arguments. One that cannot be honoured is an error."""
        call = getattr(self, "_latest_call", None)
        if call is None or not call.serves(self, kwargs):
            call = self._latest_call = Call(self, kwargs, self._merged_settings(kwargs))
        images = self._prepare_images_structure(images)
        if not any(map(_has_pixels, images)):
            # With no pixels to make, some classes raise and others give empty lists.
            return self._preprocess(images, **call.settings)
        return call.run(self, images)

    def _merged_settings(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """Lets the stock class merge the arguments with its attributes and check them, by calling it on no image."""
        check_arguments(self._family, arguments)
        if not hasattr(super(), "_preprocess_image_like_inputs"):
            raise RuntimeError(_NO_HOOK)
        try:
            super().preprocess([], **arguments)
        except _Merged as merged:
            return merged.settings
        raise RuntimeError(_NO_HOOK)

    def _preprocess_image_like_inputs(self, images: Any, **settings: Any) -> NoReturn:
        """transformers calls this private hook once it has the settings, and before it touches an image."""
        raise _Merged(settings)

    def to_dict(self) -> dict[str, Any]:
        """The stock processor's config, so that a saved folder loads without tilefeed and without a GPU."""
        config: dict[str, Any] = super().to_dict()
        _take(config, ("device", "_options"))
        return config | {"image_processor_type": f"{self._family}ImageProcessor"}

    def __repr__(self) -> str:
        options = {"device": self.device} | self._options._asdict()
        listed = ", ".join(f"{name}={value!r}" for name, value in options.items())
        return f"tilefeed.ImageProcessor({listed}) {self.to_json_string()}"

    def __reduce__(self) -> tuple[Any, ...]:
        return _blank, (self._base, self._family), vars(self)


def _device_of(stock: Any) -> str | None:
    device = getattr(stock, "device", None)
    try:
        return checked_device(device)
    except ValueError:
        warnings.warn(
            f"the stock processor's device is {device}, where tilefeed cannot run, so it is ignored", stacklevel=3
        )
        return None


def _has_pixels(image_or_sample: Any) -> bool:
    return not isinstance(image_or_sample, (list, tuple)) or len(image_or_sample) > 0


def _take(arguments: dict[str, Any], names: tuple[str, ...]) -> dict[str, Any]:
    return {name: arguments.pop(name) for name in names if name in arguments}


@functools.cache
def _stand_in(base: Any, family: str) -> type[ImageProcessor]:
    members = {"_base": base, "_family": family, "__module__": base.__module__, "__doc__": base.__doc__}
    return type(base.__name__, (base, stock_class(family)), members)


def _blank(base: Any, family: str) -> ImageProcessor:
    """Pickles name this function."""
    return object.__new__(_stand_in(base, family))
