"""A stand-in for transformers' video processors."""

import copy
import functools
import os
import warnings
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import torchvision
import transformers
from transformers import AutoVideoProcessor, BaseVideoProcessor, BatchFeature

from ._errors import FallbackWarning, Lacking
from ._hf import video_call
from ._hf.call import Options, checked_device
from ._hf.classes import batch_feature_of
from ._hf.fallback import converted
from ._hf.machine import is_before
from ._hf.video_inputs import Video, sample, settle_channels, videos_in
from ._pickles import versioned
from ._recipe import Model
from ._video_recipe import VideoRecipe, is_video_processor, spec_of_video, video_presets

_OPTIONS = ("device", "dtype", "threads")
_HOOKS = ("_decode_and_sample_videos", "_prepare_input_videos", "_preprocess")


class _Prepared(NamedTuple):
    """What passes from one hook to the next."""

    videos: list[Video]
    converts: bool
    device: str | None


def _load(model: Any, **kwargs: Any) -> Any:
    """The stock video processor."""
    stock = getattr(model, "video_processor", model)
    if not is_video_processor(stock):
        if isinstance(model, os.PathLike) or (isinstance(model, str) and model not in video_presets()):
            return AutoVideoProcessor.from_pretrained(model, **kwargs)
        config = dict(model) if isinstance(model, Mapping) else VideoRecipe(model).settings
        VideoRecipe(config)  # Refuses a class by its name.
        if config.get("video_sampling") is None:
            config.pop("video_sampling", None)  # SmolVLM's class takes it absent, but not null.
        return getattr(transformers, config["video_processor_type"]).from_dict(copy.deepcopy(config), **kwargs)
    return type(stock).from_dict(stock.to_dict(), **kwargs) if kwargs else stock


class VideoProcessor(BaseVideoProcessor):  # type: ignore[misc]
    """Gives the keys, shapes, dtypes and bits that a model's video processor gives on a CPU.

    An instance also derives from that processor's class. So its attributes, its rules for arguments, its sampling and
    its loading of files are those of the installed transformers, and only the work on pixels is tilefeed's.

    Args:
        stock: transformers' processor, whose settings are copied, or any model that `VideoRecipe` takes.
        device: where the pixels are made. None is the stock processor's `device`, or else where the frames are.
        dtype: "float32", "float16" or "bfloat16", or torch's or NumPy's type. None is the stock processor's.
        threads: for the CPU. 0 is all the process's CPUs.
    """

    __slots__: Any = ("_loaded",)  # Passes from `__new__` to `__init__`, and is not among the attributes.
    _loaded: Any
    _stock_class: Any

    def __new__(cls, stock: Model, **options: Any) -> "VideoProcessor":
        # The object's class depends on the model, so the model is loaded here.
        loaded = _load(stock)
        blank = _blank(spec_of_video(loaded).name)
        blank._loaded = loaded
        return blank

    def __init__(self, stock: Model, *, device: Any = None, dtype: Any = None, threads: int = 0) -> None:
        loaded = self._loaded
        del self._loaded
        self.__dict__.update(
            copy.deepcopy(vars(loaded)),
            device=checked_device(getattr(loaded, "device", None) if device is None else device),
            _options=Options.checked(dtype, "torchvision", threads, {}),
        )

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: Model, **kwargs: Any) -> "VideoProcessor":
        """Takes the constructor's options, the hub's such as `revision`, and settings that replace the model's."""
        options = {name: kwargs.pop(name) for name in _OPTIONS if name in kwargs}
        if kwargs.pop("trust_remote_code", False):
            raise ValueError("trust_remote_code is on, but only transformers' own video processors have a stand-in")
        return VideoProcessor(_load(pretrained_model_name_or_path, **kwargs), **options)

    @classmethod
    def from_dict(cls, video_processor_dict: Mapping[str, Any], **kwargs: Any) -> "VideoProcessor":
        """As `from_pretrained`, from the content of a config that names its class."""
        return cls.from_pretrained(video_processor_dict, **kwargs)

    # transformers' `preprocess` calls these three private hooks in turn.

    def _decode_and_sample_videos(
        self,
        videos: Any,
        video_metadata: Any,
        do_sample_frames: bool | None = None,
        sample_indices_fn: Callable[..., Any] | None = None,
    ) -> tuple[list[Video], Any]:
        if (found := videos_in(videos)) is not None:
            return found, sample(found, video_metadata, sample_indices_fn if do_sample_frames else None)
        if isinstance(videos, list | tuple) and not any(videos):
            raise ValueError("there is no video, or it has no frames")
        decoded, metadata = super()._decode_and_sample_videos(
            videos, video_metadata, do_sample_frames, sample_indices_fn
        )
        return list(map(Video, decoded)), metadata

    def _prepare_input_videos(
        self, videos: list[Video], do_convert_rgb: bool | None = None, input_data_format: Any = None, device: Any = None
    ) -> _Prepared:
        settle_channels(videos, input_data_format)
        return _Prepared(videos, bool(do_convert_rgb), checked_device(device))

    def _preprocess(self, videos: _Prepared, **settings: Any) -> BatchFeature:
        given, converts, device = videos
        try:
            data = video_call.run(self, spec_of_video(self), given, settings, converts, device)
        except Lacking as cause:
            return self._fall_back(cause, videos, settings)
        return batch_feature_of(self._stock_class._preprocess)(data, tensor_type=settings["return_tensors"])

    def _fall_back(self, cause: Lacking, prepared: _Prepared, settings: dict[str, Any]) -> BatchFeature:
        """Runs the stock class on the CPU, and moves its pixels to where tilefeed's would be."""
        given, converts, device = prepared
        stock = object.__new__(self._stock_class)
        vars(stock).update(vars(self))
        try:
            tensors = [video.as_tensor() for video in given]
            videos = stock._prepare_input_videos(tensors, converts, f"channels_{given[0].channels}")
            outputs = stock._preprocess(videos=videos, **settings)
        except Exception as error:
            raise cause from error
        warnings.warn(f"the stock processor ran this call, at its own speed: {cause}", FallbackWarning, stacklevel=4)
        if device is None and getattr(given[0].first(), "is_cuda", False):
            device = str(given[0].first().device)
        outputs.update(
            {name: converted(outputs[name], device, self._options.dtype) for name in outputs if "pixel_values" in name}
        )
        return outputs

    def to_dict(self) -> dict[str, Any]:
        """The stock processor's config, so that a saved folder loads without tilefeed and without a GPU."""
        config = {name: value for name, value in super().to_dict().items() if name not in ("device", "_options")}
        return config | {"video_processor_type": self._stock_class.__name__}

    def __repr__(self) -> str:
        dtype, _, threads, _ = self._options
        options = f"device={self.device!r}, dtype={dtype!r}, threads={threads}"
        return f"tilefeed.VideoProcessor({options}) {self.to_json_string()}"

    def __reduce__(self) -> tuple[Any, ...]:
        return *versioned(_blank, spec_of_video(self).name), vars(self)


@functools.cache
def _stand_in(family: str) -> type[VideoProcessor]:
    # Older video classes have other steps, and an older torchvision has no Lanczos filter.
    if is_before(transformers, 5, 25) or is_before(torchvision, 0, 27):
        raise ValueError(
            "tilefeed.VideoProcessor needs transformers 5.25 and torchvision 0.27 or later, "
            f"not {transformers.__version__} and {torchvision.__version__}"
        )
    stock = getattr(transformers, f"{family}VideoProcessor")
    if not all(hasattr(stock, hook) for hook in _HOOKS):
        raise RuntimeError(
            f"transformers {transformers.__version__} lacks one of {', '.join(_HOOKS)}; upgrade tilefeed"
        )
    return type("VideoProcessor", (VideoProcessor, stock), {"_stock_class": stock, "__module__": __name__})


def _blank(family: str) -> VideoProcessor:
    """Pickles name this function."""
    return object.__new__(_stand_in(family))
