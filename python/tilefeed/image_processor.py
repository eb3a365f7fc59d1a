"""A stand-in for transformers' image processors."""

import copy
import functools
import json
import os
import warnings
from collections.abc import Mapping
from itertools import zip_longest
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
import transformers
from transformers import BaseImageProcessor
from transformers.image_processing_base import BatchFeature

from ._errors import Lacking
from ._hf import legacy, timm
from ._hf.call import Call, Options, checked_device
from ._hf.classes import behaviour_of, further_inputs, is_legacy, known_settings, named_parameters, stock_class
from ._hf.fallback import fall_back, run_stock
from ._hf.loading import Loaded, load
from ._hf.settings import check_arguments
from ._options import Match
from ._pickles import versioned
from ._recipe import Model, Recipe
from ._stock import TIMM, family_of

_HUB_ARGUMENTS = ("cache_dir", "force_download", "local_files_only", "proxies", "revision", "subfolder", "token")
_OPTIONS = ("accept_difference", "device", "dtype", "match", "threads")
_ANY_IMAGE = np.zeros((2, 2, 3), np.uint8)
_LEAST_WORK = {"do_resize": False, "do_normalize": False, "input_data_format": "channels_last"}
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
        stock: transformers' processor, whose settings are copied, or any other name for a model that `Recipe` takes.
        device: where `pixel_values` is made. None is the stock processor's `device`, or else where the images are.
        dtype: "float32", "float16" or "bfloat16", or torch's or NumPy's type. None is the stock processor's.
        match: "pillow13", "pillow12" or "torchvision". None is the installed Pillow, with a warning if the stock
            processor is torchvision's.
        threads: for the CPU. 0 is all the process's CPUs.
        accept_difference: lets it differ from the stock processor where that one's bits depend on the machine.
    """

    # A slot is not among the attributes, which are compared, copied and saved.
    __slots__: Any = ("_latest_call", "_loaded")
    _latest_call: Call
    _loaded: Loaded  # Passes from `__new__` to `__init__`.

    # Of the class that `_stand_in` makes.
    _family: str
    _base: type["ImageProcessor"]

    def __new__(cls, stock: "Model | Loaded", *args: Any, **options: Any) -> "ImageProcessor":
        # The object's class depends on the model, so the model is loaded here.
        loaded = stock if isinstance(stock, Loaded) else load(stock, options.get("match"), {}, {})
        blank = _blank(vars(cls).get("_base", cls), family_of(loaded.stock))
        blank._loaded = loaded
        return blank

    def __init__(
        self,
        stock: "Model | Loaded",
        *,
        device: Any = None,
        dtype: Any = None,
        match: Match | None = None,
        threads: int = 0,
        accept_difference: bool = False,
    ) -> None:
        loaded = self._loaded
        del self._loaded
        own_settings = loaded.token_settings | ({"accept_difference": True} if accept_difference else {})
        self.__dict__.update(
            copy.deepcopy(vars(loaded.stock)),
            # This is a stock setting, so a call can override it.
            device=_device_of(loaded.stock) if device is None else checked_device(device),
            _options=Options.checked(dtype, match or loaded.match, threads, own_settings),
        )

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: Model, **kwargs: Any) -> "ImageProcessor":
        """Loads a hub id, a folder, a config file, a preset, or anything else that `Recipe` takes.

        Takes the constructor's options, the hub's such as `revision`, and settings that replace the model's.
        """
        options, hub = _take(kwargs, _OPTIONS), _take(kwargs, _HUB_ARGUMENTS)
        if "backend" in kwargs or "use_fast" in kwargs:
            raise TypeError('backend and use_fast are not taken; for torchvision\'s bits pass match="torchvision"')
        if kwargs.pop("trust_remote_code", False):
            raise ValueError("trust_remote_code is on, but only transformers' own image processors have a stand-in")
        return cls(load(pretrained_model_name_or_path, options.get("match"), kwargs, hub), **options)

    @classmethod
    def from_dict(cls, image_processor_dict: Mapping[str, Any], **kwargs: Any) -> "ImageProcessor":
        """As `from_pretrained`, from the content of a `preprocessor_config.json` that names its class."""
        options = _take(kwargs, _OPTIONS)
        return cls(load(image_processor_dict, options.get("match"), kwargs, {}), **options)

    @classmethod
    def from_json_file(cls, json_file: str | os.PathLike[str]) -> "ImageProcessor":
        return cls.from_dict(json.loads(Path(json_file).read_bytes()))

    @property
    def recipe(self) -> Recipe:
        """What a call with no arguments runs, for `tilefeed.plan` and `tilefeed.preprocess`."""
        if self._family == TIMM:
            return timm.recipe_of(self)
        return Call(self, {}, self._merged_settings({})).recipe

    def preprocess(self, images: Any, *further: Any, **kwargs: Any) -> BatchFeature:
        """Takes the stock processor's arguments. One that cannot be honoured is an error.

        Annotations, label maps and OCR are left to the stock class, which makes a call with them as slow as its own.
        So is a call whose pixels tilefeed has no way to make, with a `FallbackWarning`.
        """
        if self._family == TIMM:
            return timm.preprocess(self, images, *further, **kwargs)
        if is_legacy(self._family):
            further, kwargs = (), dict(zip(named_parameters(self._family), further, strict=False)) | kwargs
        try:
            return self._run(images, further, dict(kwargs))
        except Lacking as cause:
            device = checked_device(kwargs.get("device", self.device))
            return fall_back(cause, self, images, further, kwargs, device)

    def _run(self, images: Any, further: tuple[Any, ...], kwargs: dict[str, Any]) -> BatchFeature:
        behaviour, names = behaviour_of(self._family), further_inputs(self._family)
        named = _take(kwargs, names)
        given = [name for name, value in (*zip_longest(names, further), *named.items()) if value is not None]
        for name in behaviour.refused_arguments:
            if name in given or kwargs.get(name) is not None:
                raise Lacking(f"{name} changes the pixels in a way that tilefeed cannot")
        call = getattr(self, "_latest_call", None)
        if call is None or not call.serves(self, kwargs):
            call = self._latest_call = Call(self, kwargs, self._merged_settings(kwargs))
        needs_stock = call.needs_stock or any(name not in call.text_names for name in given)
        structured = [] if images is None and needs_stock else self._prepare_images_structure(images)
        if not any(map(_has_pixels, structured)):
            # With no pixels to make, some classes raise and others give empty lists.
            return run_stock(self, images, further, named | kwargs)
        if behaviour.counts_samples and isinstance(images, (list, tuple)) and isinstance(images[0], (list, tuple)):
            structured = [self._prepare_images_structure(sample) for sample in images if sample]
        ours = call.run(self, structured)
        if not needs_stock:
            if call.text_names:
                texts = run_stock(self, [_ANY_IMAGE], further, named | _LEAST_WORK)
                ours.update({name: texts[name] for name in call.text_names})
            return ours["pixel_values"] if behaviour.returns_bare_pixels else ours
        outputs = run_stock(self, images, further, named | kwargs)
        outputs.update({name: ours[name] for name in call.pixel_names if name in ours})
        return outputs

    def _merged_settings(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """Lets the stock class merge the arguments with its attributes and check them, in a call that the hook ends."""
        check_arguments(self._family, arguments)
        if is_legacy(self._family):
            return legacy.merged_settings(self, arguments)
        if not hasattr(super(), "_preprocess_image_like_inputs"):
            raise RuntimeError(_NO_HOOK)
        try:
            super().preprocess([_ANY_IMAGE], **arguments)
        except _Merged as merged:
            known = known_settings(self._family)
            return {name: value for name, value in merged.settings.items() if name in known}
        raise RuntimeError(_NO_HOOK)

    def _preprocess_image_like_inputs(self, images: Any, *further: Any, **settings: Any) -> NoReturn:
        """transformers calls this private hook once it has the settings, and before it touches an image."""
        raise _Merged(settings)

    def to_dict(self) -> dict[str, Any]:
        """The stock processor's config, so that a saved folder loads without tilefeed and without a GPU."""
        config: dict[str, Any] = super().to_dict()
        _take(config, ("device", "_options"))
        return config | {"image_processor_type": f"{self._family}ImageProcessor"}

    def __repr__(self) -> str:
        options = {"device": self.device} | self._options._asdict()
        del options["token_settings"]
        listed = ", ".join(f"{name}={value!r}" for name, value in options.items())
        return f"tilefeed.ImageProcessor({listed}) {self.to_json_string()}"

    def __reduce__(self) -> tuple[Any, ...]:
        return *versioned(_blank, self._base, self._family), vars(self)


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
    return type(
        base.__name__, (base, stock_class(family)), members | (legacy.members(family) if is_legacy(family) else {})
    )


def _blank(base: Any, family: str) -> ImageProcessor:
    """Pickles name this function."""
    return object.__new__(_stand_in(base, family))
