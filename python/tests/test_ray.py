"""The Ray Data stage, on a local cluster with two worker nodes, against transformers' processors."""

import functools
import runpy
import sys
import time
from pathlib import Path

import numpy as np
import pytest

ray = pytest.importorskip("ray")
transformers = pytest.importorskip("transformers")
Image = pytest.importorskip("PIL.Image")

from ray.cluster_utils import Cluster  # noqa: E402

from tilefeed.ray import Stage  # noqa: E402

SETTINGS = {"size": {"longest_edge": 96}, "max_image_size": {"longest_edge": 32}}
CONFIG = {"image_processor_type": "Idefics3ImageProcessor", **SETTINGS}


@pytest.fixture(scope="module", autouse=True)
def cluster():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        # Even so, Ray's API server asks the clouds' metadata addresses where it is running. Nothing here needs it.
        patch.setattr("ray._private.node.Node.start_api_server", lambda *_, **__: None)
        # Despite its name, this keeps the cluster on the loopback address on every system.
        patch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
        patch.setattr("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False)
        node = {"object_store_memory": 100 << 20, "num_gpus": 0}
        nodes = Cluster(initialize_head=True, head_node_args={**node, "num_cpus": 0, "include_dashboard": False})
        try:
            for _ in range(2):
                nodes.add_node(**node, num_cpus=2, resources={"node": 1})
            ray.init(address=nodes.address)
            ray.data.DataContext.get_current().enable_progress_bars = False
            yield
        finally:
            ray.shutdown()
            nodes.shutdown()


@pytest.fixture
def pages(tmp_path):
    """Saves nine images and a five-page TIFF. Returns the pixels by file and page."""
    random = np.random.default_rng(8)

    def noise(*channels):
        return Image.fromarray(random.integers(0, 256, (*random.integers(1, 200, 2), *channels), np.uint8))

    (tmp_path / "in").mkdir()
    found = {(f"{i}.png", 1): noise(3) if i else noise() for i in range(9)}
    for (name, _), image in found.items():
        image.save(tmp_path / "in" / name)
    book = [noise(3) for _ in range(5)]
    book[0].save(tmp_path / "in/book.tif", save_all=True, append_images=book[1:])
    return found | {("book.tif", i + 1): image for i, image in enumerate(book)}


def read(tmp_path):
    return ray.data.read_binary_files(str(tmp_path / "in"), include_paths=True, override_num_blocks=10)


def run(files, workers=1, **options):
    pool = ray.data.ActorPoolStrategy(size=workers, max_tasks_in_flight_per_actor=1)
    arguments = {"model": CONFIG, **options}
    return files.map_batches(Stage, fn_constructor_kwargs=arguments, compute=pool, num_cpus=1, resources={"node": 1})


def by_page(rows):
    found = {(Path(row["path"]).name, row["page"]): row for row in rows}
    assert len(found) == len(rows)
    return found


def assert_tiles(actual, image):
    expected = transformers.Idefics3ImageProcessorPil(**SETTINGS)(image, return_tensors="np")["pixel_values"][0]
    np.testing.assert_array_equal(actual.view(np.uint32), expected.view(np.uint32), strict=True)


def test_two_workers_give_each_page_once_with_the_processors_bits(tmp_path, pages):
    seen = tmp_path / "seen"
    seen.mkdir()

    def make_tower():
        node = ray.get_runtime_context().get_node_id()

        def tower(batch):
            # Holds the first worker back until the second has work too.
            (seen / node).touch()
            deadline = time.monotonic() + 60
            while len(list(seen.iterdir())) < 2:
                assert time.monotonic() < deadline, "the other worker got no work"
                time.sleep(0.05)
            images = batch.plan.images
            tiles = [batch.pixel_values[image.tile_offset :][: image.tiles] for image in images]
            return {"tiles": tiles, "node": [node] * len(images), "call": np.full(len(images), len(images))}

        return tower

    rows = by_page(run(read(tmp_path), workers=2, tower=make_tower, pages_per_call=2).take_all())
    assert rows.keys() == pages.keys()
    assert len({row["node"] for row in rows.values()}) == 2
    assert max(row["call"] for row in rows.values()) == 2
    for key, row in rows.items():
        assert row.keys() == {"path", "page", "tiles", "node", "call"}
        assert_tiles(row["tiles"], pages[key])


def test_paths_without_a_tower_give_pixels_and_bad_files_can_be_left_out(tmp_path, pages):
    (tmp_path / "in/cut.png").write_bytes((tmp_path / "in/1.png").read_bytes()[:-100])
    (tmp_path / "in/page.jpg").write_text("<!DOCTYPE html><html></html>")
    log = tmp_path / "errors"

    def on_error(error):
        with log.open("a") as file:
            print(error, file=file)

    files = ray.data.from_items([{"path": str(path), "stem": path.stem} for path in (tmp_path / "in").iterdir()])
    rows = by_page(run(files, column="path", on_error=on_error).take_all())
    assert rows.keys() == pages.keys()
    for key, row in rows.items():
        assert row["stem"] == Path(key[0]).stem
        assert_tiles(row["pixel_values"], pages[key])
    cut, html = sorted(log.read_text().splitlines())
    assert "cut.png" in cut
    assert "page.jpg" in html
    assert "HTML" in html


def test_a_towers_values_are_stored_as_they_are_returned(tmp_path, pages):
    def values(width):
        return {"raw": b"ab\0cd\0"[: 2 + width % 5], "text": "a\0" * (width % 3), "ids": list(range(width % 4))}

    def tower(batch):
        rows = [values(image.source.width) for image in batch.plan.images]
        return {name: [row[name] for row in rows] for name in rows[0]}

    rows = by_page(run(read(tmp_path), tower=lambda: tower, pages_per_call=3).take_all())
    for key, image in pages.items():
        assert {name: rows[key][name] for name in values(0)} == values(image.width)


def test_refusals_name_their_cause(tmp_path, pages):
    good = (tmp_path / "in/1.png").read_bytes()

    @ray.remote(num_cpus=1)
    def message(files, **options):
        try:
            list(Stage(CONFIG, **options)({name: np.array([value], object) for name, value in files.items()}))
        except (OSError, TypeError, ValueError) as error:
            return str(error)
        return ""

    for expected, files, options in [
        ("scans/cut.png: ", {"bytes": good[:-100], "path": "scans/cut.png"}, {}),
        ("scans/empty.png: ", {"bytes": b"", "path": "scans/empty.png"}, {}),
        ("holds a NoneType", {"bytes": None}, {}),
        ("no column 'bytes'", {"image": good}, {}),
        ("'page' would be overwritten", {"bytes": good, "page": 7}, {}),
        ("has 2 rows, but the batch has 1", {"bytes": good}, {"tower": lambda: lambda _: {"x": [1, 2]}}),
        ("'x' is a float", {"bytes": good}, {"tower": lambda: lambda _: {"x": 1.0}}),
        ("pages_per_call is 0", {"bytes": good}, {"pages_per_call": 0}),
    ]:
        assert expected in ray.get(message.remote(files, **options))


def test_the_example_writes_the_stock_processors_embeddings(tmp_path, pages, monkeypatch, request):
    torch = pytest.importorskip("torch")
    parquet = pytest.importorskip("pyarrow.parquet")
    torch.manual_seed(8)
    config = transformers.Dinov2Config(hidden_size=16, num_hidden_layers=1, num_attention_heads=2, image_size=28)
    model = transformers.Dinov2Model(config).eval()
    processor = transformers.BitImageProcessorPil(size={"shortest_edge": 32}, crop_size={"height": 28, "width": 28})
    model.save_pretrained(tmp_path / "model")
    processor.save_pretrained(tmp_path / "model")

    # One page a call and one thread, as in the workers, since a matmul's bits depend on both.
    request.addfinalizer(functools.partial(torch.set_num_threads, torch.get_num_threads()))
    torch.set_num_threads(1)
    flags = ["--model", tmp_path / "model", "--workers", 2, "--pages-per-call", 1]
    monkeypatch.setattr(sys, "argv", list(map(str, ["example", tmp_path / "in", tmp_path / "out", *flags])))
    runpy.run_path(str(Path(__file__).parents[2] / "examples/ray_embeddings.py"), run_name="__main__")

    rows = by_page(parquet.read_table(tmp_path / "out").to_pylist())
    assert rows.keys() == pages.keys()
    for key, row in rows.items():
        assert row.keys() == {"path", "page", "embedding"}
        with torch.inference_mode():
            expected = model(**processor(pages[key], return_tensors="pt")).last_hidden_state.mean(dim=1)[0]
        np.testing.assert_array_equal(np.array(row["embedding"], np.float32), expected.numpy())
