"""The command on folders of frames and on animations, against Pillow's frames in the stock class."""

import json
import subprocess
from random import Random

import numpy as np
import pytest

from hf.cases import Image
from hf.video_cases import clip_of, stock_class
from oracle import assert_same_bits, noise
from tilefeed._files import PROGRAMS

load_file = pytest.importorskip("safetensors.numpy").load_file
UNCHANGED = {"video_processor_type": "VideoMAEVideoProcessor", "do_resize": False, "do_center_crop": False}


def run(folder, *arguments):
    return subprocess.run(
        [PROGRAMS / "tilefeed", *map(str, arguments)], cwd=folder, capture_output=True, text=True, check=False
    )


def moving_frames(mode, rng):
    """A patch moves over a still picture, so that writers store only rectangles."""
    frames = []
    for index in range(6):
        pixels = noise(24, 30, 4) // 64 * 64
        pixels[..., 3] = np.where(noise(24, 30) < 40, 0, 255)
        top, left = rng.randrange(14), rng.randrange(20)
        pixels[top : top + 10, left : left + 10] = noise(10, 10, 4, seed=index) // 64 * 85
        frames.append(Image.fromarray(pixels).convert(mode))
    return frames


@pytest.mark.parametrize(
    ("kind", "mode", "options"),
    [
        *[("gif", mode, {"disposal": way}) for mode in ("RGB", "RGBA", "L") for way in (0, 2, 3, [1, 2, 3, 0, 3, 1])],
        ("gif", "RGB", {"interlace": True, "optimize": False}),
        *[
            ("png", mode, {"disposal": [0, 1, 2, 2, 1, 0], "blend": way})
            for mode in ("RGB", "RGBA", "LA")
            for way in (0, 1)
        ],
        ("png", "L", {}),
        ("png", "RGBA", {"disposal": 2, "blend": 1}),
        ("png", "RGB", {"default_image": True}),
        *[("webp", mode, {"lossless": lossless}) for mode in ("RGB", "RGBA") for lossless in (False, True)],
    ],
)
def test_an_animations_frames_are_pillows(tmp_path, kind, mode, options):
    first, *rest = moving_frames(mode, Random(kind))
    first.save(tmp_path / f"a.{kind}", save_all=True, append_images=rest, duration=50, **options)
    expected = []
    for index in range(6):
        # Opened afresh, since Pillow fails to undo a PNG's blended frame once it has loaded that frame.
        with Image.open(tmp_path / f"a.{kind}") as file:
            file.seek(index)
            expected.append(np.asarray(file.convert("RGB")))
    (tmp_path / "model.json").write_text(json.dumps(UNCHANGED))
    flags = ["--video", "--model", "model.json", f"a.{kind}"]
    assert run(tmp_path, "preprocess", *flags, "--dtype", "u8", "--device", "cpu", "-o", "a.npy").stderr == ""
    assert_same_bits(np.load(tmp_path / "a.npy")[0].transpose(0, 2, 3, 1), np.stack(expected))
    if "default_image" not in options:
        assert json.loads(run(tmp_path, "plan", *flags, "--json").stdout)["fps"] == pytest.approx(20)


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
def test_folders_of_frames_are_sampled_and_joined(tmp_path, device):
    clips = [clip_of(75, 40, 70), clip_of(9, 64, 33)]
    stock = stock_class("Qwen3VL")(size={"shortest_edge": 4096, "longest_edge": 25165824})
    metadata = [{"total_num_frames": len(clip), "fps": 4} for clip in clips]
    expected = stock(clips, video_metadata=metadata, return_metadata=True)
    for name, clip, facts in zip("ab", clips, expected.pop("video_metadata"), strict=True):
        (tmp_path / name).mkdir()
        for index, frame in enumerate(clip):
            Image.fromarray(frame).save(path := tmp_path / name / f"{index}.png")
            if index not in facts.frames_indices:  # It is never decoded.
                path.write_bytes(path.read_bytes()[:99])
    done = run(
        tmp_path,
        "preprocess",
        "--video",
        "--fps",
        4,
        "--model",
        "qwen3-vl",
        "a",
        "b",
        "--device",
        device,
        "-o",
        "o.safetensors",
    )
    assert done.returncode == 0, done.stderr
    written = load_file(tmp_path / "o.safetensors")
    assert written.keys() == expected.keys()
    for name, value in expected.items():
        assert_same_bits(written[name], value.numpy())


def test_a_bad_clip_is_named_and_nothing_is_written(tmp_path):
    (tmp_path / "uneven").mkdir()
    for side in (40, 41):
        Image.new("RGB", (side, 40)).save(tmp_path / f"uneven/{side}.jpg")
    first, *rest = moving_frames("RGB", Random(1))
    first.save(tmp_path / "cut.gif", save_all=True, append_images=rest)
    (tmp_path / "cut.gif").write_bytes((tmp_path / "cut.gif").read_bytes()[:-30])
    for name, model, cause in [
        ("uneven", "qwen2-vl", "41.jpg: it is 41x40, but the clip's first frame is 40x40"),
        ("uneven/40.jpg", "qwen2-vl", "40.jpg: a clip is a folder of frames"),
        ("cut.gif", "qwen2-vl", "cut.gif: the GIF is truncated"),
        ("cut.gif", "glm-4v", "cut.gif: clip 0 (6 frames of 30x24): the model samples by time"),
    ]:
        done = run(tmp_path, "preprocess", "--video", "--model", model, "--device", "cpu", name, "-o", "o.npy")
        assert (done.returncode, cause in done.stderr) == (1, True), done.stderr
    assert not (tmp_path / "o.npy").exists()
