"""usage: check_files.py FOLDER PROBE...

Checks every row of FOLDER/expected.tsv against each build of tests/io/decode_probe.cpp, from a path and from memory.
"""

import csv
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

WARNINGS = {"alpha": "alpha_dropped", "black": "alpha_dropped", "gray16": "gray16_clipped", "corrupt": "damaged"}
# The rare kinds that are refused, and the name that the message must give.
REFUSED = {"tiff/float.tif": "floating-point", "tiff/lab.tif": "Lab"}
# The table's reference cannot read these. The pixels are Pillow 13's with libavif, and pillow-heif 1.9's.
HEIC = {"sha256": "96130e618993f2706f6d2bbd87812b692ba0aaaaac59de6870e0983c75b3ae65"}
READ = {
    "broken/photo.avif": {"sha256": "8decf8016deb019c53bfa5e600f41dc029a0ef5b2a1dc9024d1cca2b04fb8d1d"},
    "broken/photo.heic": HEIC,
    "broken/heic-named.jpg": HEIC,
}
# These have transparent pixels by their tRNS chunk, which the table does not list.
ALSO_TRANSPARENT = ("public/pngsuite/tbbn0g04.png", "public/pngsuite/tbwn0g16.png")
GRAY_NAMES = ("gray", "bilevel", "g3-", "g4-", ".pgm")

Row = dict[str, str]
Pages = dict[tuple[str, str], list[str]]


def probe(command: list[str], folder: Path, files: list[str]) -> Pages:
    run = subprocess.run([*command, *files], cwd=folder, check=True, stdout=subprocess.PIPE, encoding="utf-8")
    lines = (line.split("\t") for line in run.stdout.splitlines())
    return {(file, page): fields for file, page, *fields in lines}


def page_of(row: Row) -> tuple[str, str]:
    return row["file"], row["page"].replace("-", "1")


def faults(row: Row, plain: list[str], remedied: list[str], from_memory: bool) -> Iterator[str]:
    file = row["file"]
    if file in READ:
        row = row | READ[file] | {"width": "128", "height": "96", "cause": "-"}
    cause = REFUSED.get(file, row["cause"])
    if cause != "-":
        prefix = "" if from_memory else f"{file}: "
        if plain[0] != "error" or not plain[1].startswith(prefix) or cause not in plain[1].removeprefix(prefix):
            yield f"expected an error that names {cause!r}"
        return
    if "error" in (plain[0], remedied[0]):
        yield "expected pixels"
        return

    width, height, channels, sha256, warnings = plain
    warning = WARNINGS.get(row["trap"], "")
    if file in ALSO_TRANSPARENT:
        warning = f"alpha_dropped {warning}".strip()
    if (width, height) != (row["width"], row["height"]):
        yield f"expected {row['width']}x{row['height']}"
    if row["sha256"] not in ("-", sha256):
        yield "the pixels differ"
    if channels != "1" and any(word in file for word in GRAY_NAMES):
        yield "expected gray"
    if warnings.strip() != warning:
        yield f"expected the warning {warning!r}"

    has_remedy = warning not in ("", "damaged")
    if (row["remedy_sha256"] if has_remedy else sha256) not in ("-", remedied[3]):
        yield "the pixels with the remedies differ"
    if remedied[4].strip() != ("" if has_remedy else warning):
        yield "the warnings with the remedies differ"


def main() -> int:
    folder = Path(sys.argv[1])
    with (folder / "expected.tsv").open(encoding="utf-8", newline="") as table:
        rows = list(csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE))
    files = sorted({row["file"] for row in rows})
    failures = 0
    for program in sys.argv[2:]:
        for from_memory in (False, True):
            command = [str(Path(program).resolve()), *["--memory"] * from_memory]
            plain, remedied = probe(command, folder, files), probe([*command, "--remedies"], folder, files)
            found = [f"{page}: missing or extra" for page in plain.keys() ^ set(map(page_of, rows))]
            for row in rows:
                if (page := page_of(row)) in plain:
                    for fault in faults(row, plain[page], remedied[page], from_memory):
                        found.append(f"{page}: {fault}; got {plain[page]}")
            source = "memory" if from_memory else "paths"
            print(*found, f"{program}, from {source}: {len(rows)} rows, {len(found)} faults", sep="\n")
            failures += len(found)
    return 1 if failures or not rows else 0


if __name__ == "__main__":
    sys.exit(main())
