"""All that touches torch. It is loaded only by a caller who asks for its tensors."""

import functools
import sys
from collections.abc import Callable
from typing import Any


def is_loaded() -> bool:
    return sys.modules.get("torch") is not None


def owns(value: object) -> bool:
    """Whether `value` is a tensor, a dtype or a device of torch's."""
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, (torch.Tensor, torch.dtype, torch.device))


def is_compiling() -> bool:
    """Whether `torch.compile` or `torch.export` is tracing the caller."""
    torch = sys.modules.get("torch")
    return torch is not None and bool(torch.compiler.is_compiling())


def register_iterable_dataset(kind: type) -> None:
    """Makes a DataLoader iterate over the objects of `kind`, if torch is loaded."""
    if is_loaded():
        sys.modules["torch"].utils.data.IterableDataset.register(kind)


def loader_worker() -> tuple[int, int] | None:
    """The index of this process among a DataLoader's workers, and their count."""
    worker = sys.modules["torch"].utils.data.get_worker_info() if is_loaded() else None
    return worker and (worker.id, worker.num_workers)


def rank() -> tuple[int, int]:
    """The rank of this process in `torch.distributed`, and the world's size."""
    distributed = sys.modules["torch"].distributed if is_loaded() else None
    if distributed is None or not distributed.is_available() or not distributed.is_initialized():
        return 0, 1
    return distributed.get_rank(), distributed.get_world_size()


def capsule(tensor: Any) -> object:
    """Unlike `__dlpack__`, this neither touches a stream nor minds which GPU is current."""
    if not (tensor.is_cuda or tensor.is_cpu):
        raise ValueError(f"the tensor is on {tensor.device}, which is neither the CPU nor a CUDA GPU")
    return sys.modules["torch"].utils.dlpack.to_dlpack(tensor.detach() if tensor.requires_grad else tensor)


def note_write(tensor: Any) -> None:
    """Lets autograd notice that a tensor which it saved has been overwritten."""
    if not tensor.is_inference():
        sys.modules["torch"].autograd.graph.increment_version(tensor)


def has_used_cuda() -> bool:
    cuda = getattr(sys.modules.get("torch"), "cuda", None)  # Absent while torch is being imported.
    return cuda is not None and bool(cuda.is_initialized())


def current_gpu() -> int:
    # Asking would start CUDA, and fail with torch's error in place of ours where there is no GPU.
    return int(sys.modules["torch"].cuda.current_device()) if has_used_cuda() else 0


def current_stream(gpu: int) -> int:
    return _stream_getter()(gpu)


@functools.cache
def _stream_getter() -> Callable[[int], int]:
    import torch

    torch.cuda.init()
    if hasattr(torch.Stream, "native_handle"):  # This is six times as fast, but only newer releases have it.
        return lambda gpu: torch.accelerator.current_stream(gpu).native_handle
    return lambda gpu: torch.cuda.current_stream(gpu).cuda_stream


@functools.cache
def _tensor_options(dtype: str, gpu: int | None) -> dict[str, Any]:
    import torch

    return {"dtype": getattr(torch, dtype), "device": torch.device("cpu") if gpu is None else torch.device("cuda", gpu)}


def empty(shape: tuple[int, ...], dtype: str, gpu: int | None) -> Any:
    options = _tensor_options(dtype, gpu)
    return sys.modules["torch"].empty(*shape, **options)


def from_dlpack(exporter: object) -> Any:
    import torch

    return torch.from_dlpack(exporter)
