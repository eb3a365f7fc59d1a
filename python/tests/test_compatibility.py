"""What was written for or by the release, commit 06a1f2d, keeps working. A failure here is mended in the library."""

import importlib.util
import inspect
import json
import pickle
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import tilefeed
from oracle import FILES, ROOT, STRETCH, assert_same_bits, needs_numpy_2_1, on_white, stretched

_spec = importlib.util.spec_from_file_location("make_stored", ROOT / "tests/compat/make_stored.py")
made = importlib.util.module_from_spec(_spec)
_spec.loader.exec_module(made)

RGB = FILES / "rgb.png"
A4_INFO = ((1240, 1754), (1536, 2048), (512, 512), 4, 3, 13, 832, 0, 0, 40894464)


class Released:
    """The parameters of the release's functions and constructors."""

    def preprocess(
        images,
        model="smolvlm",
        *,
        device=None,
        dtype="float32",
        layout="native",
        padded=False,
        channels=None,
        threads=0,
        framework=None,
        out=None,
    ): ...
    def plan(images, model="smolvlm", *, dtype="float32", layout="native", padded=False, channels=None): ...
    def presets(): ...
    def Recipe(model="smolvlm", *, overrides=None, match=None): ...
    def Document(
        file, *, dpi=144, max_pixels=178_956_970, white_background=False, scale_gray16=False, turn_upright=True
    ): ...
    def Plan(recipe, sizes, dtype, layout, padded, images_per_sample): ...
    def Tensor(shape, dtype, gpu, content=None): ...
    def Batch(pixel_values, plan): ...
    def Size(width, height): ...


SIGNATURES = {name: function for name, function in vars(Released).items() if not name.startswith("_")}


def assert_takes_the_calls_of(function, released):
    """The released parameters keep their order, kinds and defaults, and any new one is optional."""
    old, new = (inspect.signature(each).parameters for each in (released, function))
    kept = [parameter.replace(annotation=parameter.empty) for name, parameter in new.items() if name in old]
    assert kept == list(old.values())
    positional = [name for name, parameter in old.items() if parameter.kind is not parameter.KEYWORD_ONLY]
    assert list(new)[: len(positional)] == positional
    assert all(new[name].default is not inspect.Parameter.empty for name in new.keys() - old.keys())


@pytest.mark.parametrize("name", SIGNATURES)
def test_signatures(name):
    assert_takes_the_calls_of(getattr(tilefeed, name), SIGNATURES[name])


def test_the_ray_stages_signature():
    pytest.importorskip("ray")
    from tilefeed.ray import Stage

    def released(
        model="smolvlm",
        *,
        tower=None,
        column="bytes",
        pages_per_call=8,
        dtype="float32",
        layout="native",
        padded=False,
        decode=None,
        on_error=None,
    ):
        pass

    assert_takes_the_calls_of(Stage, released)


def test_names():
    assert {*SIGNATURES, "CudaError", "DecodeError", "DecodeWarning", "ImageInfo"} <= set(tilefeed.__all__)
    assert re.fullmatch(r"\d+\.\d+\.\d+", tilefeed.__version__)
    assert issubclass(tilefeed.DecodeError, OSError)
    assert issubclass(tilefeed.CudaError, RuntimeError)
    assert issubclass(tilefeed.DecodeWarning, UserWarning)


def test_results_are_tuples():
    batch = tilefeed.preprocess(RGB, STRETCH)
    pixel_values, plan = batch
    assert isinstance(batch, tuple) and isinstance(batch, tilefeed.Batch)
    assert batch[0] is batch.pixel_values is pixel_values and batch[-1] is batch.plan is plan
    assert list(batch._asdict()) == ["pixel_values", "plan"]
    assert batch._replace(pixel_values=None) == tilefeed.Batch(None, plan) == (None, plan)
    assert repr(batch).startswith("Batch(pixel_values=")
    assert_same_bits(pixel_values, stretched([Image.open(RGB)]))
    assert (plan.shape, plan.dtype, plan.nbytes, plan.side_outputs()) == ((1, 3, 32, 48), "float32", 18432, {})

    (info,) = tilefeed.plan((1240, 1754)).images
    assert info == A4_INFO
    assert " ".join(info._fields) == "source resized tile rows cols tiles tokens tile_offset offset_bytes nbytes"
    assert info.source._asdict() == {"width": 1240, "height": 1754}


def test_a_program_with_every_argument():
    recipe = tilefeed.Recipe(STRETCH, overrides={"resample": 2}, match="pillow13")
    assert {recipe} == {tilefeed.Recipe(recipe.settings, match=recipe.match)}
    document = tilefeed.Document(RGB, dpi=72, max_pixels=350, scale_gray16=True, turn_upright=False)
    assert (len(document), document.page_size(page=0)) == (1, (70, 5))
    options = {"dtype": np.float16, "layout": "chw", "padded": True, "channels": "last"}
    images = [*document, RGB.read_bytes(), Image.open(RGB), str(RGB)]
    out = np.zeros(tilefeed.plan(images, recipe, **options).shape, np.float16)
    assert tilefeed.preprocess(images, recipe, device="cpu", threads=1, out=out, **options).pixel_values is out
    assert_same_bits(out, stretched([Image.open(RGB)] * 4, "float16"))
    tensor, _ = tilefeed.preprocess(images, recipe, framework="dlpack", **options)
    assert_same_bits(np.from_dlpack(tensor), out)


def test_presets_keep_the_settings_that_records_hold():
    released = dict(map(json.loads, (made.STORED / "presets.jsonl").read_text().splitlines()))
    assert len(released) == 21 and released.keys() <= tilefeed.presets().keys()
    # Records are compared as text, where 1 is not 1.0.
    assert {name: json.dumps(tilefeed.Recipe(name).settings) for name in released} == {
        name: json.dumps(settings) for name, settings in released.items()
    }


def unpickled(name):
    return pickle.loads((made.STORED / f"{name}.pickle").read_bytes())


def test_a_stored_recipe():
    recipe = unpickled("recipe")
    assert recipe == tilefeed.Recipe(STRETCH, match="pillow12")
    assert_same_bits(tilefeed.preprocess(RGB, recipe).pixel_values, stretched([Image.open(RGB)]))


def test_a_stored_plan():
    plan = unpickled("plan")
    assert (plan.shape, plan.dtype, plan.nbytes) == ((2, 26, 3, 512, 512), "float16", 2 * 40894464)
    assert [image[:7] for image in plan.images] == [A4_INFO[:7]] * 2
    assert plan.side_outputs()["pixel_attention_mask"][:, :, 0, 0].tolist() == [[0] * 26, [1] * 26]
    assert unpickled("image_info") == A4_INFO


@needs_numpy_2_1
def test_a_stored_batch():
    pixel_values, plan = batch = unpickled("batch")
    assert type(batch) is tilefeed.Batch and (plan.shape, plan.dtype) == ((1, 3, 32, 48), "uint8")
    assert_same_bits(pixel_values, stretched([Image.open(RGB)], "uint8"))


def test_a_stored_tensor():
    tensor = unpickled("tensor")
    assert (tensor.shape, tensor.dtype, tensor.device) == ((1, 3, 32, 48), "bfloat16", "cpu")
    assert_same_bits(tensor.numpy(), stretched([Image.open(RGB)], "bfloat16"))


def test_stored_documents_keep_their_options(monkeypatch):
    monkeypatch.chdir(FILES)
    assert_same_bits(unpickled("document_of_bytes")[0], np.asarray(on_white(Image.open("rgba.png"))))
    assert_same_bits(unpickled("document_of_path")[0], np.asarray(Image.open("exif-6.png")))


def run(arguments, status=0, piped=b""):
    """Runs the program that `python -m tilefeed` starts, and returns its standard output."""
    program = Path(tilefeed._native.__file__).parent / "bin/tilefeed"
    done = subprocess.run([program, *arguments.split()], input=piped, capture_output=True, check=False)
    assert done.returncode == status, done.stderr
    return done.stdout.decode()


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The working folder, with the sources and with the outputs that the release would have written from them."""
    folder = tmp_path.resolve()
    monkeypatch.chdir(folder)
    made.write_sources(folder)
    for path in (made.STORED / "outputs").rglob("*.*"):
        source_hash = made.path_hash(str(folder / path.name.partition(".HASH")[0]))
        target = folder / str(path.relative_to(made.STORED)).replace("HASH", source_hash)
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(made.edited(path, lambda text: text.replace(made.PLACEHOLDER.encode(), bytes(folder))))
    return folder


def outputs():
    """A file that is written again has another inode, even if its content is the same."""
    return {path: (path.stat().st_ino, path.read_bytes()) for path in Path("outputs").rglob("*.*")}


def without_version(path):
    return made.edited(path, lambda text: text.replace(b',"version":"1"', b"").replace(b'"version":1,', b""))


@pytest.mark.usefixtures("folder")
class TestStoredOutputs:
    @pytest.mark.parametrize("name", made.JOBS)
    def test_they_compare_equal(self, name):
        arguments = re.sub(r"--dtype \w+", "", made.JOBS[name])
        assert "all bits are equal" in run(f"compare {arguments} --against outputs/{name}")

    @pytest.mark.parametrize(
        ("name", "arguments"),
        [*made.JOBS.items(), ("folder/", made.FOLDER_JOB), ("paligemma.safetensors", made.PALIGEMMA_JOB)],
    )
    def test_they_are_skipped(self, name, arguments):
        before = outputs()
        run(f"preprocess {arguments} --device cpu -o outputs/{name} --skip-existing")
        assert outputs() == before

    @pytest.mark.parametrize("name", made.JOBS)
    def test_a_new_output_differs_only_by_its_version(self, name):
        run(f"preprocess {made.JOBS[name]} --device cpu -o {name}")
        written = {path.name: without_version(path) for path in Path().glob(f"{name}*")}
        assert written == {path.name: path.read_bytes() for path in Path("outputs").glob(f"{name}*")}

    @pytest.mark.parametrize(
        ("name", "record", "old", "new"),
        [
            ("vit.safetensors", "vit.safetensors", b'.png"}', b'.png","version":"2"}'),
            ("vit.npy", "vit.npy.json", b'{"source"', b'{"version":2,"source"'),
            ("vit.safetensors", "vit.safetensors", b"pillow13", b"pillow12"),
            ("vit.npy", "vit.npy.json", b"torchvision", b"pillow12"),
        ],
    )
    def test_a_later_version_or_another_setting_is_written_again(self, name, record, old, new):
        path = Path("outputs", record)
        released = path.read_bytes()
        path.write_bytes(made.edited(path, lambda text: text.replace(old, new, 1)))
        assert new in path.read_bytes()
        run(f"preprocess {made.JOBS[name]} --device cpu -o outputs/{name} --skip-existing")
        assert without_version(path) == released

    def test_a_pages_file_keeps_its_name(self):
        run(f"preprocess /dev/stdin {made.VIT} --dtype u8 --device cpu -o piped/", piped=RGB.read_bytes())
        (stored,) = Path("outputs/piped").iterdir()
        assert stored.name == f"stdin.{made.path_hash('/dev/stdin')}.safetensors"
        assert without_version(Path("piped", stored.name)) == stored.read_bytes()


INPUT_FLAGS = "--pages 1 --dpi 72 --background white --gray16 scale --orientation ignore --max-image-pixels 350"
MODEL_FLAGS = '--model vit --set size={"height":32,"width":48} --dtype f16 --layout chw --patch 16 --match pillow12'
SHARED_FLAGS = [
    f"{INPUT_FLAGS} {MODEL_FLAGS}",
    "--model square --size 4 --patch 2 --dtype u8 --layout patches --background drop --gray16 clip --orientation apply",
    f"{made.TILES} --no-split --dtype f32 --layout native --match pillow13",
    f"{made.VIT} --dtype bf16 --match torchvision",
]


@pytest.mark.usefixtures("folder")
class TestFlags:
    @pytest.mark.parametrize("device", ["auto", "cpu", "reference", pytest.param("cuda", marks=pytest.mark.cuda)])
    def test_preprocess(self, device):
        limits = "--threads 2 --max-page-bytes 1MB --max-output-bytes 2GiB"
        run(f"preprocess rgba.png {SHARED_FLAGS[0]} {limits} --device {device} --format npy --output new/")
        (path,) = Path("new").glob("*.npy")
        assert_same_bits(np.load(path), stretched([Image.open("rgba.png")], "float16"))

    def test_keep_going(self):
        run(f"preprocess missing.png rgb.png {MODEL_FLAGS} --keep-going --format safetensors -o new/", status=1)
        assert len(list(Path("new").glob("rgb.png.*.safetensors"))) == 1

    @pytest.mark.parametrize("flags", SHARED_FLAGS)
    def test_those_that_commands_share(self, flags):
        assert json.loads(run(f"plan rgb.png {flags} --padded --json"))["tiles"] == 1
        assert "cpu: all bits are equal" in run(f"compare rgb.png {flags} --padded --samples 1")
        run(f"preview rgb.png {flags} --device cpu --output sheet.png")
        assert Image.open("sheet.png").format == "PNG"

    def test_plan(self):
        line = (
            "1240x1754: 1240x1754 -> 1536x2048, 4 rows x 3 cols, 13 tiles of 512x512, 832 image tokens, 40894464 bytes"
        )
        assert run("plan 1240x1754") == f"{line}\n"
        released = {
            "input": "1240x1754",
            "width": 1240,
            "height": 1754,
            "resized_width": 1536,
            "resized_height": 2048,
            "tile_width": 512,
            "tile_height": 512,
            "rows": 4,
            "cols": 3,
            "tiles": 13,
            "tokens": 832,
            "bytes": 40894464,
            "shape": [13, 3, 512, 512],
        }
        assert released.items() <= json.loads(run("plan 1240x1754 --json")).items()

    def test_pictures(self):
        run(f"compare rgba.png {made.VIT} --against outputs/vit.safetensors --draw difference.png", status=1)
        run(f"preview rgb.png {made.VIT} -o sheet.png")
        assert Image.open("difference.png").format == Image.open("sheet.png").format == "PNG"

    def test_models(self):
        assert {*tilefeed.presets(), "square"} <= {line.split()[0] for line in run("models").splitlines()}
        Path("six-tiles.json").write_text(run("models internvl --set max_patches=6"))
        assert "7 tiles of 448x448, 1792 image tokens" in run("plan 640x480 --model six-tiles.json")

    def test_help_and_usage(self):
        assert tilefeed.__version__ in run("--version")
        for command in ("", "preprocess", "plan", "compare", "preview", "models"):
            assert f"tilefeed {command}" in run(f"{command} --help") == run(f"{command} -h")
        run("plan 1x1 --unknown", status=2)
