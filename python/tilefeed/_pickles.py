"""The version that every pickle of tilefeed's objects carries. One without a version is of version 1."""

from collections.abc import Callable
from typing import Any

VERSION = 1


def versioned(make: Callable[..., Any], *arguments: Any) -> tuple[Any, ...]:
    """What `__reduce__` returns for an object that `make(*arguments)` makes again."""
    return restore, (VERSION, make, arguments)


def restore(version: int, make: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    """Pickles name this function, so it keeps its name and its module."""
    if version > VERSION:
        raise ValueError(f"the pickle has version {version}, and this tilefeed reads up to {VERSION}; upgrade it")
    return make(*arguments)
