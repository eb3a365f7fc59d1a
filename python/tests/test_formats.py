"""Decoders against Pillow and pillow-heif, on files that they write, whole and damaged."""

import ctypes.util
import io
import os
import struct
import subprocess
import sys
import warnings
from random import Random

import numpy as np
import pytest
from PIL import Image

import tilefeed
from made_files import as_rgb, loaded, png, saved
from oracle import FILES, IS_OLD_PILLOW, PAGE, noise

pytestmark = pytest.mark.filterwarnings("ignore::tilefeed.DecodeWarning")


def picture(mode, size=(70, 46)):
    """Smooth, with edges, and with noise in a corner."""
    pixels = np.array(Image.fromarray(noise(5, 7, 4)).resize(size, Image.Resampling.BICUBIC))
    pixels[:9, :9] = noise(9, 9, 4)[: size[1], : size[0]]
    if mode == "I;16":
        return Image.fromarray(pixels[..., 0].astype(np.uint16) * 2)
    return Image.fromarray(pixels).convert(mode)


def assert_read_as_pillow(file):
    try:
        document = tilefeed.Document(file)
    except tilefeed.DecodeError as error:
        if "by this build" in str(error):
            pytest.skip(str(error))
        raise
    expected = loaded(file)
    assert document.page_size(0) == expected.shape[1::-1]
    np.testing.assert_array_equal(as_rgb(document[0]), expected)


def turned(orientation):
    tags = Image.Exif()
    tags[0x0112] = orientation
    return {"exif": tags.tobytes()}


@pytest.mark.parametrize("size", [(70, 46), (33, 21)])
@pytest.mark.parametrize(
    ("mode", "options"),
    [
        *[
            ("RGB", {"subsampling": kind, "range": span})
            for kind in ("4:2:0", "4:2:2", "4:4:4", "4:0:0")
            for span in ("full", "limited")
        ],
        ("L", {}),
        ("RGBA", {}),
        ("RGBA", {"alpha_premultiplied": True}),
        ("RGB", {"save_all": True, "append_images": []}),
        ("RGB", {"xmp": b'<x tiff:Orientation="6"/>'}),
        *[("RGB", turned(orientation)) for orientation in range(1, 9)],
    ],
)
def test_avif(mode, options, size):
    if "save_all" in options:
        options = options | {"append_images": [picture("L", size).convert("RGB")]}
    assert_read_as_pillow(saved(picture(mode, size), "AVIF", speed=10, **options))


@pytest.mark.parametrize("mode", ["L", "LA", "RGB", "RGBA", "I;16", "CMYK", "YCbCr"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"no_jp2": True},
        {"signed": True},
        {"irreversible": True, "mct": 1, "quality_layers": [8]},
        {"tile_size": (32, 32), "offset": (3, 5), "tile_offset": (0, 0)},
    ],
)
def test_jpeg_2000(mode, options):
    assert_read_as_pillow(saved(picture(mode), "JPEG2000", **options))


@pytest.mark.parametrize("size", [(128, 96), (71, 45)])
@pytest.mark.parametrize(
    ("mode", "options"),
    [
        *[("RGB", {"chroma": chroma}) for chroma in (420, 422, 444)],
        ("RGB", {"quality": -1, "chroma": 444, "matrix_coefficients": 0}),
        ("RGB", {"matrix_coefficients": 1}),
        ("RGB", {"full_range_flag": 0}),
        ("RGB", {"tile_size": 64}),
        ("L", {}),
        ("RGBA", {}),
        *[("RGB", turned(orientation)) for orientation in (3, 5, 6)],
    ],
)
def test_heic(mode, options, size):
    pytest.importorskip("pillow_heif").register_heif_opener()
    assert_read_as_pillow(saved(picture(mode, size), "HEIF", **options))


def test_an_old_libheif_is_warned_of(tmp_path):
    pytest.importorskip("pillow_heif").register_heif_opener()
    library = ctypes.util.find_library("heif")
    if library is None or ctypes.CDLL(library).heif_get_version_number() >= 0x01170000:
        pytest.skip("the system has no old libheif")
    picture("RGB").save(tmp_path / "a.heic")
    command = [sys.executable, "-m", "tilefeed", "preprocess", "a.heic", "--device", "cpu", "--no-split", "-o", "a.npy"]
    run = subprocess.run(
        command, cwd=tmp_path, env=os.environ | {"TILEFEED_HEIF": library}, capture_output=True, check=True
    )
    assert b"may give other pixels" in run.stderr


def test_gif_strings_of_every_length():
    random = Random(3)
    page = Image.open(PAGE).convert("L")
    images = [page, page.convert("1"), Image.new("L", (3000, 3000), 7), Image.fromarray(noise(300, 200))]
    images += [
        picture("RGB", (random.randint(1, 200), random.randint(1, 200))).quantize(2**bits) for bits in range(1, 9)
    ]
    for image in images:
        assert_read_as_pillow(saved(image, "GIF", interlace=random.random() < 0.5))


def spoiled(file, random, flips):
    """Damage that may leave every pixel."""
    yield from (file[:-cut] + tail for cut in (1, 2, 4, 12, 16, 19) for tail in (b"", bytes(64), random.randbytes(64)))
    yield from (file + tail for tail in (bytes(64), b"\n", file))
    for _ in range(flips):
        at = random.choice([random.randrange(8, min(len(file), 200)), len(file) - random.randint(1, 24)])
        # The top bit is left alone, since libpng refuses a length of 2 GiB outright.
        yield file[:at] + bytes([file[at] ^ 1 << random.randrange(7)]) + file[at + 1 :]


@pytest.mark.parametrize("path", sorted(FILES.iterdir()), ids=lambda path: path.name)
def test_what_pillow_reads_whole_is_read(path):
    if path.name == "run-lengths.bmp" and IS_OLD_PILLOW:
        pytest.skip("tilefeed ends a damaged run where Pillow 13 does")

    def by_pillow(file):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            image = Image.open(io.BytesIO(file))
            return np.asarray(image.convert("RGB")) if max(image.size) < 999 else None

    # Pillow reads a TIFF's tags itself, and passes over bad ones that libtiff refuses. It always turns a TIFF upright.
    is_tiff = path.suffix == ".tif"
    intact = by_pillow(path.read_bytes())
    count = 0
    for file in spoiled(path.read_bytes(), Random(path.name), flips=0 if is_tiff else 100):
        try:
            if not np.array_equal(by_pillow(file), intact):
                continue
        except Exception:  # Pillow has many ways to refuse a file.
            continue
        np.testing.assert_array_equal(as_rgb(tilefeed.Document(file, turn_upright=is_tiff)[0]), intact)
        count += 1
    assert count >= 3


def warning_of(file):
    with pytest.warns(tilefeed.DecodeWarning) as caught:
        pixels = tilefeed.Document(file)[0]
    return pixels, str(caught[0].message)


def test_a_jpeg_with_zeros_for_its_end_marker_is_damaged():
    file = saved(picture("RGB"), "JPEG")[:-2] + bytes(64)
    pixels, message = warning_of(file)
    np.testing.assert_array_equal(pixels, loaded(file))
    assert "damaged" in message


@pytest.mark.parametrize("field", [5, 7], ids=["height", "width"])
def test_a_jpeg_that_is_smaller_than_its_tiff_strip_is_damaged(field):
    file = bytearray(saved(picture("L", (64, 64)), "TIFF", compression="jpeg"))
    struct.pack_into(">H", file, file.index(b"\xff\xc0") + field, 32)
    assert "damaged" in warning_of(bytes(file))[1]


@pytest.mark.parametrize(
    ("kinds", "widths"), [((0, 1), [320]), ((1, 0), [32]), ((2, 3, 4, 2), [320, 6]), ((1,), [320])]
)
def test_a_reduced_copy_or_a_mask_is_no_page_of_a_tiff(kinds, widths):
    images = [picture("L", (width, 20)) for width in (320, 32, 9, 6)[: len(kinds)]]
    for image, kind in zip(images, kinds, strict=True):
        image.encoderinfo = {"tiffinfo": {254: kind}}
    file = saved(images[0], "TIFF", save_all=True, append_images=images[1:], tiffinfo={254: kinds[0]})
    assert [page.shape[1] for page in tilefeed.Document(file)] == widths


def claiming_13000(kind, **options):
    file = saved(picture("RGB", (77, 45)), kind, **options)
    order = ">H" if kind == "JPEG" else "<H"
    for side in (77, 45):
        file = file.replace(struct.pack(order, side), struct.pack(order, 13000), 2 if kind != "JPEG" else 1)
    return file


@pytest.mark.parametrize(
    "file",
    [
        png((13000, 13000), 16, 6, bytes(100), interlaced=True),
        png((13000, 13000), 1, 0, bytes(100), b"tEXt" + b"a\0" + bytes(30000)),
        claiming_13000("JPEG"),
        claiming_13000("JPEG", progressive=True),
        claiming_13000("GIF"),
        claiming_13000("TIFF"),
    ],
    ids=["png", "padded png", "jpeg", "progressive jpeg", "gif", "tiff"],
)
def test_data_that_cannot_hold_its_image_is_refused(file):
    with pytest.raises(tilefeed.DecodeError, match="cannot hold an image of its size"):
        tilefeed.Document(file)[0]


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("PNG", {"compress_level": 9}),
        ("JPEG", {"progressive": True, "optimize": True}),
        ("TIFF", {"compression": "tiff_lzw"}),
    ],
)
def test_the_best_compression_is_not_refused(kind, options):
    assert_read_as_pillow(saved(Image.new("L", (3000, 3000)), kind, **options))


@pytest.mark.parametrize("size", [(1, 2**20 + 1), (2**20 + 1, 1)])
def test_a_side_has_a_limit(size):
    with pytest.raises(tilefeed.DecodeError, match=r"is too large; the limit is .* 1048576 a side"):
        tilefeed.Document(png(size, 8, 0, b"")).page_size(0)
