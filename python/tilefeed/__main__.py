"""The `tilefeed` command, which is a program that the package carries."""

import os
import signal
import sys

from ._files import LIBRARIES, PROGRAMS


def main() -> None:
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores them, and the program would inherit that.
        signal.signal(number, signal.SIG_DFL)
    for variable, library in LIBRARIES.items():
        if library is not None:
            os.environ.setdefault(variable, str(library))
    os.execv(PROGRAMS / "tilefeed", ["tilefeed", *sys.argv[1:]])


if __name__ == "__main__":
    main()
