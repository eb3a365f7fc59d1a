"""`tilefeed.batches`, and the forms in which a file may be given."""

import base64
import io
import itertools
import pickle

import pytest
from PIL import Image

import tilefeed
from made_files import saved
from oracle import STRETCH, assert_same_bits, noise, stretched


@pytest.fixture
def folder(tmp_path):
    """Eleven images, and a TIFF of seven pages. Gives the pixels by name and page, in order."""
    pages = {
        (f"{i}.png", 1): Image.fromarray(noise(9 + 7 * i, 80, 3) if i % 3 else noise(30, 20 + i)) for i in range(11)
    }
    for (name, _), image in pages.items():
        image.save(tmp_path / name)
    book = [Image.fromarray(noise(20 + i, 30, 3)) for i in range(7)]
    book[0].save(tmp_path / "book.tif", save_all=True, append_images=book[1:])
    return pages | {("book.tif", i + 1): image for i, image in enumerate(book)}


def keys_of(batch):
    return [(page.source.rpartition("/")[2], page.number) for page in batch.pages]


def checked_keys(batches, folder):
    keys = []
    for batch in batches:
        values = batch.pixel_values
        values = (
            values.cpu().numpy() if hasattr(values, "cpu") else values.numpy() if hasattr(values, "numpy") else values
        )
        assert_same_bits(values, stretched(folder[key] for key in keys_of(batch)))
        keys.append(keys_of(batch))
    return keys


def joined(lists):
    return list(itertools.chain.from_iterable(lists))


@pytest.mark.parametrize(
    "options",
    [
        {"threads": 3},
        {"threads": 1, "memory_bytes": 1},
        pytest.param({"device": "cuda", "framework": "dlpack"}, marks=pytest.mark.cuda),
        pytest.param({"device": "cuda", "framework": "torch"}, marks=pytest.mark.torch_cuda),
    ],
)
def test_every_page_comes_in_order_and_a_batch_may_be_kept(tmp_path, folder, options):
    batches = tilefeed.batches(tmp_path, STRETCH, pages_per_batch=4, **options)
    keys = checked_keys(list(batches), folder)
    assert joined(keys) == list(folder)
    assert list(map(len, keys)) == [4, 4, 4, 4, 2]
    assert checked_keys(pickle.loads(pickle.dumps(batches)), folder) == keys


def test_a_budget_of_tokens_fills_each_batch(tmp_path, folder):
    tokens = [tilefeed.plan(image, "pixtral").images[0].tokens for image in folder.values()]
    expected = [[]]
    for count in tokens:
        if expected[-1] and sum(expected[-1]) + count > 22:
            expected.append([])
        expected[-1].append(count)
    assert max(tokens) > 22
    batches = tilefeed.batches(tmp_path, "pixtral", tokens_per_batch=22)
    assert [[image.tokens for image in batch.plan.images] for batch in batches] == expected
    with pytest.raises(ValueError, match="no count of image tokens"):
        list(tilefeed.batches(tmp_path, "detr", tokens_per_batch=22))


def test_a_bad_file_is_raised_in_its_turn_or_reported(tmp_path, folder):
    cut = (tmp_path / "1.png").read_bytes()[:-99]
    files = [tmp_path / "0.png", cut, tmp_path / "absent.png", "data:;base64,A", tmp_path / "book.tif"]
    batches = iter(tilefeed.batches(files, STRETCH, pages_per_batch=1))
    assert keys_of(next(batches)) == [("0.png", 1)]
    with pytest.raises(tilefeed.DecodeError, match=r"files\[1\]: the PNG is truncated"):
        next(batches)

    errors = []
    batches = tilefeed.batches(files, STRETCH, pages="1,6-", on_error=errors.append)
    with pytest.warns(tilefeed.DecodeWarning, match="there is no page 6"):
        (batch,) = batches
    assert [(page.input, page.number) for page in batch.pages] == [(0, 1), (4, 1), (4, 6), (4, 7)]
    assert [(error.input, error.source) for error in errors] == [(1, "files[1]"), (2, str(files[2])), (3, "files[3]")]


def test_a_page_that_the_model_refuses_fails_by_name():
    errors = []
    files = [{"bytes": saved(Image.new("L", (side, 2)), "PNG"), "path": f"{side}.png"} for side in (999, 9)]
    assert [keys_of(batch) for batch in tilefeed.batches(files, "qwen2-vl", on_error=errors.append)] == [[("9.png", 1)]]
    assert str(errors[0]).startswith("999.png: ")


def test_an_endless_generator_is_read_only_a_little_ahead(tmp_path, folder):
    taken = itertools.count()
    batches = tilefeed.batches((tmp_path / "1.png" for _ in taken), STRETCH, threads=2)
    assert len(list(itertools.islice(batches, 50))) == 50
    assert next(taken) < 50 * 8 + 40


@pytest.mark.parametrize("shards", [2, 3, 5, 40])
def test_shards_give_every_page_and_failure_once(tmp_path, folder, shards):
    (tmp_path / "empty.png").touch()
    errors = []
    parts = [
        joined(checked_keys(tilefeed.batches(tmp_path, STRETCH, shard=(index, shards), on_error=errors.append), folder))
        for index in range(shards)
    ]
    assert sorted(joined(parts)) == sorted(folder)
    assert len(errors) == 1
    sizes = [
        len(joined(map(keys_of, tilefeed.batches(tmp_path / "book.tif", STRETCH, shard=(index, shards)))))
        for index in range(shards)
    ]
    assert max(sizes) - min(sizes) == 1


def test_a_data_loader_shards_over_its_workers_and_the_ranks(tmp_path, folder, monkeypatch):
    torch = pytest.importorskip("torch")
    monkeypatch.setattr(torch.distributed, "is_initialized", lambda: True)
    monkeypatch.setattr(torch.distributed, "get_world_size", lambda: 2)
    parts = []
    for rank, workers in [(0, 2), (1, 2)]:
        monkeypatch.setattr(torch.distributed, "get_rank", lambda rank=rank: rank)
        batches = tilefeed.batches(tmp_path, STRETCH, pages_per_batch=2)
        monkeypatch.setattr(torch.distributed, "get_rank", lambda: 0)  # A spawned worker would not know the rank.
        assert isinstance(batches, torch.utils.data.IterableDataset)
        loaded = list(torch.utils.data.DataLoader(batches, batch_size=None, num_workers=workers))
        assert torch.is_tensor(loaded[0].pixel_values)
        parts.append(joined(checked_keys(loaded, folder)))
    assert all(parts)
    assert sorted(joined(parts)) == sorted(folder)


def test_a_file_may_be_an_object_a_url_or_a_record(tmp_path, folder):
    path = tmp_path / "1.png"
    content = path.read_bytes()
    with path.open("rb") as opened:
        opened.read(5)
        forms = [
            opened,
            io.BytesIO(content),
            f"data:image/png;base64,{base64.b64encode(content).decode()}",
            {"bytes": content, "path": "elsewhere.png"},
            {"bytes": None, "path": str(path)},
        ]
        expected = stretched([folder["1.png", 1]] * len(forms))
        assert tilefeed.plan(forms, STRETCH).shape == expected.shape
        assert_same_bits(tilefeed.preprocess(forms, STRETCH).pixel_values, expected)
        (batch,) = tilefeed.batches(forms, STRETCH)
        assert_same_bits(batch.pixel_values, expected)
    assert [page.source for page in batch.pages] == [str(path), "files[1]", "files[2]", "elsewhere.png", str(path)]
    with path.open() as text, pytest.raises(TypeError, match=r"1\.png gives text"):
        tilefeed.Document(text)


@pytest.mark.parametrize("text", ["A/" * 125_000, "\0" * 250_000, "data:;base64," + "A" * 250_001], ids=range(3))
def test_a_message_stays_short(text):
    for call in (tilefeed.preprocess, tilefeed.Recipe, lambda text: tilefeed.preprocess(noise(9, 9), dtype=text)):
        with pytest.raises((OSError, ValueError)) as raised:
            call(text)
        assert len(str(raised.value)) < 600


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"pages_per_batch": 0}, "pages_per_batch is 0"),
        ({"tokens_per_batch": -1}, "tokens_per_batch is -1"),
        ({"shard": (2, 2)}, "shard is"),
        ({"pages": "3-1"}, "is not a page"),
        ({"renderer": "mupdf"}, "renderer is 'mupdf'"),
        ({"timeout": 0}, "time limit"),
        ({"dip": 3}, "'dip'"),
    ],
)
def test_a_bad_argument_is_named(options, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        list(tilefeed.batches([], **options))
