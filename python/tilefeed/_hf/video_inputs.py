"""The `videos` argument of transformers' video processors, without the copies that they make of it."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from PIL import Image
from transformers.image_utils import ChannelDimension, infer_channel_dimension_format, is_valid_image
from transformers.video_utils import is_valid_video, make_batched_metadata

from .._clips import Clip
from .._errors import Lacking
from .._options import Channels


class Video:
    """One array of four dimensions or a list of frames, and which of its frames are sampled."""

    def __init__(self, frames: Any) -> None:
        self.frames = frames
        self.is_list = isinstance(frames, list | tuple)
        self.shape = (len(frames), *_shape_of(frames[0])) if self.is_list else tuple(frames.shape)
        if self.is_list and any(_shape_of(frame) != self.shape[1:] for frame in frames):
            raise ValueError(f"a video's frames must all have the shape of its first, which is {self.shape[1:]}")
        self.kept: Sequence[int] = range(len(frames))
        self.channels: Channels = "last"

    def stand_in(self) -> Any:
        """An array of its shape that takes no memory."""
        return np.broadcast_to(np.uint8(0), self.shape)

    def keep(self, indices: Any) -> None:
        chosen = np.asarray(indices).tolist()
        if chosen and not -len(self.frames) <= min(chosen) <= max(chosen) < len(self.frames):
            raise IndexError(
                f"frame {max(chosen)} is sampled, but the video has {len(self.frames)}; check its metadata"
            )
        self.kept = [index % len(self.frames) for index in chosen]

    def first(self) -> Any:
        return self.frames[0] if self.is_list else self.frames

    def clip(self, converts: bool) -> Clip:
        """With its channels last, since one call has one order."""
        if len(self.shape) != 4:
            raise Lacking(f"a frame has the shape {self.shape[1:]}, with no dimension for channels")
        count = self.shape[1 if self.channels == "first" else 3]
        if count != 3 and not (count == 1 and converts):
            raise Lacking(f"a video has {count} channels, and tilefeed takes 3, or 1 with do_convert_rgb")
        if isinstance(self.first(), Image.Image) and (self.channels == "first" or self.first().mode != "RGB"):
            raise Lacking("a PIL frame is not RGB, or its shape is taken for one with its channels first")
        frames = self.frames
        if self.is_list:
            frames = {index: _channels_last(frames[index], self.channels) for index in self.kept}
        clip = Clip(frames if self.is_list else _channels_last(frames, self.channels))
        clip._kept = self.kept
        return clip

    def as_tensor(self) -> Any:
        """What the stock class would have made of the sampled frames, on the CPU."""
        frames = [self.frames[index] for index in self.kept]
        return torch.stack(
            [frame.cpu() if torch.is_tensor(frame) else torch.from_numpy(np.array(frame)) for frame in frames]
        )


def _shape_of(frame: Any) -> tuple[int, ...]:
    if isinstance(frame, Image.Image):
        bands = len(frame.getbands())
        return (frame.height, frame.width, bands)[: 2 if bands == 1 else 3]
    return tuple(frame.shape)


def _channels_last(pixels: Any, channels: Channels) -> Any:
    if isinstance(pixels, Image.Image):
        return np.asarray(pixels) if "transparency" in pixels.info else pixels  # The stock class ignores that key.
    return pixels.swapaxes(-3, -2).swapaxes(-2, -1) if channels == "first" else pixels


def videos_in(given: Any) -> list[Video] | None:
    """However they are nested. None if some are paths or URLs, or no videos at all, which are left to transformers."""
    if not isinstance(given, list | tuple) and getattr(given, "ndim", 0) == 5:
        return [Video(video) for video in given]
    if is_valid_video(given):
        return [Video(given)]
    if is_valid_image(given):
        return [Video([given])]
    if not isinstance(given, list | tuple):
        return None
    nested = [videos_in(item) for item in given if not isinstance(item, list | tuple) or item]
    return None if not nested or None in nested else [video for each in nested for video in each or ()]


def sample(videos: list[Video], metadata: Any, choose: Callable[..., Any] | None) -> list[Any]:
    """Returns each video's metadata, as the stock class fills it in."""
    metadata = make_batched_metadata([video.stand_in() for video in videos], video_metadata=metadata)
    for video, facts in zip(videos, metadata, strict=True):
        if choose is not None:
            facts.frames_indices = choose(metadata=facts)
            video.keep(facts.frames_indices)
    return list(metadata)


def settle_channels(videos: list[Video], data_format: Any) -> None:
    """As in the stock class, the first video decides for all."""
    first = (
        ChannelDimension(data_format or infer_channel_dimension_format(videos[0].stand_in())) == ChannelDimension.FIRST
    )
    for video in videos:
        video.channels = "first" if first else "last"
