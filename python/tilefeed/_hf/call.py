"""What an `ImageProcessor` does with its images, once its settings are known."""

import copy
import functools
import operator
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from transformers.image_processing_base import BatchFeature
from transformers.image_utils import SizeDict

from .._errors import Lacking
from .._inputs import Inputs
from .._native import Form
from .._options import Framework, Match, checked_match, dtype_name, parse_device, resolved_device
from .._preprocess import preprocess
from .._recipe import Recipe
from . import legacy, machine
from .classes import behaviour_of, dtype_of_bytes, is_legacy, is_padded
from .inputs import channels_last, stay_gray
from .margin import without_margin
from .outputs import Arrangement
from .pieces import by_sample
from .settings import recipe_for, settings_in_effect


class Options(NamedTuple):
    """What an `ImageProcessor` has beyond the stock settings."""

    dtype: str | None
    match: Match
    threads: int
    token_settings: dict[str, Any] | None = None  # The first release's pickles lack it.

    @classmethod
    def checked(cls, dtype: Any, match: Match, threads: int, token_settings: dict[str, Any]) -> "Options":
        name = None if dtype is None else dtype_name(dtype)
        if name == "uint8":
            raise ValueError("dtype is uint8; for the resized bytes pass do_rescale=False and do_normalize=False")
        if operator.index(threads) < 0:
            raise ValueError(f"threads is {threads}; it must be 0, for all CPUs, or more")
        return cls(name, checked_match(match), threads, token_settings)


def checked_device(device: object) -> str | None:
    """As in transformers, a number is a GPU."""
    if device is None:
        return None
    name = f"cuda:{device}" if isinstance(device, int) else str(device)
    name = str(resolved_device(name))
    parse_device(name)
    return name


class _SameFields:
    """Equals a SizeDict whose fields are still the same. SizeDict's own comparison takes twenty times as long."""

    def __init__(self, size: SizeDict) -> None:
        self._fields = dict(vars(size))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, SizeDict) and vars(other) == self._fields


def _snapshot(values: Mapping[str, Any]) -> dict[str, Any]:
    """Equals `values` until one of them is changed, even in place."""
    return {
        name: _SameFields(value) if isinstance(value, SizeDict) else copy.deepcopy(value)
        for name, value in values.items()
    }


class Call:
    """All that follows from a processor's attributes and a call's arguments, so that the next call need not redo it.

    `settings` are those two as transformers has merged and checked them.
    """

    def __init__(self, stock: Any, arguments: Mapping[str, Any], settings: Mapping[str, Any]) -> None:
        self._made_from = _snapshot(vars(stock)), _snapshot(arguments), machine.torch_threads()
        self._family: str = stock._family
        self._options: Options = stock._options
        machine.check_class(stock._family)
        self.settings = settings = copy.deepcopy(settings_in_effect(stock, settings))
        self.recipe = self._recipe_with({})
        self._applied = applied = self.recipe.settings  # A class may lack a step, whatever the call says.
        machine.check_libraries(stock._family, applied)
        self._padded = is_padded(stock._family, settings["do_pad"])
        makes_floats = applied.get("do_rescale") or applied["do_normalize"]
        own = self.recipe._handle.stock_dtype()
        usual = "float32" if makes_floats else dtype_of_bytes(stock._family, self._options.match, self._padded)
        self._dtype = self._options.dtype or (usual if own is None else own.name)
        self._device = checked_device(settings["device"])
        self.needs_stock = any(settings[name] for name in behaviour_of(stock._family).left_to_stock)
        outputs = behaviour_of(stock._family).outputs
        masks = [each.name for each in outputs if each.form == Form.masks]
        self.pixel_names = [*self.recipe._handle.tensor_names(), *masks]
        self.text_names = [each.name for each in outputs if each.form == Form.text]
        self._arrangement = Arrangement(stock._family, self._padded, settings)

    def _recipe_with(self, changes: Mapping[str, Any]) -> Recipe:
        settings = {**self.settings, **changes}
        if settings.get("do_crop_margin"):
            settings["do_crop_margin"] = False  # `_read` does it.
        return recipe_for(self._family, settings, self._options.match, self._options.token_settings or {})

    @functools.cached_property
    def _gray_recipe(self) -> Recipe:
        """A list of one mean asks for one channel."""
        mean = self.settings["image_mean"] if self.settings["do_normalize"] else 0
        if "rescale_factor" not in self._applied:
            raise Lacking("this class gives one channel for a gray image only by itself; pass do_convert_rgb=True")
        return self._recipe_with({"image_mean": np.ravel(mean)})

    def _recipe_for(self, inputs: Inputs) -> Recipe:
        if self._family == "Owlv2" and self._options.match != "torchvision":
            machine.check_blurs(inputs.sizes(), self._applied)
        if is_legacy(self._family):
            legacy.check_heights(inputs.sizes(), self.settings)
        if stay_gray(inputs.items, self.settings):
            return self._gray_recipe
        if "planar_statistics" in self._applied and machine.sums_by_plane(inputs.items):
            return self._recipe_with({"planar_statistics": True})
        return self.recipe

    def _read(self, stock: Any, image: Any) -> Any:
        image = channels_last(stock, image, self.settings)
        return without_margin(image, self._options.match) if self.settings.get("do_crop_margin") else image

    def serves(self, stock: Any, arguments: Mapping[str, Any]) -> bool:
        try:
            return bool(self._made_from == (vars(stock), arguments, machine.torch_threads()))
        except (ValueError, RuntimeError):  # A setting is an array, whose comparison is not one truth value.
            return False

    def run(self, stock: Any, images: Sequence[Any]) -> BatchFeature:
        """`images` is a list of images, or of samples if the family pads by sample."""
        settings = self.settings
        nested = isinstance(images[0], (list, tuple))
        samples = [[self._read(stock, image) for image in sample] for sample in (images if nested else [images])]
        inputs = Inputs([image for sample in samples for image in sample], "last")
        for_bytes = self._recipe_for(inputs)
        recipe, dtype = inputs.adapt_floats(for_bytes, always=True), self._dtype
        if recipe is not for_bytes:
            machine.check_libraries(self._family, recipe.settings | (self._options.token_settings or {}))
            dtype = "float32" if dtype == "uint8" else dtype
        counts = list(map(len, samples))
        batch = preprocess(
            by_sample(inputs.items, counts) if nested else inputs.items,
            recipe,
            device=self._device,
            dtype=dtype,
            padded=self._padded,
            channels="last",
            threads=self._options.threads,
            framework=_framework(samples, self._device, dtype, settings["return_tensors"]),
        )
        return self._arrangement.apply(batch, counts)


def _framework(samples: Sequence[Sequence[Any]], device: str | None, dtype: str, wanted: str | None) -> Framework:
    """NumPy wherever it can hold the result, as in the stock processor: `BatchFeature` wraps an array for torch."""
    if wanted not in (None, "np", "pt"):
        raise ValueError(f'return_tensors is {wanted!r}; it must be "pt", "np" or None')
    if device is None:
        on_gpu = any(getattr(image, "is_cuda", False) for sample in samples for image in sample)
    else:
        on_gpu = device.startswith("cuda")
    needs_torch = on_gpu or dtype == "bfloat16"
    if wanted == "np" and needs_torch:
        raise ValueError(f'return_tensors is "np", but NumPy cannot hold {"a tensor on a GPU" if on_gpu else dtype}')
    return "torch" if needs_torch else "numpy"
