"""A plan that is ready to run on one device, again and again."""

import json
from typing import Any

from . import _gpus, _native, _torch
from ._inputs import Images, Inputs
from ._options import Channels, Framework, checked_threads, device_name
from ._pickles import versioned
from ._plan import Plan
from ._recipe import Recipe
from ._target import Out, Target

# A CUDA graph reads a prepared plan's device memory each time it is replayed, and nothing tells when it is gone.
_captured: "set[_native.PreparedPlan]" = set()


class PreparedPlan:
    """Runs a plan on images of its sizes. `Plan.prepare` makes one. Threads and streams may share it.

    With torch tensors on a GPU, a call only launches kernels, so `torch.cuda.graph` can capture it. Under
    `torch.compile` and `torch.export` it is the operator `torch.ops.tilefeed.preprocess`.
    """

    def __init__(self, plan: Plan, gpu: int | None) -> None:
        self._plan = plan
        self._gpu = gpu
        self._device = device_name(gpu)
        self._has_several_tensors = len(plan._recipe._handle.tensor_names()) > 1
        self._text = plan_as_text(plan)
        if gpu is not None:
            device = _gpus.get(gpu)
            self._handle = device.native.prepare(plan._handle, device.own_stream())

    @property
    def plan(self) -> Plan:
        return self._plan

    @property
    def device(self) -> str:
        """`"cpu"` or `"cuda:N"`."""
        return self._device

    def __call__(
        self,
        images: Images,
        *,
        channels: Channels | None = None,
        threads: int = 0,
        framework: Framework | None = None,
        out: Out | None = None,
    ) -> Any:
        """Returns `pixel_values`, or for a model with several tensors, a dict of them by name.

        The arguments are those of `preprocess`, with images of the plan's sizes.
        """
        if _torch.is_compiling():
            from .ops import traced_call

            tensors = traced_call(self._plan, self._text, self._device, images, channels, out)
        else:
            tensors = self._run(images, channels, threads, framework, out)
        return dict(zip(self._plan._shapes, tensors, strict=True)) if self._has_several_tensors else tensors[0]

    def _run(
        self,
        images: Images,
        channels: Channels | None,
        threads: int = 0,
        framework: Framework | None = None,
        out: Out | None = None,
    ) -> list[Any]:
        threads = checked_threads(threads)
        inputs = Inputs(images, channels)
        target = Target(inputs.places, self._device, self._plan.dtype, framework, out)
        pixels = inputs.pixels(self._plan._recipe, target.stream, threads)
        if self._gpu is None or not all(map(_native.Pixels.is_on_gpu, pixels)):
            return target.run(self._plan, pixels, threads)
        if _gpus.get(self._gpu).native.is_capturing(target.stream):
            _captured.add(self._handle)
        return target.run_prepared(self._plan, self._handle, pixels)

    def __reduce__(self) -> tuple[object, ...]:
        return versioned(PreparedPlan, self._plan, self._gpu)

    def __repr__(self) -> str:
        return f"<tilefeed.PreparedPlan on {self._device}: {self._plan.dtype} {self._plan.shape}>"


def plan_as_text(plan: Plan) -> str:
    """An operator cannot take a Python object, so it takes this. Exported programs store it."""
    recipe, sizes, dtype, layout, padded, images_per_sample = plan._arguments
    options = {"dtype": dtype, "layout": layout, "padded": bool(padded), "images_per_sample": images_per_sample}
    return json.dumps({"version": 1, "settings": recipe.settings, "match": recipe.match, "sizes": sizes} | options)


def plan_from_text(text: str) -> Plan:
    arguments = json.loads(text)
    if (version := arguments.pop("version")) != 1:
        raise ValueError(f"the plan has version {version}, which a later tilefeed wrote; upgrade tilefeed")
    return Plan(Recipe(arguments.pop("settings"), match=arguments.pop("match")), **arguments)
