"""usage: tidy.py BUILD_DIR FILE...

Runs clang-tidy on the files. Most of its time goes on headers, so the files of a directory that share their flags are
checked as one unit, unless their private names would collide. That is only guessed, so a unit that fails is halved
until single files decide.
"""

import json
import os
import re
import subprocess
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


def names_in(file: Path) -> set[str]:
    """Roughly, what it declares outside any function or class."""
    declared = r"^(?:struct|class|enum class|using) (\w+)|^\w[^=({;\n]*?[ *&](\w+) ?[=({]"
    return {first or second for first, second in re.findall(declared, file.read_text(), re.MULTILINE)} - {"namespace"}


def units(build: Path, files: list[Path]) -> list[list[Path]]:
    """Groups the files, with the largest group first."""
    commands = json.loads((build / "compile_commands.json").read_text())
    flags = {Path(entry["file"]).resolve(): entry["command"].partition(" -o ")[0] for entry in commands}
    groups: defaultdict[tuple[Path, str], list[tuple[list[Path], set[str]]]] = defaultdict(list)
    for file in files:
        own, alike = names_in(file), groups[file.parent, flags.get(file, file.name)]
        if not any(own.isdisjoint(names) for _, names in alike):
            alike.append(([], set()))
        unit, names = next(each for each in alike if own.isdisjoint(each[1]))
        unit.append(file)
        names |= own
    return sorted((unit for alike in groups.values() for unit, _ in alike), key=len, reverse=True)


def passes(build: Path, unit: list[Path]) -> bool:
    """Prints what is found in single files."""
    arguments = ["-w", "-fno-caret-diagnostics", *(f"-include{file}" for file in unit[:-1])]
    command = [
        "clang-tidy-22",
        "-p",
        str(build),
        "--quiet",
        *(f"--extra-arg={item}" for item in arguments),
        str(unit[-1]),
    ]
    if subprocess.run(command, capture_output=len(unit) > 1, check=False).returncode == 0:
        return True
    if len(unit) == 1:
        return False
    print(f"Halving {len(unit)} files in {unit[0].parent}", flush=True)
    middle = len(unit) // 2
    return passes(build, unit[:middle]) & passes(build, unit[middle:])


def main() -> int:
    build, *files = (Path(argument).resolve() for argument in sys.argv[1:])
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(lambda unit: passes(build, unit), units(build, files)))
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
