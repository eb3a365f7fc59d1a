"""CPU resizers, each set up for its best speed on one thread.

Each takes a [height, width, 3] uint8 page and the sizes to put it through, and does all that can be done ahead:
weights, buffers and the conversion to its own kind of image. It returns the call to time, which gives the last two
images.
"""

import ctypes
import ctypes.util
import math
import os
from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Size = tuple[int, int]  # Width and height.
Page = NDArray[np.uint8]


class Pixels(NamedTuple):
    """Packed pixels, which live as long as `owner`."""

    address: int
    pixel_bytes: int
    owner: Any


Call = Callable[[], list[Pixels]]


class NotInstalledError(Exception):
    pass


def array_pixels(array: Page) -> Pixels:
    return Pixels(array.ctypes.data, array.shape[2], array)


def new_arrays(sizes: Sequence[Size], pixel_bytes: int = 3) -> list[Page]:
    return [np.zeros((height, width, pixel_bytes), np.uint8) for width, height in sizes]


class ArrowArray(ctypes.Structure):
    """The start of the struct in Arrow's C data interface."""


ArrowArray._fields_ = [
    *((name, ctypes.c_int64) for name in ("length", "null_count", "offset", "n_buffers", "n_children")),
    ("buffers", ctypes.POINTER(ctypes.c_void_p)),
    ("children", ctypes.POINTER(ctypes.POINTER(ArrowArray))),
]
capsule_array = ctypes.PYFUNCTYPE(ctypes.POINTER(ArrowArray), ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def pillow_pixels(image: Any) -> Pixels:
    """Pillow's own memory, with no copy."""
    _, capsule = image.__arrow_c_array__()
    return Pixels(capsule_array(capsule, b"arrow_array").contents.children[0].contents.buffers[1], 4, capsule)


def pillow_chain(page: Page, mode: str, steps: Sequence[Callable[[Any], Any]]) -> Call:
    from PIL import Image

    source = Image.fromarray(page).convert(mode)

    def call() -> list[Pixels]:
        images = [source]
        for step in steps:
            images.append(step(images[-1]))
        return [pillow_pixels(image) for image in images[-2:]]

    return call


def pillow(page: Page, sizes: Sequence[Size], *, simd: bool) -> Call:
    from PIL import Image, __version__

    if simd != (".post" in __version__):
        raise NotInstalledError(f"its Python has Pillow {__version__}")
    lanczos = Image.Resampling.LANCZOS
    return pillow_chain(page, "RGB", [partial(Image.Image.resize, size=size, resample=lanczos) for size in sizes])


def pic_scale(page: Page, sizes: Sequence[Size], *, mode: str) -> Call:
    from pic_scale import Plan, Resampling

    pairs = pairwise([page.shape[1::-1], *sizes])
    plans = [Plan(before, after, Resampling.LANCZOS, mode, premultiply_alpha=False) for before, after in pairs]
    return pillow_chain(page, mode, [plan.resize for plan in plans])


def cykooz(page: Page, sizes: Sequence[Size], *, through_pillow: bool) -> Call:
    """Pillow's images have four bytes a pixel. Its own have three, but can only be read through a copy."""
    from cykooz_resizer import FilterType, ImageData, PixelType, ResizeAlg, ResizeOptions, Resizer
    from PIL import Image

    resizer = Resizer()
    options = ResizeOptions(ResizeAlg.convolution(FilterType.lanczos3), use_alpha=False)

    def resize_into(target: Any, source: Any) -> Any:
        resizer.resize_pil(source, target, options)
        return target

    if through_pillow:
        return pillow_chain(page, "RGB", [partial(resize_into, Image.new("RGB", size)) for size in sizes])
    images = [ImageData(*page.shape[1::-1], PixelType.U8x3, page.tobytes())]
    images += [ImageData(*size, PixelType.U8x3) for size in sizes]

    def call() -> list[Pixels]:
        for source, target in pairwise(images):
            resizer.resize(source, target, options)
        return [array_pixels(np.frombuffer(image.get_buffer(), np.uint8).reshape(1, -1, 3)) for image in images[-2:]]

    return call


def opencv(page: Page, sizes: Sequence[Size], *, interpolation: str) -> Call:
    """Its Lanczos and cubic filters do not widen to reduce, so the thumbnail is averaged by area."""
    import cv2

    cv2.setNumThreads(1)
    images = [page, *new_arrays(sizes)]
    filters = [getattr(cv2, interpolation)] * (len(sizes) - 1) + [cv2.INTER_AREA]

    def call() -> list[Pixels]:
        for (source, target), size, choice in zip(pairwise(images), sizes, filters, strict=True):
            cv2.resize(source, size, target, interpolation=choice)
        return [array_pixels(image) for image in images[-2:]]

    return call


def lanczos3(x: float, _scale: float, _user: int) -> float:
    """Its zeros are exact, so that stb drops their taps."""
    angle = math.pi * x
    return 1 if x == 0 else 0 if abs(x) >= 3 or x % 1 == 0 else 3 * math.sin(angle) * math.sin(angle / 3) / angle**2


STB_LANCZOS = (  # A kernel and its support.
    ctypes.CFUNCTYPE(ctypes.c_float, ctypes.c_float, ctypes.c_float, ctypes.c_void_p)(lanczos3),
    ctypes.CFUNCTYPE(ctypes.c_float, ctypes.c_float, ctypes.c_void_p)(lambda _scale, _user: 3),
)


def stb(page: Page, sizes: Sequence[Size], *, lanczos: bool) -> Call:
    """Without `lanczos`, its default cubic filters."""
    path = os.environ.get("STB_LIBRARY") or ctypes.util.find_library("stb")
    if not path or not hasattr(library := ctypes.CDLL(path), "stbir_resize_init"):
        raise NotInstalledError("no libstb has stb_image_resize2; STB_LIBRARY may name one")
    stbir_rgb, stbir_type_uint8 = 3, 0
    images = [page, *new_arrays(sizes)]
    resizes = [(ctypes.c_double * 128)() for _ in sizes]  # Room for a STBIR_RESIZE.
    for resize, pair in zip(resizes, pairwise(images), strict=True):
        source, target = ((ctypes.c_void_p(image.ctypes.data), *image.shape[1::-1], 0) for image in pair)
        library.stbir_resize_init(resize, *source, *target, stbir_rgb, stbir_type_uint8)
        if lanczos:
            library.stbir_set_filter_callbacks(resize, *STB_LANCZOS, *STB_LANCZOS)
        if not library.stbir_build_samplers(resize):
            raise RuntimeError("stbir_build_samplers failed")

    def call() -> list[Pixels]:
        for resize in resizes:
            library.stbir_resize_extended(resize)
        return [array_pixels(image) for image in images[-2:]]

    return call


class Resizer(NamedTuple):
    package: str | None  # On PyPI, for its version.
    ways: list[Callable[[Page, Sequence[Size]], Call]]  # The fastest on each page counts.


RESIZERS = {
    "Pillow": Resizer("pillow", [partial(pillow, simd=False)]),
    "Pillow-SIMD": Resizer("pillow-simd", [partial(pillow, simd=True)]),
    "cykooz.resizer": Resizer("cykooz.resizer", [partial(cykooz, through_pillow=way) for way in (True, False)]),
    "pic-scale": Resizer("pic-scale", [partial(pic_scale, mode=mode) for mode in ("RGB", "RGBA")]),
    "stb_image_resize2 Lanczos": Resizer(None, [partial(stb, lanczos=True)]),
    "stb_image_resize2 cubic": Resizer(None, [partial(stb, lanczos=False)]),
    "OpenCV Lanczos4": Resizer("opencv-python-headless", [partial(opencv, interpolation="INTER_LANCZOS4")]),
    "OpenCV cubic": Resizer("opencv-python-headless", [partial(opencv, interpolation="INTER_CUBIC")]),
}
