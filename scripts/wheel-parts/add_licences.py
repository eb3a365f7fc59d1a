"""usage: add_licences.py UNPACKED_WHEEL

Adds the licence text of every library in the wheel to its `licenses/third-party` folder, and `index.tsv`, which lists
them. It fails for a library whose licence is not known here, so that nobody ships one unread.
"""

import csv
import importlib.metadata
import re
import subprocess
import sys
import sysconfig
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

# By Debian source package: the licence under which the wheel takes its library. None may be the GPL.
LICENCES = {
    "abseil": "Apache-2.0",
    "aom": "BSD-2-Clause",
    "cli11": "BSD-3-Clause",
    "dav1d": "BSD-2-Clause",
    "fmtlib": "MIT",
    "giflib": "MIT",
    "gmp": "LGPL-3.0-or-later",
    "gnutls28": "LGPL-2.1-or-later",
    "highway": "Apache-2.0",
    "lerc": "Apache-2.0",
    "libavif": "BSD-2-Clause",
    "libdeflate": "MIT",
    "libexif": "LGPL-2.1-or-later",
    "libffi": "MIT",
    "libgav1": "Apache-2.0",
    "libheif": "LGPL-3.0-or-later",
    "libidn2": "LGPL-3.0-or-later",
    "libjpeg-turbo": "IJG AND BSD-3-Clause AND Zlib",
    "libpng1.6": "libpng-2.0",
    "libtasn1-6": "LGPL-2.1-or-later",
    "libunistring": "LGPL-3.0-or-later",
    "libwebp": "BSD-3-Clause",
    "libyuv": "BSD-3-Clause",
    "libzstd": "BSD-3-Clause",
    "nettle": "LGPL-3.0-or-later",
    "nlohmann-json3": "MIT",
    "openjpeg2": "BSD-2-Clause",
    "p11-kit": "BSD-3-Clause",
    "qpdf": "Apache-2.0",
    "rust-rav1e": "BSD-2-Clause",
    "svt-av1": "BSD-3-Clause-Clear",
    "tiff": "libtiff",
    "xz-utils": "LicenseRef-Public-Domain",
}
# Their headers are compiled into the extension or the command.
HEADER_PACKAGES = ("libcli11-dev", "libheif-dev", "nlohmann-json3-dev")
COMMON_TEXTS = Path("/usr/share/common-licenses")


class Library(NamedTuple):
    file: str  # In `tilefeed.libs`. Empty for a library that is compiled in.
    name: str
    licence: str
    text: str
    source: str = ""  # For the LGPL: the package and version that `apt-get source` takes.


def output_of(*command: str) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def from_package(package: str, file: str = "") -> Library:
    name, version = output_of("dpkg-query", "-W", "-f", "${source:Package} ${source:Version}", package).split()
    if name not in LICENCES:
        sys.exit(f"{file or package} comes from {name}: read its licence, and add it to LICENCES unless it is the GPL")
    text = Path("/usr/share/doc", package.partition(":")[0], "copyright").read_text()
    # A package's notice refers to the well-known licences by their path.
    cited = {COMMON_TEXTS / cited.rstrip(".") for cited in re.findall(rf"{COMMON_TEXTS}/([\w.-]+)", text)}
    text += "".join(f"\n\n---- {path} ----\n\n{path.read_text()}" for path in sorted(cited) if path.is_file())
    return Library(file, name, LICENCES[name], text, f"{name}={version}" if "LGPL" in LICENCES[name] else "")


def carried(library: Path) -> Library:
    original = re.sub(r"-[0-9a-f]{8}(?=\.)", "", library.name)  # auditwheel puts a hash in the name.
    owner = output_of("dpkg-query", "--search", f"*/{sysconfig.get_config_var('MULTIARCH')}/{original}")
    return from_package(owner.partition(": ")[0], library.name)


def first_comment(header: Path) -> str:
    return header.read_text().partition("*/")[0] + "*/\n"


def first_match(folder: Path, *patterns: str) -> Path:
    for pattern in patterns:
        for path in folder.glob(pattern):
            return path
    sys.exit(f"{folder} has none of {', '.join(patterns)}, and so no licence text for the wheel")


def from_nanobind() -> Iterator[Library]:
    nanobind = importlib.metadata.distribution("nanobind")
    yield Library("", "nanobind", "BSD-3-Clause", nanobind.read_text("licenses/LICENSE") or "")
    robin_map = Path(str(nanobind.locate_file("nanobind/ext/robin_map/include/tsl/robin_map.h")))
    yield Library("", "robin-map", "MIT", first_comment(robin_map))


def from_cuda() -> Iterator[Library]:
    toolkit = Path(output_of(str(Path(__file__).parents[1] / "cuda-folder")).strip())
    # Where NVIDIA's installer, its Debian packages and its wheels put the text.
    places = ("EULA.txt", "../../share/doc/cuda-cudart-*/copyright", "*/nvidia_cuda_runtime-*/licenses/License.txt")
    yield Library("", "cuda-runtime", "LicenseRef-NVIDIA-CUDA-EULA", first_match(toolkit, *places).read_text())
    yield Library("", "cub", "BSD-3-Clause", first_comment(first_match(toolkit / "include", "**/block_reduce.cuh")))


def main() -> None:
    wheel = Path(sys.argv[1])
    libraries = [*map(carried, sorted(wheel.glob("tilefeed.libs/*"))), *map(from_package, HEADER_PACKAGES)]
    libraries += from_nanobind()
    if b".nv_fatbin" in first_match(wheel, "tilefeed/_native.*.so").read_bytes():
        libraries += from_cuda()

    folder = first_match(wheel, "*.dist-info") / "licenses/third-party"
    folder.mkdir()
    with (folder / "index.tsv").open("w", newline="") as index:
        rows = csv.writer(index, delimiter="\t", lineterminator="\n")
        rows.writerow(["file", "library", "licence", "text", "source"])
        for library in libraries:
            (folder / f"{library.name}.txt").write_text(library.text)
            rows.writerow([library.file, library.name, library.licence, f"{library.name}.txt", library.source])


if __name__ == "__main__":
    main()
