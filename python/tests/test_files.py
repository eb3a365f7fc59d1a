import os
import pickle
import shutil

import numpy as np
import pytest
from PIL import Image, ImageOps

import tilefeed
from oracle import FILES, STRETCH, assert_same_bits, noise, on_white, stretched


def load_image(path):
    with Image.open(path) as image:
        upright = ImageOps.exif_transpose(image).convert("RGB")
    upright.info.clear()
    return upright


@pytest.fixture
def book(tmp_path):
    pages = [noise(3, 50, 3), noise(40, 21), noise(17, 33, 3)]
    first, *rest = map(Image.fromarray, pages)
    first.save(tmp_path / "book.tif", save_all=True, append_images=rest)
    return tmp_path / "book.tif", pages


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("form", [str, lambda path: path, lambda path: path.read_bytes()], ids=["str", "path", "bytes"])
def test_files_are_read_as_load_image_reads_them(form, threads):
    paths = [FILES / name for name in ("rgb.jpg", "exif-6.png", "gray.png", "cmyk.tif", "rgb.bmp")]
    array = noise(9, 12, 3)
    images = [*map(form, paths[:2]), array, *map(form, paths[2:])]
    expected = [*map(load_image, paths[:2]), Image.fromarray(array), *map(load_image, paths[2:])]
    assert_same_bits(tilefeed.preprocess(images, STRETCH, threads=threads).pixel_values, stretched(expected))
    assert [info.source for info in tilefeed.plan(images, STRETCH).images] == [image.size for image in expected]


def test_other_buffers_and_a_name_that_is_not_utf8(tmp_path):
    content = (FILES / "rgb.png").read_bytes()
    odd = tmp_path / os.fsdecode(b"caf\xe9.png")
    with pytest.raises(tilefeed.DecodeError) as missing:
        tilefeed.preprocess(odd)
    assert str(odd) in str(missing.value)
    odd.write_bytes(content)
    result = tilefeed.preprocess([bytearray(content), memoryview(content), odd], STRETCH).pixel_values
    assert_same_bits(result, stretched([load_image(odd)] * 3))


def test_jbig_is_refused_by_name(tmp_path):
    Image.new("1", (8, 8)).save(tmp_path / "page.tif")
    entry = b"\3\1\3\0\1\0\0\0"  # The compression tag, with one short.
    jbig = (tmp_path / "page.tif").read_bytes().replace(entry + b"\1\0", entry + b"\x65\x87")
    with pytest.raises(tilefeed.DecodeError, match="JBIG compression"):
        tilefeed.preprocess(jbig)


def test_alpha_is_dropped_with_a_warning_whose_remedy_works():
    path = FILES / "rgba.png"
    with pytest.warns(tilefeed.DecodeWarning, match=r"rgba\.png: .*white_background=True") as caught:
        dropped = tilefeed.preprocess(path, STRETCH).pixel_values
    assert caught[0].filename == __file__
    assert_same_bits(dropped, stretched([load_image(path)]))
    with Image.open(path) as image:
        assert_same_bits(tilefeed.Document(path, white_background=True)[0], np.asarray(on_white(image)))


@pytest.mark.parametrize("threads", [1, 2])
def test_a_bad_file_is_named(tmp_path, threads):
    good = FILES / "rgb.png"
    cut = good.read_bytes()[:-200]
    (tmp_path / "cut.png").write_bytes(cut)
    for bad, name in [
        (tmp_path / "cut.png", "cut.png: "),
        (cut, "^image 1: "),
        (b"text", "^image 1: "),
        ("no", "no: "),
    ]:
        with pytest.raises(tilefeed.DecodeError, match=name):
            tilefeed.preprocess([good, bad], STRETCH, threads=threads)
    with pytest.raises(ValueError, match="null character"):
        tilefeed.preprocess(f"{good}\0.txt")


def test_a_document_is_a_sequence_of_pages(book):
    path, pages = book
    document = tilefeed.Document(path)
    for number, (page, expected) in enumerate(zip(document, pages, strict=True)):
        assert_same_bits(page, expected)
        assert document.page_size(number) == expected.shape[1::-1]
    assert len(document) == 3
    assert_same_bits(document[-1], pages[2])
    with pytest.raises(IndexError, match=r"book\.tif: page index 3"):
        document[3]


def test_a_document_gives_all_its_pages_and_a_path_the_first(book):
    path, pages = book
    assert_same_bits(tilefeed.preprocess(tilefeed.Document(path), STRETCH).pixel_values, stretched(pages))
    with pytest.warns(tilefeed.DecodeWarning, match="only the first of 3 pages"):
        assert_same_bits(tilefeed.preprocess(path, STRETCH).pixel_values, stretched(pages[:1]))


def test_a_document_pickles_with_its_options(monkeypatch):
    monkeypatch.chdir(FILES)
    files = ["exif-6.png", (FILES / "exif-6.png").read_bytes()]
    pickled = pickle.dumps([tilefeed.Document(file, turn_upright=False) for file in files])
    monkeypatch.chdir("..")
    with Image.open(FILES / "exif-6.png") as stored:
        for document in pickle.loads(pickled):
            assert_same_bits(document[0], np.asarray(stored))


def test_the_limit_on_pixels(book):
    document = tilefeed.Document(book[0], max_pixels=600)
    with pytest.raises(tilefeed.DecodeError, match="page 2: 21x40 is too large"):
        document[1]
    assert_same_bits(document[2], book[1][2])


@pytest.mark.skipif(not shutil.which("pdftoppm"), reason="Poppler's tools are not installed")
def test_a_pdf_is_rendered_at_the_dpi(tmp_path):
    pages = [Image.new("1", (72, 36), shade) for shade in (0, 1)]
    pages[0].save(tmp_path / "two.pdf", save_all=True, append_images=pages[1:], resolution=72)
    black, white = tilefeed.Document(tmp_path / "two.pdf", dpi=100)
    assert black.shape[:2] == white.shape[:2] == (50, 100)
    assert (black.max(), white.min()) == (0, 255)
