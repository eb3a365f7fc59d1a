"""Where a call runs and what it writes to: the device, the stream and the output."""

import functools
import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias, get_args

from . import _arrays, _gpus, _native, _torch
from ._arrays import Place
from ._host_memory import SMALLEST_BYTES, empty_host
from ._memory import Tensor
from ._options import Framework, device_name, dtype_name, one_of, parse_device
from ._plan import Plan

Out: TypeAlias = _arrays.SupportsDLPack | Mapping[str, _arrays.SupportsDLPack]


class _Choices(NamedTuple):
    dtype: str
    framework: str
    gpu: int | None
    uses_torchs_gpu: bool
    """Whether torch's current GPU, which may change between calls, takes the place of `gpu`."""
    uses_torchs_stream: bool
    waits: bool
    """Whether the call must wait for its work. Only torch's allocator knows not to reuse memory that a stream needs."""


def _choose_framework(framework: Framework | None, numpy_can_hold: bool, given_torch: bool, torch_loaded: bool) -> str:
    if framework is None:
        return "torch" if given_torch else "numpy" if numpy_can_hold else "torch" if torch_loaded else "dlpack"
    if one_of("framework", framework, get_args(Framework)) == "numpy" and not numpy_can_hold:
        raise ValueError("NumPy has neither bfloat16 nor GPU memory; pass framework='torch' or framework='dlpack'")
    return framework


@functools.lru_cache(maxsize=64)
def _choose(
    arrays: frozenset[Place], out: Place | None, device: Any, dtype: Any, framework: Any, torch_loaded: bool
) -> _Choices:
    """A program passes the same arguments again and again, so the answers are kept."""
    if out is not None and framework is not None:
        raise ValueError("out is what is returned, so framework must not be given with it")
    name = dtype_name(dtype)
    on_gpus = [place for place in (*sorted(arrays, key=str), out) if place is not None and place.gpu is not None]
    is_gpu, number = (bool(on_gpus), None) if device is None else parse_device(device)
    is_any_gpu = is_gpu and number is None and not on_gpus
    if out is not None:
        framework = "torch" if out.is_torchs else "dlpack"
    else:
        given_torch = any(place.is_torchs for place in arrays) or _torch.owns(device) or _torch.owns(dtype)
        numpy_can_hold = not is_gpu and name != "bfloat16"
        framework = _choose_framework(framework, numpy_can_hold, given_torch, torch_loaded)

    if is_gpu and number is None:
        number = on_gpus[0].gpu if on_gpus else 0
    gpu = number if is_gpu else None
    for place in on_gpus if out is None else (*on_gpus, out):
        if place.gpu != gpu:
            what = "out" if place is out else "an image"
            raise ValueError(f"{what} is on {device_name(place.gpu)}, but the work runs on {device_name(gpu)}")
    torchs = [framework == "torch", *(place.is_torchs for place in on_gpus)]
    uses_torchs_gpu = is_any_gpu and framework == "torch"
    return _Choices(name, framework, gpu, uses_torchs_gpu, uses_torchs_stream=any(torchs), waits=not all(torchs))


def _place_of_out(out: Any) -> Place:
    places = {_arrays.place_of(tensor) for tensor in (out.values() if isinstance(out, Mapping) else [out])}
    if len(places) > 1:
        raise ValueError("the tensors of out must be of one library and on one device")
    if not places or (place := places.pop()) is None:
        raise TypeError(f"out is a {type(out).__name__}; it must be a NumPy array or a DLPack tensor")
    return place


class Target:
    """Settles `preprocess`'s arguments of the same names. `arrays` says where the arrays among its images are."""

    def __init__(
        self, arrays: frozenset[Place], device: object, dtype: object, framework: Framework | None, out: Any
    ) -> None:
        out_place = None if out is None else _place_of_out(out)
        self._is_reference = isinstance(device, str) and device == "reference"
        self._out = out
        self._choices = choices = _choose(arrays, out_place, device, dtype, framework, _torch.is_loaded())
        self.dtype = choices.dtype
        self.gpu = gpu = _torch.current_gpu() if choices.uses_torchs_gpu else choices.gpu
        self.stream = 0
        if gpu is not None:
            self._device = _gpus.get(gpu)
            self.stream = _torch.current_stream(gpu) if choices.uses_torchs_stream else self._device.own_stream()

    def run(self, plan: Plan, pixels: Sequence[_native.Pixels], threads: int, non_blocking: bool = False) -> list[Any]:
        """Returns the tensors that were written, in the plan's order."""
        results, outputs = self._outputs(plan)
        if self._is_reference:
            _native.run_reference(plan._handle, pixels, outputs)
        elif self.gpu is None:
            _native.run_cpu(plan._handle, pixels, outputs, threads)
        else:
            self._device.native.run(plan._handle, pixels, outputs, self.stream, threads, non_blocking)
            self._device.let_go()
            if non_blocking and not self._choices.waits:
                self._device.hold([image for image in pixels if not image.is_on_gpu()], self.stream)
        return self._finish(results)

    def run_prepared(self, plan: Plan, prepared: "_native.PreparedPlan", pixels: Sequence[_native.Pixels]) -> list[Any]:
        """As `run`, for images on the GPU. With torch's tensors it does nothing that a CUDA graph cannot capture."""
        results, outputs = self._outputs(plan)
        _, workspace = self._allocate((max(prepared.workspace_bytes(pixels), 1),), "uint8")
        prepared.run(pixels, outputs, workspace, self.stream)
        return self._finish(results)

    def _finish(self, results: list[Any]) -> list[Any]:
        if self.gpu is not None and self._choices.waits:
            self._device.native.wait(self.stream)
        if self._out is not None and self._choices.framework == "torch":
            for result in results:
                _torch.note_write(result)
        return results

    def _allocate(self, shape: tuple[int, ...], dtype: str) -> tuple[Any, _native.Array]:
        """A new tensor, and the extension's view of it."""
        result: Any
        if self._choices.framework == "torch" and self.gpu is None and math.prod(shape) >= SMALLEST_BYTES // 2:
            exported = Tensor(shape, dtype, None)._exporter  # torch would give the pages back when it is freed.
            result = _torch.from_dlpack(exported)
        elif self._choices.framework == "torch":
            result = _torch.empty(shape, dtype, self.gpu)
            exported = _torch.capsule(result)
        elif self._choices.framework == "numpy":
            result = exported = empty_host(shape, dtype)
        else:
            result = Tensor(shape, dtype, self.gpu)
            exported = result._exporter
        return result, _native.import_array(exported)

    def _outputs(self, plan: Plan) -> tuple[list[Any], list[_native.Array]]:
        results, outputs = [], []
        for name, shape in plan._shapes.items():
            if self._out is None:
                result, output = self._allocate(shape, self.dtype)
            else:
                result = out_named(self._out, name, plan)
                output = self._import(result)
                check_out(output.dtype(), output.shape(), plan.dtype, shape)
            results.append(result)
            outputs.append(output)
        return results, outputs

    def _import(self, out: Any) -> _native.Array:
        if getattr(out, "requires_grad", False):
            raise ValueError("out requires a gradient, so it cannot be overwritten")
        output = _native.import_output(_arrays.exportable(out, self.stream))
        if output is None:
            raise ValueError("out must be contiguous, writable, and in the machine's byte order")
        return output


def out_named(out: Any, name: str, plan: Plan) -> Any:
    """The tensor of `out` that takes the plan's tensor `name`."""
    is_mapping = isinstance(out, Mapping)
    if not (name in out if is_mapping else len(plan._shapes) == 1):
        raise ValueError(f"out must be a mapping with a tensor for each of {', '.join(plan._shapes)}")
    return out[name] if is_mapping else out


def check_out(dtype: str, shape: tuple[int, ...], planned_dtype: str, planned_shape: tuple[int, ...]) -> None:
    if dtype != planned_dtype:
        raise TypeError(f"out is {dtype}, but dtype is {planned_dtype}")
    if shape != planned_shape and (len(shape) != 1 or shape[0] < math.prod(planned_shape)):
        raise ValueError(
            f"out has the shape {shape}; it must have {planned_shape}, "
            f"or one dimension of at least {math.prod(planned_shape)}"
        )
