"""All that touches torch. It is loaded only by a caller who asks for its tensors."""

import sys
from typing import Any


def is_loaded() -> bool:
    return sys.modules.get("torch") is not None


def owns(value: object) -> bool:
    """Whether `value` is a tensor, a dtype or a device of torch's."""
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, (torch.Tensor, torch.dtype, torch.device))


def capsule(tensor: Any) -> object:
    """Unlike `__dlpack__`, this neither touches a stream nor minds which GPU is current."""
    if not (tensor.is_cpu or tensor.is_cuda):
        raise ValueError(f"the tensor is on {tensor.device}, which is neither the CPU nor a CUDA GPU")
    return sys.modules["torch"].utils.dlpack.to_dlpack(tensor.detach())


def note_write(tensor: Any) -> None:
    """Lets autograd notice that a tensor which it saved has been overwritten."""
    if not tensor.is_inference():
        sys.modules["torch"].autograd.graph.increment_version(tensor)


def current_gpu() -> int:
    import torch

    # Asking would start CUDA, and fail with torch's error in place of ours where there is no GPU.
    return int(torch.cuda.current_device()) if torch.cuda.is_initialized() else 0


def current_stream(gpu: int) -> int:
    import torch

    return int(torch.cuda.current_stream(gpu).cuda_stream)


def empty(shape: tuple[int, ...], dtype: str, device: str) -> Any:
    import torch

    return torch.empty(shape, dtype=getattr(torch, dtype), device=device)
