"""Images or clips to a tower's tensor, or only to its plan."""

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple

from ._clips import Clip, Frames, clips_in, plan_clips
from ._inputs import Images, Inputs, Sizes
from ._options import Channels, Framework, Layout, checked_threads, dtype_name
from ._plan import Plan, cached_plan
from ._recipe import Model, as_recipe
from ._target import Out, Target
from ._video_recipe import as_video_recipe, changed


class _Pair(NamedTuple):
    pixel_values: Any
    """A NumPy array, a torch tensor or a `Tensor`; or `out`."""
    plan: Plan


class Batch(_Pair):
    """What `preprocess` returns. It always unpacks as `(pixel_values, plan)`, and `tensors` has any other tensors."""

    _further: Mapping[str, Any] = MappingProxyType({})

    @classmethod
    def _of(cls, tensors: list[Any], plan: Plan) -> "Batch":
        batch = cls(tensors[0], plan)
        if len(tensors) > 1:
            batch._further = dict(zip(list(plan._shapes)[1:], tensors[1:], strict=True))
        return batch

    @property
    def tensors(self) -> dict[str, Any]:
        """Every tensor of pixels, by Hugging Face's name, such as DeepSeek-OCR 2's `pixel_values_local`."""
        first, *others = self.plan._shapes
        if len(others) != len(self._further):
            raise ValueError(f"this Batch was rebuilt from its two fields, and so has lost {', '.join(others)}")
        return {first: self.pixel_values, **self._further}

    def pin_memory(self) -> "Batch":
        """torch's DataLoader calls this."""
        tensors = self.tensors.values()
        return self._of([each.pin_memory() if hasattr(each, "pin_memory") else each for each in tensors], self.plan)


def preprocess(
    images: "Images | Clip | Sequence[Clip]",
    model: Model = "smolvlm",
    *,
    device: object = None,
    dtype: object = "float32",
    layout: Layout = "native",
    padded: bool = False,
    channels: Channels | None = None,
    threads: int = 0,
    framework: Framework | None = None,
    out: Out | None = None,
    non_blocking: bool = False,
) -> Batch:
    """Turns images into `pixel_values`, with the bits of the model's Hugging Face processor.

    It releases the GIL, and threads may call it at the same time.

    Args:
        images: An image, a list of images, or a list of samples that are lists of images. An image is a path, a file's
            bytes, a PIL image, or a uint8 array or DLPack tensor with 1, 3 or 4 channels or none. A `Document` stands
            for all its pages, and an array of four dimensions for all its images. If the recipe has `do_rescale` off,
            arrays may hold floats. For video it is a `Clip` or a list of them, and the plan is a `VideoPlan`.
        model: A `Recipe`, or what one is made from.
        device: "cpu", "cuda", "cuda:N", "auto" or a torch device. By default, the GPU
            that `out` or an image is on, if any.
        dtype: "float32", "float16", "bfloat16" or "uint8", or such a dtype of torch or NumPy.
        layout: "native" is the processor's order of elements, "chw" planar tiles, and "patches" rows of patches.
        padded: Shape the batch as Hugging Face does, with its zeros. Otherwise the images' tiles are packed.
        channels: Where arrays have their channels. It is needed only for a shape that reads both ways.
        threads: The most that decode files, pack pixels for a GPU, or compute.
            0 means the CPUs that the process may use.
        framework: Whose tensor to return; "dlpack" is a `Tensor`. By default torch's if any argument is torch's, else
            NumPy's if it can hold the result, else torch's if torch is loaded.
        out: A contiguous tensor of `dtype` to write to. It has the plan's shape, or one dimension that is long enough.
            For a model with several tensors, it is a mapping from each one's name to such a tensor.
        non_blocking: Return while the GPU is still reading images in pinned memory, as in torch. They are kept alive
            for you, but do not change them until the stream has passed the call.

    With torch on a GPU, the work is queued on torch's current stream. Any other call returns when the work is done.

    Raises:
        DecodeError: A file cannot be read.
        CudaError: The GPU cannot be used.
        TypeError, ValueError: An argument is refused. Nothing has been written.
    """
    threads = checked_threads(threads)
    if (clips := clips_in(images, model)) is not None:
        video = as_video_recipe(model)
        planned = plan_clips(clips, video, dtype_name(dtype), layout, padded, channels)
        frames = Frames(clips, planned, channels)
        if frames.are_floats() and not video._rescales:
            video = changed(video, float_pixels=True)
            planned = plan_clips(clips, video, dtype_name(dtype), layout, padded, channels)
        target = Target(frames.places, device, dtype, framework, out)
        pixels = frames.pixels(video, target.stream, threads)
        return Batch._of(target.run(planned, pixels, threads, bool(non_blocking)), planned)
    recipe = as_recipe(model)
    inputs = Inputs(images, channels)
    target = Target(inputs.places, device, dtype, framework, out)
    recipe = inputs.adapt_floats(recipe)
    pixels = inputs.pixels(recipe, target.stream, threads)
    sizes = tuple([image.size() for image in pixels])
    plan = cached_plan(recipe, sizes, target.dtype, layout, bool(padded), inputs.images_per_sample())
    return Batch._of(target.run(plan, pixels, threads, bool(non_blocking)), plan)


def plan(
    images: "Sizes | Clip | Sequence[Clip]",
    model: Model = "smolvlm",
    *,
    dtype: object = "float32",
    layout: Layout = "native",
    padded: bool = False,
    channels: Channels | None = None,
) -> Plan:
    """Plans what `preprocess` would do with the same arguments. It reads no pixel, and of a file only the header.

    In place of an image, `images` may have its size, as `(width, height)`. For clips it gives a `VideoPlan`.
    """
    if (clips := clips_in(images, model)) is not None:
        return plan_clips(clips, as_video_recipe(model), dtype_name(dtype), layout, padded, channels)
    inputs = Inputs(images, channels)
    sizes = [(width, height) for width, height in inputs.sizes()]
    return Plan(as_recipe(model), sizes, dtype_name(dtype), layout, padded, inputs.images_per_sample())
