import ast
import importlib.resources
import os
import signal
import subprocess
import sys

import pytest

import tilefeed
from oracle import PAGE

OPTIONAL = ("PIL", "ray", "torch", "transformers")


def python(*arguments):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, check=False)


def test_importing_loads_nothing_optional():
    run = python("-c", f"import sys; from tilefeed import *; print(*set(sys.modules) & set({OPTIONAL}))")
    assert (run.stdout, run.stderr) == ("\n", "")


def test_numpy_is_enough():
    run = python(
        "-c",
        f"""
import sys
sys.modules.update(dict.fromkeys({OPTIONAL}))  # Importing them now fails.
import tilefeed
print(tilefeed.Recipe().match, tilefeed.preprocess({str(PAGE)!r}, dtype="bfloat16").pixel_values)
""",
    )
    assert (run.stdout, run.stderr) == ("pillow13 <tilefeed.Tensor on cpu: bfloat16 (13, 3, 512, 512)>\n", "")


@pytest.mark.parametrize(("version", "match"), [("12.3.0", "pillow12"), ("13.0.0.dev0", "pillow13")])
def test_the_match_follows_pillows_version(version, match):
    run = python("-c", f"import PIL, tilefeed; PIL.__version__ = {version!r}; print(tilefeed.Recipe().match)")
    assert run.stdout == f"{match}\n"


def test_the_command():
    assert tilefeed.__version__ in python("-m", "tilefeed", "--version").stdout
    assert "1536" in python("-m", "tilefeed", "plan", PAGE).stdout
    failed = python("-m", "tilefeed", "plan", "missing.png")
    assert failed.returncode == 1 and "missing.png" in failed.stderr


def test_the_command_ends_quietly_when_its_reader_does():
    command = [sys.executable, "-m", "tilefeed", "models"]
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "wb") as pipe:
        run = subprocess.run(command, stdout=pipe, stderr=subprocess.PIPE, check=False)
    assert (run.stderr, run.returncode) == (b"", -signal.SIGPIPE)


def test_the_shipped_stub_lists_what_the_extension_has():
    def declared(node):
        return {item.target.id if isinstance(item, ast.AnnAssign) else getattr(item, "name", "_") for item in node.body}

    def public(names):
        return {name for name in names if not name.startswith("_")}

    package = importlib.resources.files(tilefeed)
    assert (package / "py.typed").is_file()
    stub = ast.parse((package / "_native.pyi").read_text())
    if tilefeed._native.cuda_unavailable_reason(0) == "tilefeed was built without CUDA":
        del stub.body[[getattr(node, "name", "") for node in stub.body].index("open_gpu") + 1 :]
    assert public(declared(stub)) == public(vars(tilefeed._native))
    for node in stub.body:
        if isinstance(node, ast.ClassDef) and not node.bases:
            assert public(declared(node)) == public(vars(getattr(tilefeed._native, node.name)))
