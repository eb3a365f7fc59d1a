"""Clips, and their plans."""

import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

from . import _arrays, _native
from ._inputs import Inputs
from ._options import Channels, Size
from ._pickles import versioned
from ._plan import Plan
from ._video_recipe import VideoRecipe


class Clip:
    """Frames, and what is known of their timing. Only the frames that the model samples are read.

    Args:
        frames: One array or tensor of four dimensions, or a sequence of anything that `preprocess` takes as one image.
            A sequence is asked only for the frames that are sampled, so it may decode them on demand.
        fps: The rate at which the frames were recorded. A model that samples by time needs it.
        duration: In seconds. By default the number of frames over `fps`.
    """

    def __init__(self, frames: Any, fps: float | None = None, duration: float | None = None) -> None:
        self._is_array = _arrays.place_of(frames) is not None
        if self._is_array and len(frames.shape) != 4:
            raise ValueError(f"a clip's shape is {tuple(frames.shape)}; it must have four dimensions")
        if not self._is_array and (isinstance(frames, str | bytes) or not hasattr(frames, "__getitem__")):
            raise TypeError(
                f"a clip's frames are a {type(frames).__name__}; they must be an array or a sequence of images"
            )
        self._frames = frames
        self._length = int(frames.shape[0]) if self._is_array else len(frames)
        self._timing = float(fps or 0), float(duration or 0)
        self._size: Size | None = None
        self._kept: Sequence[int] | None = None
        """The frames to take, in place of those that the model would sample."""

    @classmethod
    def of_size(
        cls, size: tuple[int, int], frames: int, fps: float | None = None, duration: float | None = None
    ) -> "Clip":
        """A clip with no pixels, for `plan`. `size` is `(width, height)`."""
        clip = cls((), fps, duration)
        clip._length, clip._size = operator.index(frames), Size(*map(operator.index, size))
        return clip

    def __len__(self) -> int:
        return self._length

    def __repr__(self) -> str:
        return f"<tilefeed.Clip of {self._length} frame{'s' * (self._length != 1)}>"

    def _facts(self, size: tuple[int, int]) -> "_Facts":
        return (*size, self._length if self._kept is None else len(self._kept), *self._timing)

    def _frame_size(self, channels: Channels | None) -> Size:
        """It reads a header at most."""
        if self._size is not None or self._length == 0:
            return self._size or Size(1, 1)  # The plan refuses an empty clip.
        if self._is_array:
            return _arrays.size_of(tuple(self._frames.shape), channels)
        return Inputs([self._frames[self._kept[0] if self._kept else 0]], channels).sizes()[0]


_Facts = tuple[int, int, int, float, float]


class ClipInfo(NamedTuple):
    """What one clip of a batch becomes."""

    source: Size
    tile: Size
    """The size of a frame in the tensor."""
    frames: tuple[int, ...]
    """Those that the model samples, from 0 and in order. They are the only ones to decode. One may come twice."""
    timestamps: tuple[float, ...]
    """Of each of those, in seconds. Empty if the clip's rate is not known."""
    grid: tuple[int, int, int]
    """Steps, rows and columns of patches. A step is the frames that share a patch."""
    tokens: int
    """Video tokens in the prompt, or a bare tower's patches; 0 if they are not known."""
    offset_bytes: int
    """Where its part of the output starts."""
    nbytes: int


class VideoPlan(Plan):
    """The `Plan` of a batch of clips. Its `images` are their sampled frames."""

    def __init__(self, recipe: VideoRecipe, facts: Sequence[_Facts], dtype: str, padded: bool) -> None:
        self._made_from = recipe, facts, dtype, padded
        handle, clips = _native.make_video_plan(recipe._video, facts, _native.DType[dtype], bool(padded))
        self._adopt(recipe, dtype, handle)
        self.clips = tuple(
            ClipInfo(Size(*source), Size(*tile), tuple(frames), tuple(times), *rest)
            for source, tile, frames, times, *rest in clips
        )

    def prepare(self, device: object = "cuda") -> Any:
        raise TypeError("a plan of clips cannot be prepared from Python; call tilefeed.preprocess")

    def __reduce__(self) -> tuple[object, ...]:
        return versioned(VideoPlan, *self._made_from)

    def __repr__(self) -> str:
        return f"<tilefeed.VideoPlan of {len(self.clips)} clip{'s' * (len(self.clips) > 1)}: {self.dtype} {self.shape}>"


def clips_in(given: Any, model: object) -> list[Clip] | None:
    """The clips that the first argument of `preprocess` or `plan` holds, or None if it holds images."""
    items = given if isinstance(given, list | tuple) else [given]
    if not (items and isinstance(items[0], Clip)) and not isinstance(model, VideoRecipe):
        return None
    if not all(isinstance(item, Clip) for item in items):
        raise TypeError("for video, give a tilefeed.Clip or a list of them; images need a call of their own")
    return list(items)


def plan_clips(
    clips: Sequence[Clip], recipe: VideoRecipe, dtype: str, layout: str, padded: bool, channels: Channels | None
) -> VideoPlan:
    if layout != "native":
        raise ValueError(f"layout is {layout!r}; clips have only the native one")
    return VideoPlan(recipe, [clip._facts(clip._frame_size(channels)) for clip in clips], dtype, padded)


class Frames:
    """The sampled frames of planned clips."""

    def __init__(self, clips: Sequence[Clip], plan: VideoPlan, channels: Channels | None) -> None:
        self._channels = channels
        self._sizes = [info.source for info in plan.clips]
        self._parts: list[tuple[Any, Sequence[int]] | Inputs] = []
        places: set[_arrays.Place | None] = set()
        for index, (clip, info) in enumerate(zip(clips, plan.clips, strict=True)):
            if clip._size is not None:
                raise ValueError(f"clip {index} has only a size, and no pixels")
            chosen = info.frames if clip._kept is None else clip._kept
            if clip._is_array:
                self._parts.append((clip._frames, chosen))
                places.add(_arrays.place_of(clip._frames))
            else:
                self._parts.append(inputs := Inputs([clip._frames[frame] for frame in chosen], channels))
                places |= inputs.places
        self.places = frozenset(filter(None, places))

    def are_floats(self) -> bool:
        firsts = (part.items[0] if isinstance(part, Inputs) else part[0] for part in self._parts)
        return any(str(getattr(first, "dtype", "")).endswith("float32") for first in firsts)

    def pixels(self, recipe: VideoRecipe, stream: int, threads: int) -> list[_native.Pixels]:
        pixels = []
        for index, (part, size) in enumerate(zip(self._parts, self._sizes, strict=True)):
            try:
                if isinstance(part, Inputs):
                    own = part.pixels(recipe, stream, threads)
                    if len(own) != len(part.items) or any(each.size() != size for each in own):
                        raise ValueError(
                            f"its frames must be single images of one size, and the first is {size.width}x{size.height}"
                        )
                else:
                    own = _arrays.read(part[0], self._channels, recipe._alpha, stream, recipe._takes_floats, part[1])
            except (TypeError, ValueError) as error:
                raise type(error)(f"clip {index}: {error}") from None
            pixels += own
        return pixels
