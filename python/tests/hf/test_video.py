"""Clips against transformers' video processors: every class, with seeded settings, lengths, rates and sizes."""

import copy
import os
import pickle
from random import Random

import numpy as np
import pytest

import tilefeed
from hf.cases import Image, assert_same, torch, transformers
from hf.video_cases import GEOMETRY, clip_of, random_sampling, random_settings, stock_class
from tilefeed import _native

CASES = int(os.environ.get("TILEFEED_TEST_CASES", "16"))
REFUSALS = (ValueError, RuntimeError, TypeError, IndexError, ZeroDivisionError)
every_class = pytest.mark.parametrize("family", GEOMETRY)
FORMS = [
    lambda clip: clip,
    lambda clip: torch.from_numpy(clip).permute(0, 3, 1, 2).contiguous(),
    lambda clip: torch.from_numpy(clip).permute(0, 3, 1, 2),
    lambda clip: torch.from_numpy(clip.repeat(2, 2))[:, :, ::2],
    lambda clip: list(map(Image.fromarray, clip)),
    list,
]


def test_a_class_is_tested_or_refused_with_its_reason():
    base = transformers.BaseVideoProcessor
    kinds = [getattr(transformers, name) for name in dir(transformers) if name.endswith("VideoProcessor")]
    kinds = [kind for kind in kinds if issubclass(kind, base) and kind is not base]
    assert len(kinds) > 30
    for name in (kind.__name__ for kind in kinds):
        if spec := _native.video_spec_of_class(name):
            assert spec.name in GEOMETRY
        else:
            with pytest.raises(ValueError, match=f"{name}.*is not supported, because"):
                tilefeed.VideoProcessor({"video_processor_type": name})


def assert_agree(stock, ours, videos, **arguments):
    """Whether the stock class took them."""
    try:
        expected = stock(copy.deepcopy(videos), **copy.deepcopy(arguments))
    except REFUSALS:
        with pytest.raises(REFUSALS):
            ours(videos, **arguments)
        return False
    assert_same(ours(videos, **arguments), expected)
    return True


@every_class
def test_random_settings_and_clips(family):
    rng = Random(family)
    taken = 0
    for _ in range(CASES):
        stock = stock_class(family)(**random_settings(family, rng))
        shapes = [(rng.choice([1, 2, 3, 5, 8]), rng.randint(5, 90), rng.randint(5, 90)) for _ in range(2)]
        form = rng.choice(FORMS)
        videos = [form(clip_of(*rng.choice(shapes), seed)) for seed in range(rng.randint(1, 3))]
        ours = tilefeed.VideoProcessor(stock, threads=rng.randint(1, 3))
        taken += assert_agree(stock, ours, videos, return_tensors=rng.choice([None, "pt"]))
    assert taken >= CASES // 4


@every_class
def test_a_config_alone_gives_the_classes_defaults(family):
    clip = clip_of(5, 70, 90)
    expected = stock_class(family)()(clip, do_sample_frames=False, return_tensors="pt")
    overrides = {"do_sample_frames": False}
    if family.startswith("Molmo"):
        overrides["torch_threads"] = torch.get_num_threads()
    recipe = tilefeed.VideoRecipe({"video_processor_type": f"{family}VideoProcessor"}, overrides=overrides)
    name = next(name for name in expected if "pixel_values" in name)
    batch = tilefeed.preprocess(tilefeed.Clip(clip), pickle.loads(pickle.dumps(recipe)), framework="torch")
    assert_same(batch.tensors, {name: expected[name].float()})


@every_class
def test_a_plan_samples_the_classes_frames(family):
    rng = Random(family)
    taken = 0
    for _ in range(CASES * 15):
        settings = random_sampling(rng)
        length, fps = (
            rng.choice([rng.randint(1, 40), rng.randint(1, 3000), 30000]),
            rng.choice([1, 24, 25, 30000 / 1001, 60, None]),
        )
        duration = fps and length / fps * rng.choice([1, 1, 0.99])
        stock = stock_class(family)()
        vars(stock).update(settings)
        metadata = transformers.video_utils.VideoMetadata(length, fps, duration=duration)
        config = {"video_processor_type": f"{family}VideoProcessor", "torch_threads": 2, **settings}
        config |= {"min_frames": stock.min_frames} if hasattr(stock, "min_frames") else {}

        def plan(config=config, length=length, fps=fps, duration=duration):
            return tilefeed.plan(tilefeed.Clip.of_size((64, 64), length, fps, duration), config).clips[0]

        try:
            expected = np.asarray(stock.sample_frames(metadata, **stock._merge_and_standardize_kwargs())).tolist()
            np.arange(length)[expected][1 if family in ("Qwen3VL", "CohereCompass", "Glm4v", "Glm46V", "Glmga") else 0]
        except REFUSALS:
            with pytest.raises(ValueError, match=r"clip 0|the config"):
                plan()
            continue
        info = plan()
        assert list(info.frames) == expected, (settings, length, fps, duration)
        assert list(info.timestamps) == ([frame / fps for frame in expected] if fps else [])
        taken += 1
    assert taken >= CASES


@pytest.mark.parametrize("family", ["Qwen3VL", "SmolVLM", "Glm4v", "InternVL", "Gemma4"])
def test_sampling_and_metadata_are_the_stock_classes(family):
    rng = Random(family)
    stock = stock_class(family)(**GEOMETRY[family](rng))
    ours = pickle.loads(pickle.dumps(tilefeed.VideoProcessor(stock)))
    for metadata in (
        None,
        {"total_num_frames": 40, "fps": 8, "duration": 5},
        {"total_num_frames": 99, "fps": 8, "duration": 12},
    ):
        for sampling in ({"fps": 2, "num_frames": None}, {"num_frames": 6, "fps": None}, {"num_frames": 6, "fps": 2}):
            assert_agree(stock, ours, clip_of(40, 30, 50), video_metadata=metadata, do_sample_frames=True, **sampling)
    first, second = (each(clip_of(4, 30, 50), do_sample_frames=False, return_metadata=True) for each in (stock, ours))
    assert first["video_metadata"] == second["video_metadata"]


@pytest.mark.parametrize("family", ["Qwen2VL", "SmolVLM", "VideoMAE", "Gemma4"])
def test_floats_gray_and_odd_nestings(family):
    stock = stock_class(family)(**GEOMETRY[family](Random(1)), do_sample_frames=False)
    ours = tilefeed.VideoProcessor(stock)
    clip = clip_of(4, 40, 50)
    planar = torch.from_numpy(clip).permute(0, 3, 1, 2)
    for videos in (planar.float(), np.stack([clip, clip]), [[clip], [], [clip]], clip[0], Image.fromarray(clip[0])):
        assert assert_agree(stock, ours, videos)
    assert_agree(stock, ours, planar[:, :1])
    for videos in ([], [[]], clip[:0], [clip[0], clip[0, :9]], 7):
        with pytest.raises(ValueError, match=r"frames|video"):
            ours(videos)


def test_what_tilefeed_lacks_is_left_to_the_stock_class():
    stock = stock_class("VideoMAE")()
    with_alpha = torch.from_numpy(np.concatenate([clip_of(2, 30, 40)] * 2, -1)[..., :4]).permute(0, 3, 1, 2)
    for videos in (with_alpha, clip_of(2, 30, 40).astype(np.float64)):
        with pytest.warns(tilefeed.FallbackWarning):
            assert assert_agree(
                stock,
                tilefeed.VideoProcessor(stock),
                videos,
                input_data_format="channels_first" if torch.is_tensor(videos) else None,
            )


def test_frames_that_are_dropped_are_never_asked_for():
    clip = clip_of(48, 40, 60)

    asked = set()

    class OnDemand:
        def __len__(self):
            return len(clip)

        def __getitem__(self, index):
            asked.add(index)
            return clip[index]

    pixels, plan = tilefeed.preprocess(tilefeed.Clip(OnDemand(), fps=24), "qwen3-vl", framework="torch")
    stock = stock_class("Qwen3VL")(size={"shortest_edge": 4096, "longest_edge": 25165824})
    expected = stock(clip, video_metadata={"total_num_frames": 48, "fps": 24}, return_metadata=True)
    assert_same(pixels, expected["pixel_values_videos"])
    assert sorted(asked) == list(plan.clips[0].frames) == expected["video_metadata"][0].frames_indices.tolist()
    assert list(plan.clips[0].grid) == expected["video_grid_thw"][0].tolist()
    assert pickle.loads(pickle.dumps(plan)).clips == plan.clips

    # A server decodes the planned frames alone, and passes them with sampling off.
    sampled = tilefeed.Clip(clip[list(plan.clips[0].frames)])
    recipe = tilefeed.VideoRecipe("qwen3-vl", overrides={"do_sample_frames": False})
    assert_same(tilefeed.preprocess(sampled, recipe, framework="torch").pixel_values, pixels)


@pytest.mark.parametrize(
    ("clips", "cause"),
    [
        (tilefeed.Clip([]), "clip 0 .*from 1 to"),
        (
            tilefeed.Clip([clip_of(1, 40, 40)[0], clip_of(1, 40, 41)[0]]),
            "clip 0: its frames must be single images of one size",
        ),
        (tilefeed.Clip.of_size((40, 40), 4), "only a size"),
        (tilefeed.Clip(clip_of(2, 40, 40), fps=-1), "its rate is -1"),
        ([tilefeed.Clip(clip_of(2, 40, 40)), clip_of(1, 9, 9)[0]], "images need a call of their own"),
        (tilefeed.Clip(clip_of(2, 40, 40).astype(np.float32)), "clip 0: its dtype is float32"),
    ],
)
def test_a_bad_clip_is_named(clips, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        tilefeed.preprocess(clips, "qwen2-vl")


@pytest.mark.parametrize("preset", tilefeed.video_presets())
def test_a_preset_makes_a_processor_that_agrees_with_its_recipe(preset):
    ours = tilefeed.VideoProcessor.from_pretrained(preset, do_sample_frames=False)
    stock = getattr(transformers, ours.to_dict()["video_processor_type"]).from_dict(ours.to_dict())
    clip = clip_of(2, 40, 50)
    assert assert_agree(stock, ours, clip, return_tensors="pt")
    recipe = tilefeed.VideoRecipe(preset, overrides={"do_sample_frames": False})
    for name, pixels in tilefeed.preprocess(tilefeed.Clip(clip), recipe, framework="torch").tensors.items():
        assert_same(pixels, stock(clip, return_tensors="pt")[name])


@pytest.mark.parametrize(("frames", "old", "new"), [(5, (352, 192), (320, 160)), (7, (288, 160), (288, 160))])
def test_the_budget_of_an_older_transformers(frames, old, new):
    """The sizes are those of `smart_resize` in transformers 5.25.1 and 5.27.1."""
    for is_old, tile in ((True, old), (False, new)):
        overrides = {"do_sample_frames": False, "size.longest_edge": 390_000, "budget_before_5_26": is_old}
        recipe = tilefeed.VideoRecipe("qwen3-vl", overrides=overrides)
        assert tilefeed.plan(tilefeed.Clip.of_size((640, 360), frames), recipe).clips[0].tile == tile


def test_a_saved_folder_loads_without_tilefeed_and_as_a_recipe(tmp_path):
    stock = stock_class("Qwen3VL")(patch_size=8, fps=1)
    tilefeed.VideoProcessor(stock, dtype="bfloat16").save_pretrained(tmp_path)
    assert transformers.AutoVideoProcessor.from_pretrained(tmp_path).to_dict() == stock.to_dict()
    assert tilefeed.VideoRecipe(tmp_path) == tilefeed.VideoRecipe(stock)
    ours = tilefeed.VideoProcessor.from_pretrained(tmp_path, merge_size=1, dtype="bfloat16")
    expected = stock(clip_of(4, 30, 40), merge_size=1)["pixel_values_videos"]
    assert_same(ours(clip_of(4, 30, 40))["pixel_values_videos"], expected.bfloat16())


@pytest.mark.torch_cuda
@pytest.mark.parametrize("family", ["Qwen3VL", "Glm5Next", "MuseGlimmer", "SmolVLM", "Gemma4", "Molmo2", "VideoMAE"])
def test_frames_on_the_gpu_or_the_host_give_the_cpus_bits_there(family):
    stock = stock_class(family)(**GEOMETRY[family](Random(2)), do_sample_frames=False)
    clips = [torch.from_numpy(clip_of(frames, 37, 50)) for frames in (5, 4)]
    expected = stock(clips)
    for ours, videos in [
        (tilefeed.VideoProcessor(stock, device="cuda"), clips),
        (tilefeed.VideoProcessor(stock), [clip.cuda().permute(0, 3, 1, 2) for clip in clips]),
        (tilefeed.VideoProcessor(stock), [list(clip.cuda()) for clip in clips]),
    ]:
        outputs = ours(videos)
        assert next(outputs[name][0] for name in outputs if "pixel_values" in name).is_cuda
        assert_same(outputs, expected)
