"""The `tilefeed` command, which is a program that the package carries."""

import os
import signal
import sys
from pathlib import Path

from . import _native


def main() -> None:
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores them, and the program would inherit that.
        signal.signal(number, signal.SIG_DFL)
    os.execv(Path(_native.__file__).parent / "bin" / "tilefeed", ["tilefeed", *sys.argv[1:]])


if __name__ == "__main__":
    main()
