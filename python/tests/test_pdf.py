"""Both renderers: their pixels, their pages, and their processes."""

import io
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import tilefeed
from made_files import ENDLESS, TEXT, as_rgb, numbered_pdf, pdf
from oracle import FILES, ROOT, UNRESIZED

pypdfium2 = pytest.importorskip("pypdfium2")
both = pytest.mark.parametrize("renderer", ["poppler", "pdfium"])

COLOURED = "1 0.5 0 rg 3.3 4 20 20 re f 0 0 1 RG 0 0 m 70 30 l S"
MIXED = pdf(
    [
        TEXT.format(1),
        COLOURED,
        (TEXT.format(3), "/Rotate 90"),
        (COLOURED, "/MediaBox [0 0 72.00001 36]"),
        (TEXT.format(5), "/MediaBox [-9 -9 102.85666 77.7] /CropBox [1 2 60.1 300] /Rotate -90"),
        ("", "/Annots [<< /Subtype /Square /Rect [5 5 30 30] /C [1 0 0] /F 4 >>]"),
        *[TEXT.format(number) for number in range(7, 40)],
    ]
)


def by_pdftoppm(file, number, dpi, size):
    command = f"pdftoppm -f {number} -l {number} -r {dpi} -cropbox -W {size[0]} -H {size[1]} -"
    return np.asarray(Image.open(io.BytesIO(subprocess.check_output(command.split(), input=file))))


def in_batches(files, **options):
    for batch in tilefeed.batches(files, UNRESIZED, dtype="uint8", pages_per_batch=1, **options):
        yield batch.pages[0], batch.pixel_values[0].transpose(1, 2, 0)


@pytest.mark.parametrize("scale", [1, 2, 150 / 72])
def test_pdfium_gives_pypdfium2s_pixels(scale):
    expected = [np.asarray(page.render(scale=scale).to_pil()) for page in pypdfium2.PdfDocument(MIXED)]
    document = tilefeed.Document(MIXED, renderer="pdfium", dpi=72 * scale)
    assert [page.ndim for page in document[:2]] == [2, 3]
    for pages in (map(as_rgb, document), (pixels for _, pixels in in_batches(document, threads=3))):
        for actual, wanted in zip(pages, expected, strict=True):
            np.testing.assert_array_equal(actual, wanted)


def test_the_command_renders_with_pdfium(tmp_path):
    (tmp_path / "a.pdf").write_bytes(MIXED)
    (tmp_path / "model.json").write_text('{"image_processor_type": "ViTImageProcessor", "do_resize": false}')
    command = (
        "preprocess a.pdf --pages 2 --model model.json --dtype u8 --device cpu --skip-existing -o a.npy --pdf-renderer"
    )
    for renderer in ("poppler", "pdfium"):  # The second must not take the first one's file for its own.
        subprocess.run([sys.executable, "-m", "tilefeed", *command.split(), renderer], cwd=tmp_path, check=True)
    expected = pypdfium2.PdfDocument(MIXED)[1].render(scale=2).to_pil()
    np.testing.assert_array_equal(np.load(tmp_path / "a.npy")[0].transpose(1, 2, 0), np.asarray(expected))


@pytest.fixture
def starts(tmp_path, monkeypatch):
    """Gives the number of times that pdftoppm has been started."""
    log = tmp_path / "starts"
    log.touch()
    (tmp_path / "pdftoppm").write_text(f'#!/bin/sh\necho >>{log}\nPATH="{os.environ["PATH"]}" exec pdftoppm "$@"\n')
    (tmp_path / "pdftoppm").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    return lambda: len(log.read_text())


def test_popplers_pages_are_the_same_in_a_run_as_alone():
    document = tilefeed.Document(MIXED, dpi=100)
    expected = [by_pdftoppm(MIXED, index + 1, 100, document.page_size(index)) for index in range(9)]
    for pages in (map(as_rgb, document[:9]), (pixels for _, pixels in in_batches(document[:9], threads=1))):
        for actual, wanted in zip(pages, expected, strict=True):
            np.testing.assert_array_equal(actual, wanted)


def test_poppler_starts_no_process_for_most_pages(starts):
    document = tilefeed.Document(numbered_pdf(64))
    assert len(list(document)) == 64
    assert starts() == 2
    assert len(list(in_batches(document, threads=2))) == 64
    assert starts() == 2 + 4


def test_an_error_in_a_run_is_pinned_on_its_page():
    file = pdf(["", "", "/Missing Do", "", "/Missing Do", ""])
    with pytest.warns(tilefeed.DecodeWarning):
        assert [page.number for page, _ in in_batches(file, threads=1) if page.warnings] == [3, 5]


@both
@pytest.mark.parametrize(
    ("attributes", "size"),
    [
        ("/Rotate 270", (36, 72)),
        ("/Rotate -90", (36, 72)),
        ("/Rotate 540", (72, 36)),
        ("/MediaBox [50 40 10 20]", (40, 20)),
        ("/CropBox [-9 6 500 30]", (72, 24)),
        ("/UserUnit 2.5", (180, 90)),
    ],
)
def test_a_page_has_the_size_that_its_attributes_give(renderer, attributes, size):
    document = tilefeed.Document(pdf(["", ("0 g -99 -99 999 999 re f", attributes), ""]), dpi=72, renderer=renderer)
    _, page, last = document
    assert (document.page_size(1), page.shape[::-1], last.shape) == (size, size, (36, 72))
    assert not page.any()


@both
@pytest.mark.parametrize(
    ("tree", "cause", "shape"),
    [("/MediaBox [0 0 72 36] /Rotate 45", "Rotate", (36, 72)), ("", "MediaBox", (792, 612))],
)
def test_an_attribute_that_the_renderer_replaces_is_warned_of(renderer, tree, cause, shape):
    with pytest.warns(tilefeed.DecodeWarning, match=cause):
        assert tilefeed.Document(pdf([""], tree), dpi=72, renderer=renderer)[0].shape == shape


@both
@pytest.mark.parametrize(
    ("file", "good", "cause"),
    [
        (pdf([""], count=3), [1], "its /Count is 3, but it holds 1"),
        (pdf(["", "", ""], count=1), [1], "its /Count is 1, but it holds 3"),
        (pdf(["", ("", "/CropBox [80 80 90 90]"), ""]), [1, 3], "has no area"),
    ],
    ids=["too many", "too few", "no area"],
)
@pytest.mark.filterwarnings("ignore::tilefeed.DecodeWarning")
def test_a_page_that_is_not_there_fails_by_name(renderer, file, good, cause):
    errors = []
    assert [page.number for page, _ in in_batches(file, renderer=renderer, on_error=errors.append)] == good
    assert sorted([*good, *(error.page for error in errors)]) == [1, 2, 3]
    assert all(f"page {error.page}: " in str(error) and cause in str(error) for error in errors)


@both
def test_a_password_opens_a_locked_file(renderer):
    locked = ROOT / "tests/io/locked.pdf"
    for password in ("user-word", "owner-word"):
        document = pickle.loads(pickle.dumps(tilefeed.Document(locked, renderer=renderer, password=password)))
        np.testing.assert_array_equal(document[0], tilefeed.Document(numbered_pdf(1), renderer=renderer)[0])
    for password, cause in [(None, "none is given"), ("wrong", "not with the one")]:
        with pytest.raises(tilefeed.DecodeError, match=f"locked.pdf: the PDF is locked with a password, and {cause}"):
            tilefeed.Document(locked, renderer=renderer, password=password)
    assert len(tilefeed.Document(MIXED, renderer=renderer, password="needless")) == 39


def test_pages_can_be_sliced_and_chosen():
    document = tilefeed.Document(FILES / "pages.tif")
    pages = list(document)
    for chosen, indexes in [
        (document[1:], [1, 2]),
        (document[::-1][:2], [2, 1]),
        (document[[2, 0, -1]], [2, 0, 2]),
        (document[np.array([1])], [1]),
        (document[3:], []),
    ]:
        for each in (chosen, pickle.loads(pickle.dumps(chosen))):
            assert [page.tobytes() for page in each] == [pages[index].tobytes() for index in indexes]
        assert [page.number - 1 for page, _ in in_batches(chosen)] == indexes
    with pytest.raises(IndexError, match="page index 3"):
        document[[0, 3]]


@both
def test_an_endless_page_fails_by_name_and_the_rest_go_on(renderer):
    errors = []
    pages = in_batches(pdf(["", "", ENDLESS, ""]), renderer=renderer, timeout=1, on_error=errors.append, threads=1)
    assert [page.number for page, _ in pages] == [1, 2, 4]
    (error,) = errors
    assert "files[0]: page 3: " in str(error)
    assert "time limit of 1 seconds" in str(error)


def renderers_of(parent):
    found = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        try:
            name, _, fields = stat.read_text().rpartition(") ")
        except OSError:
            continue
        if "pdf" in name and fields.split()[0] != "Z" and (parent is None or int(fields.split()[1]) == parent):
            found.append(int(stat.parent.name))
    return found


def until(condition):
    deadline = time.monotonic() + 30
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return value


@both
@pytest.mark.parametrize("call", ["document[0]", "tilefeed.preprocess(document)", "list(tilefeed.batches(document))"])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_signal_ends_the_wait_and_the_renderers(renderer, call, number):
    opening = (
        f"import sys, tilefeed; document = tilefeed.Document(sys.stdin.buffer, renderer={renderer!r}, timeout=None)"
    )
    code = f"{opening}; import signal; signal.signal(2, signal.default_int_handler); print(flush=True); {call}"
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", code], **pipes) as process:
        try:
            process.stdin.write(pdf([ENDLESS] * 2))
            process.stdin.close()
            process.stdout.readline()
            time.sleep(0.1)
            children = until(lambda: renderers_of(process.pid))
            process.send_signal(number)
            process.wait(30)
        finally:
            process.kill()
        assert number == signal.SIGKILL or b"KeyboardInterrupt" in process.stderr.read()
    until(lambda: not set(children) & set(renderers_of(None)))


@both
def test_a_renderer_outlasts_its_thread_and_a_fork(renderer):
    document = tilefeed.Document(numbered_pdf(6), renderer=renderer)
    expected = [document[index].tobytes() for index in range(5, -1, -1)][::-1]
    thread = threading.Thread(target=lambda: list(document[:2]))
    thread.start()
    thread.join()
    if (child := os.fork()) == 0:
        try:
            os._exit([page.tobytes() for page in document[2:]] != expected[2:])
        finally:
            os._exit(2)
    assert os.waitpid(child, 0)[1] == 0
    assert [page.tobytes() for page in document[2:]] == expected[2:]


def test_a_missing_pdfium_says_how_to_get_it():
    code = "import sys, tilefeed; tilefeed.Document(sys.stdin.buffer, renderer='pdfium')"
    environment = os.environ | {"TILEFEED_PDFIUM": "/absent/libpdfium.so"}
    run = subprocess.run([sys.executable, "-c", code], input=MIXED, capture_output=True, env=environment, check=False)
    assert b"/absent/libpdfium.so" in run.stderr
    assert b"pip install pypdfium2" in run.stderr
