"""Files with every kind of transparency, against the stock processor that is given their path."""

import io
import pickle
import struct
import subprocess
import sys
from random import Random

import numpy as np
import pytest

import tilefeed
from hf.cases import GEOMETRY, Image, assert_same, random_settings, reference_class, transformers
from made_files import png, saved
from oracle import assert_same_bits, noise

pytest.importorskip("transformers", minversion="5.25", reason="older classes drop transparency, which tilefeed blends")
pytestmark = [
    pytest.mark.filterwarnings("ignore::tilefeed.DecodeWarning"),
    pytest.mark.filterwarnings("ignore:Palette"),
]


def rows(bits, channels, samples):
    """Eight rows of eight pixels, each one of `samples` in every channel."""
    picked = np.array(samples)[noise(8, 8) % len(samples)].repeat(channels, 1)
    packed = np.packbits((picked[..., None] >> np.arange(bits)[::-1] & 1).reshape(8, -1), 1)
    return b"".join(b"\0" + row.tobytes() for row in packed)


def keyed(bits, channels, key):
    samples = [key, 0, 1, key & 255, (key & 255) * 257 % 2**bits, 2**bits - 1]
    trns = b"tRNS" + struct.pack(">H", key) * channels
    return png((8, 8), bits, 0 if channels == 1 else 2, rows(bits, channels, samples), trns)


def indexed(alphas):
    """The first colour comes again at an opaque index."""
    palette = b"PLTE" + bytes([0, 0, 0, 255, 0, 0, 0, 0, 0, 9, 8, 7])
    return png((8, 8), 2, 3, rows(2, 1, range(4)), palette, b"tRNS" + bytes(alphas))


RGBA = Image.fromarray(noise(8, 8, 4))
FILES = {
    **{f"palette {alphas}": indexed(alphas) for alphas in ([0], [255, 255, 255, 0], [0, 0], [128], [0, 128], [255])},
    **{f"gray {bits} {key}": keyed(bits, 1, key) for bits in (1, 2, 4, 8) for key in (0, 1)},
    **{f"{channels} x 16 {key}": keyed(16, channels, key) for channels in (1, 3) for key in (0, 7, 0x0707, 0x1200)},
    "rgb": keyed(8, 3, 77),
    "gif": saved(Image.open(io.BytesIO(indexed([0]))), "GIF", transparency=0, optimize=False),
    "gray gif": saved(Image.fromarray(noise(8, 8) % 4), "GIF", transparency=2),
    "gray and alpha": saved(RGBA.convert("LA"), "PNG"),
    **{f"rgba {kind}": saved(RGBA, kind) for kind in ("PNG", "WEBP", "TIFF", "BMP", "GIF")},
}


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("converts", [True, False])
def test_every_way_in_gives_the_stock_processors_bits(tmp_path, name, converts):
    path = tmp_path / "file"
    path.write_bytes(FILES[name])
    stock = transformers.CLIPImageProcessorPil(size=12, crop_size=12, do_convert_rgb=converts)
    expected = stock(str(path), return_tensors="np")["pixel_values"]
    recipe = pickle.loads(pickle.dumps(tilefeed.Recipe(stock)))
    for file in (path, FILES[name], tilefeed.Document(path)):
        assert_same_bits(tilefeed.preprocess(file, recipe).pixel_values, expected)
        assert_same_bits(next(iter(tilefeed.batches(file, recipe))).pixel_values, expected)
    assert_same_bits(tilefeed.ImageProcessor(stock)(str(path), return_tensors="np")["pixel_values"], expected)


def test_the_command_whitens_the_key_and_does_not_warn(tmp_path):
    (tmp_path / "a.gif").write_bytes(FILES["gif"])
    command = [
        sys.executable,
        "-m",
        "tilefeed",
        "preprocess",
        "a.gif",
        "--model",
        "clip",
        "--device",
        "cpu",
        "-o",
        "a.npy",
    ]
    assert subprocess.run(command, cwd=tmp_path, check=True, capture_output=True).stderr == b""
    expected = transformers.CLIPImageProcessorPil()(str(tmp_path / "a.gif"), return_tensors="np")["pixel_values"]
    assert_same_bits(np.load(tmp_path / "a.npy"), expected)


@pytest.mark.parametrize("family", GEOMETRY)
def test_each_class_whitens_the_key_or_not_by_its_own_default(tmp_path, family):
    path, plain = tmp_path / "keyed.png", tmp_path / "plain.png"
    for each, options in [(path, {"transparency": 0}), (plain, {})]:
        Image.fromarray(noise(60, 60) % 3 * 99).save(each, **options)
    random = Random(family)
    for _ in range(20):
        settings = random_settings(family, random)
        settings.pop("do_convert_rgb", None)
        try:
            stock = reference_class(family)(**settings)
            outputs = [stock(stock.fetch_images([str(each)]), return_tensors="np") for each in (path, plain)]
            recipe = tilefeed.Recipe(stock)
        except (ValueError, RuntimeError, TypeError):  # The settings do not go together.
            continue
        try:
            assert_same(*outputs)
        except AssertionError:
            assert recipe._handle.whitens_key()
        else:
            assert not recipe._handle.whitens_key()
        return
    pytest.fail("no settings were usable")
