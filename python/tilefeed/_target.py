"""Where a call runs and what it writes to: the device, the stream and the output."""

import math
from collections.abc import Sequence
from typing import Any, get_args

from . import _arrays, _gpus, _native, _torch
from ._memory import Tensor, empty_host
from ._options import Framework, device_name, dtype_name, one_of, parse_device
from ._plan import Plan


class Target:
    """Settles `preprocess`'s arguments of the same names. `arrays` are the arrays among its images."""

    def __init__(
        self, arrays: Sequence[Any], device: object, dtype: object, framework: Framework | None, out: Any
    ) -> None:
        if out is not None and not _arrays.is_array(out):
            raise TypeError(f"out is a {type(out).__name__}; it must be a NumPy array or a DLPack tensor")
        if out is not None and framework is not None:
            raise ValueError("out is what is returned, so framework must not be given with it")
        self.dtype = dtype_name(dtype)
        self._out = out
        device_arrays = [array for array in (*arrays, out) if array is not None and _arrays.gpu_of(array) is not None]
        is_gpu, number = (bool(device_arrays), None) if device is None else parse_device(device)

        numpy_can_hold = not is_gpu and self.dtype != "bfloat16"
        if out is not None:
            framework = "torch" if _torch.owns(out) else "dlpack"
        elif framework is None:
            given_torch = any(map(_torch.owns, (*arrays, device, dtype)))
            framework = (
                "torch" if given_torch else "numpy" if numpy_can_hold else "torch" if _torch.is_loaded() else "dlpack"
            )
        elif one_of("framework", framework, get_args(Framework)) == "numpy" and not numpy_can_hold:
            raise ValueError("NumPy has neither bfloat16 nor GPU memory; pass framework='torch' or framework='dlpack'")
        self._framework = framework

        if is_gpu and number is None:
            if device_arrays:
                number = _arrays.gpu_of(device_arrays[0])
            else:
                number = _torch.current_gpu() if framework == "torch" else 0
        self._gpu = number if is_gpu else None
        self._check_devices(device_arrays)

        self.stream = 0
        self._back_end = None if self._gpu is None else _gpus.get(self._gpu)
        if self._gpu is not None and (framework == "torch" or any(map(_torch.owns, device_arrays))):
            self.stream = _torch.current_stream(self._gpu)
        # Only torch's allocator knows not to reuse memory before the stream has passed the call.
        self._waits = framework != "torch" or not all(map(_torch.owns, device_arrays))

    def _check_devices(self, device_arrays: Sequence[Any]) -> None:
        for array in device_arrays if self._out is None else (*device_arrays, self._out):
            if (gpu := _arrays.gpu_of(array)) != self._gpu:
                name = "out" if array is self._out else "an image"
                raise ValueError(f"{name} is on {device_name(gpu)}, but the work runs on {device_name(self._gpu)}")

    def run(self, plan: Plan, pixels: list[_native.Pixels], threads: int) -> Any:
        """Returns the tensor that was written."""
        result = self._allocate(plan) if self._out is None else self._out
        output = self._import(result, plan)
        if self._back_end is None:
            _native.run_cpu(plan._handle, pixels, output, threads)
        else:
            self._back_end.run(plan._handle, pixels, output, self.stream, self._waits)
        if _torch.owns(self._out):
            _torch.note_write(result)
        return result

    def _allocate(self, plan: Plan) -> Any:
        if self._framework == "torch":
            return _torch.empty(plan.shape, self.dtype, device_name(self._gpu))
        if self._framework == "numpy":
            return empty_host(plan.shape, self.dtype)
        return Tensor(plan.shape, self.dtype, self._gpu)

    def _import(self, result: Any, plan: Plan) -> _native.Array:
        if getattr(result, "requires_grad", False):
            raise ValueError("out requires a gradient, so it cannot be overwritten")
        output = _native.import_output(_arrays.exportable(result, self.stream))
        if output is None:
            raise ValueError("out must be contiguous, writable, and in the machine's byte order")
        if output.dtype() != self.dtype:
            raise TypeError(f"out is {output.dtype()}, but dtype is {self.dtype}")
        shape = tuple(output.shape())
        if shape != plan.shape and (len(shape) != 1 or shape[0] < math.prod(plan.shape)):
            raise ValueError(
                f"out has the shape {shape}; it must have {plan.shape}, "
                f"or one dimension of at least {math.prod(plan.shape)}"
            )
        return output
