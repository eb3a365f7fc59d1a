"""Other ways to SmolVLM's f32 pixel_values.

Each takes a batch of RGB pages of one size, as a [pages, height, width, 3] uint8 tensor on its device, and does all
that can be done ahead. It returns the call to time, which gives [pages, tiles, 3, 512, 512], or a list of such
tensors that is joined along the tiles outside the timing.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
import transformers
from PIL import Image

Call = Callable[[], Any]

LONGEST_EDGE = 2048
TILE = 512
SCALE = 2 / 255  # Mean and std are 0.5, so a value is SCALE * level - 1.
SETTINGS = {
    "size": {"longest_edge": LONGEST_EDGE},
    "max_image_size": {"longest_edge": TILE},
    "do_pad": False,  # Pages of one size need no padding, and the processors are faster without its mask.
}


class Shape(NamedTuple):
    height: int
    width: int


THUMBNAIL = Shape(TILE, TILE)


def resized_shapes(pages: torch.Tensor) -> tuple[Shape, Shape]:
    """The pages at the longest edge, and the canvas that the tiles are cut from."""
    height, width = pages.shape[1:3]
    short = LONGEST_EDGE * min(height, width) // max(height, width)
    short += short % 2
    sides = (short, math.ceil(short / TILE) * TILE)
    first, canvas = (Shape(LONGEST_EDGE, side) if height > width else Shape(side, LONGEST_EDGE) for side in sides)
    return first, canvas


def new_output(pages: torch.Tensor, canvas: Shape) -> torch.Tensor:
    tiles = canvas.height * canvas.width // TILE**2 + 1
    return torch.empty(len(pages), tiles, 3, TILE, TILE, device=pages.device)


def write_tiles(output: torch.Tensor, canvas: torch.Tensor, thumbnail: torch.Tensor) -> torch.Tensor:
    """Splits, converts and normalises two [pages, 3, height, width] tensors, with one kernel for each."""
    grid = canvas.unfold(2, TILE, TILE).unfold(3, TILE, TILE).permute(0, 2, 3, 1, 4, 5)
    minus_one = output.new_full((1,), -1)
    torch.add(minus_one, grid, alpha=SCALE, out=output[:, :-1].unflatten(1, grid.shape[1:3]))
    torch.add(minus_one, thumbnail, alpha=SCALE, out=output[:, -1])
    return output


def pillow_processor(pages: torch.Tensor) -> Call:
    processor = transformers.Idefics3ImageProcessorPil(**SETTINGS)
    images = [[Image.fromarray(page.numpy())] for page in pages]
    return lambda: processor(images, return_tensors="pt")["pixel_values"]


def torchvision_processor(pages: torch.Tensor) -> Call:
    processor = transformers.Idefics3ImageProcessor(**SETTINGS)
    images = [[page] for page in pages]
    return lambda: processor(images, return_tensors="pt", input_data_format="channels_last")["pixel_values"]


def working_dtype(pages: torch.Tensor) -> torch.dtype:
    return torch.float16 if pages.is_cuda else torch.float32


def torch_interpolate(pages: torch.Tensor) -> Call:
    """The usual short cuts: bicubic, since torch has no Lanczos on CUDA, and one resize straight to the canvas."""
    _, canvas_shape = resized_shapes(pages)
    output = new_output(pages, canvas_shape)

    def resize(planes: torch.Tensor, shape: Shape) -> torch.Tensor:
        reduces = shape.height < planes.shape[2] or shape.width < planes.shape[3]
        return torch.nn.functional.interpolate(planes, shape, mode="bicubic", antialias=reduces).clamp_(0, 255)

    def call() -> torch.Tensor:
        planes = pages.permute(0, 3, 1, 2).to(working_dtype(pages), memory_format=torch.contiguous_format)
        canvas = resize(planes, canvas_shape)
        return write_tiles(output, canvas, resize(canvas, THUMBNAIL))

    return call


def aligned(length: int) -> int:
    """cuBLAS's fastest kernels need rows of a multiple of 16 bytes."""
    return math.ceil(length / 8) * 8


def lanczos_matrix(inputs: int, outputs: int) -> torch.Tensor:
    """One pass as an [outputs, inputs] matrix, with both sides padded with zeros."""
    scale = inputs / outputs
    centres = (torch.arange(outputs, dtype=torch.float64) + 0.5) * scale
    distances = (torch.arange(inputs) + 0.5 - centres[:, None]) / max(scale, 1)
    near = distances.abs() < 3
    weights = torch.zeros_like(distances)
    weights[near] = torch.sinc(distances[near]) * torch.sinc(distances[near] / 3)
    weights /= weights.sum(dim=1, keepdim=True)
    return torch.nn.functional.pad(weights, (0, aligned(inputs) - inputs, 0, aligned(outputs) - outputs))


def torch_matmul(pages: torch.Tensor) -> Call:
    """Pillow's Lanczos passes as dense matrix products on tensor cores, clamped but not rounded."""
    source = Shape(*pages.shape[1:3])
    first_shape, canvas_shape = resized_shapes(pages)
    output = new_output(pages, canvas_shape)
    padded = pages.new_zeros(len(pages), 3, aligned(source.height), aligned(source.width), dtype=working_dtype(pages))

    def resizer(before: Shape, after: Shape) -> Callable[[torch.Tensor], torch.Tensor]:
        down, across = (None if a == b else lanczos_matrix(a, b).to(padded) for a, b in zip(before, after, strict=True))

        def resize(planes: torch.Tensor) -> torch.Tensor:
            if across is not None:
                planes = (planes @ across.T).clamp_(0, 255)
            if down is not None:
                planes = (down @ planes).clamp_(0, 255)
            return planes

        return resize

    to_first = resizer(source, first_shape)
    to_canvas = resizer(first_shape, canvas_shape)
    to_thumbnail = resizer(canvas_shape, THUMBNAIL)

    def call() -> torch.Tensor:
        padded[:, :, : source.height, : source.width] = pages.permute(0, 3, 1, 2)
        canvas = to_canvas(to_first(padded))
        return write_tiles(output, canvas, to_thumbnail(canvas))

    return call


def sglang_pipeline(pages: torch.Tensor) -> Call:
    """SGLang's exact Triton resizer. Its layout of patches makes the tiles, and its table of values normalises them."""
    from sglang.kernels.ops.mm.process.resize import resize_rgb

    first_shape, canvas_shape = resized_shapes(pages)
    values = ((torch.arange(256, dtype=torch.float64) * (1 / 255)).float() - 0.5) / 0.5
    as_tiles = {"lut": values.repeat(3, 1).to(pages.device), "patches": (TILE, 1, 1)}

    def resize(images: torch.Tensor, shape: Shape, **options: Any) -> torch.Tensor:
        return resize_rgb(images, *shape, filter="lanczos", reference="pillow", **options)

    def call() -> list[torch.Tensor]:
        canvas = resize(pages, first_shape)
        if canvas_shape != first_shape:
            canvas = resize(canvas, canvas_shape)
        parts = (resize(canvas, shape, **as_tiles) for shape in (canvas_shape, THUMBNAIL))
        return [part.view(len(pages), -1, 3, TILE, TILE) for part in parts]

    return call


def cvcuda_pipeline(pages: torch.Tensor, *, pillow_style: bool) -> Call:
    """Three 8-bit Lanczos resizes, then CV-CUDA's fused crop, conversion and transposition for each tile position."""
    import cvcuda

    first_shape, canvas_shape = resized_shapes(pages)

    def new_images(shape: Shape) -> Any:
        return cvcuda.Tensor((len(pages), *shape, 3), cvcuda.Type.U8, "NHWC")

    source = cvcuda.as_tensor(pages, "NHWC")
    first, thumbnail = new_images(first_shape), new_images(THUMBNAIL)
    canvas = first if canvas_shape == first_shape else new_images(canvas_shape)
    resizes = [(to, of) for to, of in ((first, source), (canvas, first), (thumbnail, canvas)) if to is not of]
    crops = [
        (canvas, (canvas_shape.width, canvas_shape.height), (x, y))
        for y in range(0, canvas_shape.height, TILE)
        for x in range(0, canvas_shape.width, TILE)
    ] + [(thumbnail, (TILE, TILE), (0, 0))]
    # That operator takes the images of its output to be packed. So the tile is the outermost axis in memory, and the
    # copy into the processors' order is not charged.
    output = torch.empty(len(crops), len(pages), 3, TILE, TILE, device=pages.device)
    tiles = [cvcuda.as_tensor(tile, "NCHW") for tile in output]
    stream = cvcuda.Stream()

    def call() -> torch.Tensor:
        for to, of in resizes:
            if pillow_style:
                cvcuda.pillowresize_into(to, of, cvcuda.Format.RGB8, cvcuda.Interp.LANCZOS, stream=stream)
            else:
                cvcuda.hq_resize_into(to, of, antialias=True, interpolation=cvcuda.Interp.LANCZOS, stream=stream)
        for tile, (images, size, corner) in zip(tiles, crops, strict=True):
            cvcuda.resize_crop_convert_reformat_into(
                tile, images, size, cvcuda.Interp.NEAREST, corner, scale=SCALE, offset=-1.0, stream=stream
            )
        return output.transpose(0, 1)

    return call
