"""Writes `stored/`. Run it with the Python package of the release, commit 06a1f2d, and never with a later one."""

import json
import pickle
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import tilefeed

STORED = Path(__file__).parent / "stored"
FILES = Path(__file__).parents[1] / "io/files"
SOURCES = ("rgb.png", "rgba.png", "pages.tif")
PLACEHOLDER = "/SOURCES"
"""It stands for the sources' folder in the stored records."""

VIT = '--model vit --set size={"height":4,"width":6}'
TILES = "--set size.longest_edge=8 --set max_image_size.longest_edge=4"
JOBS = {
    "vit.safetensors": f"rgb.png {VIT}",
    "vit.npy": f"rgb.png {VIT} --dtype f16 --match torchvision",
    "pages.npy": f"pages.tif --pages 2- {VIT} --dtype u8 --layout patches --patch 2",
    "qwen.safetensors": "rgb.png --model qwen2-vl --patch 2 --set min_pixels=16 --set max_pixels=64 --dtype bf16",
    "padded.safetensors": f"rgb.png rgba.png {TILES} --padded --samples 0,2 --dtype u8 --match pillow12",
    "square.safetensors": "rgba.png --model square --size 4 --patch 2 --background white --gray16 scale --dpi 72",
}
"""Each output, with the arguments that make it."""
FOLDER_JOB = f"rgb.png rgb.png pages.tif --pages 1-2 {VIT} --dtype u8"
"""It writes a file for each page. The stored names have `HASH` in place of the hash of the source's path."""
PALIGEMMA = {"image_processor_type": "SiglipImageProcessor", "size": {"height": 4, "width": 4}, "image_seq_length": 4}
PALIGEMMA_JOB = "rgb.png --model paligemma.json --dtype u8"
"""Its config has a key that the release did not read."""


def write_sources(folder: Path) -> None:
    for source in SOURCES:
        shutil.copy(FILES / source, folder)
    (folder / "paligemma.json").write_text(json.dumps(PALIGEMMA))


def path_hash(path: str) -> str:
    """The release's hash in the name of a page's file."""
    value = 0xCBF29CE484222325
    for byte in path.encode():
        value = (value ^ byte) * 0x100000001B3 % 2**64
    return f"{value * 0x9E3779B97F4A7C15 % 2**64 >> 16:012x}"


def edited(path: Path, edit: Callable[[bytes], bytes]) -> bytes:
    """The content of an output, with `edit` applied to the text that holds its record."""
    content = path.read_bytes()
    if path.suffix != ".safetensors":
        return edit(content) if path.suffix == ".json" else content
    end = 8 + int.from_bytes(content[:8], "little")
    header = edit(content[8:end].rstrip())
    header += b" " * (-len(header) % 8)
    return len(header).to_bytes(8, "little") + header + content[end:]


def write_outputs(folder: Path) -> None:
    def preprocess(arguments: str, piped: bytes = b"") -> None:
        command = [sys.executable, "-m", "tilefeed", "preprocess", *arguments.split(), "--device", "cpu"]
        subprocess.run(command, cwd=folder, input=piped, check=True)

    write_sources(folder)
    (folder / "out").mkdir()
    for name, arguments in JOBS.items():
        preprocess(f"{arguments} -o out/{name}")
    preprocess(f"{PALIGEMMA_JOB} -o out/paligemma.safetensors")
    preprocess(f"{FOLDER_JOB} -o out/folder/")
    # This source has the same path on every machine, so its output keeps its real name.
    preprocess(f"/dev/stdin {VIT} --dtype u8 -o out/piped/", (FILES / "rgb.png").read_bytes())
    for path in (folder / "out").rglob("*.*"):
        name = str(path.relative_to(folder / "out"))
        for source in SOURCES:
            name = name.replace(path_hash(str(folder / source)), "HASH")
        target = STORED / "outputs" / name
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(edited(path, lambda text: text.replace(bytes(folder), PLACEHOLDER.encode())))


def write_pickles() -> None:
    stretch = {"image_processor_type": "ViTImageProcessor", "size": {"height": 32, "width": 48}, "patch_size": 16}
    recipe = tilefeed.Recipe(stretch, match="pillow12")
    by_path = tilefeed.Document(FILES / "exif-6.png", turn_upright=False)
    vars(by_path)["_file"] = Path("exif-6.png")  # The release's pickle would otherwise hold an absolute path.
    tiles = {"size": {"longest_edge": 64}, "max_image_size": {"longest_edge": 32}}
    objects = {
        "recipe": recipe,
        "plan": tilefeed.plan([[], [(1240, 1754), (1240, 1754)]], tilefeed.Recipe(), dtype="float16", padded=True),
        "batch": tilefeed.preprocess(FILES / "rgb.png", recipe, dtype="uint8"),
        "tensor": tilefeed.preprocess(FILES / "rgb.png", recipe, dtype="bfloat16", framework="dlpack").pixel_values,
        "document_of_bytes": tilefeed.Document((FILES / "rgba.png").read_bytes(), white_background=True),
        "document_of_path": by_path,
        "image_info": tilefeed.plan((1240, 1754)).images[0],
        "image_processor": tilefeed.ImageProcessor.from_dict(
            {"image_processor_type": "Idefics3ImageProcessor", **tiles}, dtype="float16", match="pillow12", threads=2
        ),
    }
    for name, value in objects.items():
        (STORED / f"{name}.pickle").write_bytes(pickle.dumps(value, protocol=4))


def main() -> None:
    shutil.rmtree(STORED, ignore_errors=True)
    with tempfile.TemporaryDirectory() as folder:
        write_outputs(Path(folder).resolve())
    write_pickles()
    lines = (json.dumps([name, tilefeed.Recipe(name).settings]) + "\n" for name in tilefeed.presets())
    (STORED / "presets.jsonl").write_text("".join(lines))


if __name__ == "__main__":
    main()
