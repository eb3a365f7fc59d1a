"""Where the stock processor's floats depend on the machine that runs it, or on what is installed there."""

import functools
import math
import sys
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import transformers

from .._errors import Lacking

_ACCEPT = "accept_difference=True gives the bits of other machines"
# In some versions before 5.25 these classes have other steps, or other outputs.
_CHANGED_BY_5_25 = ("DeepseekVLHybrid", "Fuyu", "MiniCPMV4_6", "RfDetr")


def torch_threads() -> int | None:
    """The classes whose bits depend on it have loaded torch."""
    torch = sys.modules.get("torch")
    return None if torch is None else int(torch.get_num_threads())


def is_before(library: Any, major: int, minor: int) -> bool:
    return tuple(map(int, library.__version__.split(".")[:2])) < (major, minor)


def check_class(family: str) -> None:
    if family in _CHANGED_BY_5_25 and is_before(transformers, 5, 25):
        raise Lacking(f"tilefeed follows the {family} class of transformers 5.25 and later")


def check_libraries(family: str, settings: Mapping[str, Any]) -> None:
    """`settings` are a recipe's, which has only those that its class reads."""
    if settings.get("accept_difference"):
        return
    if settings.get("torch_threads") or settings.get("float_pixels"):
        if is_before(sys.modules["torch"], 2, 16):
            raise Lacking(f"torch before 2.16 may resize floats for {family} with other roundings; {_ACCEPT}")
        capability = sys.modules["torch"].backends.cpu.get_cpu_capability()
        if not capability.startswith("AVX"):
            raise Lacking(f"torch resizes for {family} with other roundings on this CPU ({capability}); {_ACCEPT}")
    if "planar_statistics" in settings and np.lib.NumpyVersion(np.__version__) < "2.3.0":
        raise Lacking(f"NumPy before 2.3 adds up an image for {family} in another order; {_ACCEPT}")


def check_blurs(sizes: Iterable[tuple[int, int]], settings: Mapping[str, Any]) -> None:
    """OWLv2's blur takes its weights from NumPy's `exp`, which with AVX-512 is not always the C library's."""
    if settings.get("accept_difference") or not settings["do_resize"] or not settings["resample"]:
        return
    for size in sizes:
        sides = (max(size),) * 2 if settings["do_pad"] else size
        if not all(map(_has_usual_weights, sides, (settings["size"]["width"], settings["size"]["height"]))):
            raise Lacking(f"NumPy on this CPU has other weights for the blur of a {size[0]}x{size[1]} image; {_ACCEPT}")


@functools.lru_cache(maxsize=1024)
def _has_usual_weights(side: int, target: int) -> bool:
    sigma = (side / target - 1) / 2
    radius = int(4 * sigma + 0.5)
    if radius <= 0:
        return True
    powers = -0.5 / (sigma * sigma) * np.arange(-radius, radius + 1) ** 2
    return bool(np.exp(powers).tolist() == list(map(math.exp, powers)))


def sums_by_plane(images: Iterable[Any]) -> bool:
    """NumPy adds up an array in the order of its memory. The arrays are [height, width, channels]."""
    orders = set()
    for image in images:
        strides = image.stride() if hasattr(image, "stride") else getattr(image, "strides", None)
        if strides is None or image.shape[2] != 3:  # The stock class makes an array of its own.
            orders.add(False)
            continue
        axes = sorted((axis for axis in range(3) if image.shape[axis] > 1), key=lambda axis: -abs(strides[axis]))
        if any(strides[axis] == 0 for axis in axes) or axes not in (sorted(axes), [2, *sorted(axes)[:-1]]):
            raise Lacking("an image's memory is in the order of neither pixels nor planes, which shows in its mean")
        orders.add(axes != sorted(axes))
    if len(orders) > 1:
        raise Lacking("some images have their channels first in memory and others last, which shows in their means")
    return orders == {True}
