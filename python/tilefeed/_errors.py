"""What tilefeed raises besides Python's own errors."""


class DecodeError(OSError):
    """A file is missing, unreadable, empty, not a supported image, truncated, damaged, locked or too large."""

    source: str | None = None
    """From `batches` and the Ray stage: the file's path or name."""
    page: int | None = None
    """From those too: the page, from 1, unless the whole file failed."""
    input: int | None = None
    """From those too: the place among the files."""


class DecodeWarning(UserWarning):
    """The pixels are those that Hugging Face would read, but probably not the picture that was meant."""


class CudaError(RuntimeError):
    """A CUDA call failed, or there is no usable GPU."""


class MatchWarning(UserWarning):
    """No `match` was given, and the default gives other values than the processor that transformers would use."""


class FallbackWarning(UserWarning):
    """`ImageProcessor` has no way of its own to give a call's bits, so it ran the slower stock processor."""


class Lacking(ValueError):
    """The stock processor takes the input, but tilefeed has no way to give its bits."""
