"""What an installed wheel of scripts/wheel must carry. The wheel CI step runs this."""

import csv
import importlib.metadata
import re
import subprocess

import pytest

WHEEL = importlib.metadata.distribution("tilefeed")
CARRIED = [path for path in WHEEL.files if path.parts[0] == "tilefeed.libs"]
PROGRAMS = [path for path in WHEEL.files if re.fullmatch(r"tilefeed/(_native\..*so|bin/.*)", str(path))]
INDEX = list(csv.DictReader(WHEEL.read_text("licenses/third-party/index.tsv").splitlines(), delimiter="\t"))
# What manylinux lets a wheel expect of the system.
SYSTEM = r"lib(c|dl|gcc_s|m|pthread|rt|stdc\+\+|z)\.so"


def test_it_is_a_manylinux_wheel():
    assert re.search(r"^Tag: .*-manylinux_2_", WHEEL.read_text("WHEEL"), re.MULTILINE)
    assert len(PROGRAMS) == 3


@pytest.mark.parametrize("program", PROGRAMS, ids=str)
def test_it_carries_every_library_that_it_loads(program):
    loaded = re.findall(r"(\S+) => (.*)", subprocess.check_output(["ldd", program.locate()], text=True))
    assert loaded
    assert [name for name, path in loaded if "/tilefeed.libs/" not in path and not re.match(SYSTEM, name)] == []


def test_every_carried_library_is_listed():
    assert CARRIED and {path.name for path in CARRIED} == {row["file"] for row in INDEX} - {""}


@pytest.mark.parametrize(
    ("library", "mark"),
    [
        ("cli11", b"N3CLI"),
        ("cub", b"compare_kernel"),
        ("cuda-runtime", b"cudaErrorInsufficientDriver"),
        ("nanobind", b"nanobind"),
        ("nlohmann-json3", b"nlohmann"),
    ],
)
def test_a_library_that_is_compiled_in_is_listed(library, mark):
    is_inside = any(mark in program.read_binary() for program in PROGRAMS)
    assert is_inside == any(row["library"] == library for row in INDEX)


@pytest.mark.parametrize("row", INDEX, ids=lambda row: row["file"] or row["library"])
def test_each_has_its_licence_text(row):
    text = WHEEL.read_text(f"licenses/third-party/{row['text']}")
    assert re.search(r"copyright", text, re.IGNORECASE) and re.search(r"warrant", text, re.IGNORECASE)
    if "LGPL" in row["licence"]:
        assert "GNU LESSER GENERAL PUBLIC LICENSE" in text and row["source"]
    if "Apache" in row["licence"]:
        assert "TERMS AND CONDITIONS FOR USE, REPRODUCTION, AND DISTRIBUTION" in text


def test_no_code_is_under_the_gpl():
    assert [row for row in INDEX if re.search(r"\bA?GPL", row["licence"])] == []
    for path in CARRIED + PROGRAMS:
        assert not re.search(rb"jbg_dec_in|x265_encoder_open|libpoppler", path.read_binary()), path
