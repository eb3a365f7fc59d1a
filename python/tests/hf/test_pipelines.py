"""`Recipe.from_transforms` against torchvision itself, over seeded random pipelines and sizes."""

import json
import os
import pickle
import re
from random import Random

import numpy as np
import pytest

import tilefeed
from hf.cases import Image, assert_same, need_torchvision, noise, picture, random_picture, torch

v1 = pytest.importorskip("torchvision.transforms")
v2 = pytest.importorskip("torchvision.transforms.v2")
timm_steps = pytest.importorskip("timm.data.transforms")

CASES = 10 * int(os.environ.get("TILEFEED_TEST_CASES", "30"))
MODES = list(v1.InterpolationMode)
NORMALIZE = v1.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])
# These depend on the image's size, and so are refused when it is planned.
NOT_PLANNED = "two colours|only its border"

pytestmark = pytest.mark.filterwarnings("ignore:The transform `ToTensor:UserWarning")


def random_size(rng):
    side = rng.randint(8, 70)
    return rng.choice([side, [side], (side, rng.randint(8, 70))])


def random_resize(rng, api, modes):
    mode, side = rng.choice(modes), rng.randint(8, 70)
    options = [{"size": random_size(rng)}, {"size": random_size(rng)}, {"size": side, "max_size": side + 9}]
    if api is v2:
        options.append({"size": None, "max_size": side})
    return api.Resize(interpolation=mode, **rng.choice(options))


def random_border(rng, api, fill):
    sides = [rng.randint(-3, 9) for _ in range(rng.choice([1, 2, 4]))]
    return rng.choice(
        [
            api.CenterCrop(random_size(rng)),
            api.Pad(rng.choice([sides, sides[0]]), fill),
            timm_steps.CenterCropOrPad(random_size(rng), fill),
        ]
    )


def random_step_on_an_image(rng, api):
    if rng.random() < 0.4:
        return random_border(rng, api, rng.choice([0, 0, 200, (3, 99, 255)]))
    box = rng.randint(8, 70), rng.randint(8, 70)
    keeping = timm_steps.ResizeKeepRatio(box, rng.choice([0, 1, 0.3]), rng.choice(["bicubic", "nearest", "box"]))
    return rng.choice([keeping, random_resize(rng, api, MODES), random_resize(rng, api, range(6)), v2.RGB()])


def random_pipeline(rng):
    api = rng.choice([v1, v2])
    steps = [random_step_on_an_image(rng, api) for _ in range(rng.randint(0, 3))]
    if rng.random() < 0.4:
        steps.append(rng.choice([api.ToTensor(), timm_steps.MaybeToTensor()]))
    else:
        steps.append(rng.choice([api.PILToTensor(), v2.ToImage(), timm_steps.MaybePILToTensor()]))
        if rng.random() < 0.4:
            modes = [mode for mode in MODES if mode.value not in ("nearest", "box", "hamming")]
            steps += [v2.ToDtype(torch.uint8, scale=True), random_resize(rng, v2, modes)]
        steps += [random_border(rng, v2, 77)] * (rng.random() < 0.2)
        steps.append(rng.choice([api.ConvertImageDtype(torch.float32), v2.ToDtype(torch.float32, rng.random() < 0.8)]))
    steps += [random_border(rng, api, 0)] * (rng.random() < 0.2)
    if rng.random() < 0.8:
        channels = rng.choice([1, 3, 3])
        mean, std = ([rng.uniform(0.1, 1) for _ in range(channels)] for _ in range(2))
        steps.append(api.Normalize(rng.choice([mean, torch.tensor(mean), np.array(mean)]), std))
        steps += [random_border(rng, api, 0) for _ in range(rng.choice([0, 0, 1, 2]))]
    return api.Compose([*steps, v2.ToPureTensor()])


def run(image, recipe, **options):
    return tilefeed.preprocess(image, recipe, framework="torch", padded=True, **options).pixel_values[0]


def test_random_pipelines(device):
    need_torchvision()
    cases, compared = CASES if device == "cpu" else CASES // 10, 0
    for seed in range(cases):
        rng = Random(seed)
        pipeline = random_pipeline(rng)
        image = random_picture(rng) if seed % 8 else picture(rng.choice([1, 2, 300]), rng.choice([1, 3, 200]))
        recipe = tilefeed.Recipe.from_transforms(pipeline)
        try:
            expected = pipeline(image)
        except (ValueError, RuntimeError, ZeroDivisionError):
            continue
        try:
            actual = run(image, recipe, device=device)
        except ValueError as error:
            if expected.numel() == 0 or re.search(NOT_PLANNED, str(error)):
                continue
            raise
        assert_same(actual, expected, f"seed {seed}, {image.size}, {pipeline}")
        compared += 1
    assert compared > cases * 0.7


@pytest.mark.parametrize(
    "steps",
    [
        [v1.ToTensor()],
        [v1.PILToTensor(), v1.ConvertImageDtype(torch.float32)],
        [v2.PILToTensor(), v2.ConvertImageDtype()],
        [v2.PILToTensor(), v2.ToDtype(torch.float32, scale=True), NORMALIZE],
    ],
)
def test_every_byte_has_its_value(steps):
    image = Image.fromarray(np.arange(256, dtype=np.uint8).reshape(16, 16)).convert("RGB")
    assert_same(run(image, tilefeed.Recipe.from_transforms(steps)), v1.Compose(steps)(image))


def test_the_transforms_of_torchvisions_weights():
    preset = pytest.importorskip("torchvision.models").ResNet50_Weights.IMAGENET1K_V2.transforms()
    assert_same(run(picture(301, 450), tilefeed.Recipe.from_transforms(preset)), preset(picture(301, 450)))


def test_nested_steps_and_bytes():
    inner = torch.nn.Sequential(timm_steps.TrimBorder(3), v2.Identity(), v1.Resize(20))
    pipeline = v1.Compose([v2.Compose([inner]), v1.PILToTensor()])
    image = picture(50, 71)
    assert_same(run(image, tilefeed.Recipe.from_transforms(pipeline), dtype="uint8"), pipeline(image))


def test_the_settings_make_the_recipe_again(tmp_path):
    pipeline = v1.Compose([v1.Resize(40), v1.CenterCrop(33), v1.ToTensor(), NORMALIZE])
    recipe = tilefeed.Recipe.from_transforms(pipeline, match="pillow12")
    assert list(recipe.settings) == ["transforms"]
    (tmp_path / "steps.json").write_text(json.dumps(recipe.settings["transforms"]))
    assert tilefeed.Recipe(tmp_path / "steps.json", match="pillow12") == recipe
    assert pickle.loads(pickle.dumps(recipe)) == recipe
    assert tilefeed.plan((50, 60), tilefeed.Recipe(recipe, overrides={"patch_size": 11})).images[0].tokens == 9


def _convert_to_rgb(image):
    return image.convert("RGB")


_convert_to_rgb.__module__ = "open_clip.transform"  # open_clip itself is not installed for the tests.


@pytest.mark.parametrize("mode", ["L", "RGBA", "LA", "P", "CMYK", "1"])
def test_other_modes_are_exact_or_refused(mode):
    image = Image.fromarray(noise(40, 50, 4)).convert(mode)
    early = v1.Compose([_convert_to_rgb, v1.Resize(24), v1.ToTensor()])
    late = v1.Compose([v1.Resize(24), _convert_to_rgb, v1.ToTensor()])
    assert_same(run(image, tilefeed.Recipe.from_transforms(early)), early(image))
    if mode == "L":
        assert_same(run(image, tilefeed.Recipe.from_transforms(late)), late(image))
    else:
        with pytest.raises(ValueError, match=f"its mode is {mode}, which the pipeline"):
            run(image, tilefeed.Recipe.from_transforms(late))


class OwnResize(v1.Resize):
    pass


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ([v1.RandomCrop(8)], "torchvision.transforms.RandomCrop is not supported"),
        ([v1.Lambda(abs)], "Lambda is not supported"),
        ([lambda image: image], "<lambda> is not supported"),
        ([OwnResize(8)], "OwnResize is not supported"),
        ([], "a list of 1 to 32 steps"),
        ([v1.ToTensor(), v2.Resize(8)], 'transforms.1.type is "Resize"; here it would get a tensor of floats'),
        ([v1.PILToTensor(), v1.Resize(8)], "would resize a tensor in floats"),
        ([v2.ToImage(), v2.Resize(8, antialias=None)], "antialias is false"),
        ([v2.ToImage(), v2.Resize(8, v1.InterpolationMode.NEAREST)], 'interpolation is "nearest"'),
        ([NORMALIZE], '"Normalize"; here it would get a PIL image'),
        ([v1.ToTensor(), NORMALIZE, NORMALIZE], "a normalised tensor"),
        ([v1.ToTensor(), v1.Normalize(0, 0)], "std of channel 0 is 0"),
        ([v1.ToTensor(), v1.Pad(2, fill=1)], "fill is 1; on floats it must be 0"),
        ([v1.Pad(2, padding_mode="reflect")], 'padding_mode is "reflect"'),
        ([v2.Pad(2, fill={"others": 3})], "transforms.0.fill is"),
        ([v2.ToImage(), v2.ToDtype(torch.float16)], 'dtype is "float16"'),
        ([timm_steps.ResizeKeepRatio(8, random_scale_prob=0.5)], "no step may be random"),
        ([timm_steps.ResizeKeepRatio(8, interpolation="random")], "transforms.0.interpolation is"),
    ],
)
def test_what_cannot_be_exact_is_refused_by_name(steps, message):
    with pytest.raises(ValueError, match=message):
        tilefeed.Recipe.from_transforms(v1.Compose(steps))


def test_a_pipeline_has_no_other_match_and_no_stand_in():
    with pytest.raises(ValueError, match="must be pillow13 or pillow12"):
        tilefeed.Recipe.from_transforms(v1.ToTensor(), match="torchvision")
    with pytest.raises(ValueError, match="has no class in transformers"):
        tilefeed.ImageProcessor(tilefeed.Recipe.from_transforms(v1.ToTensor()))
    with pytest.raises(ValueError, match=r"transforms\.0\.sise is 8; Resize takes only"):
        tilefeed.Recipe({"transforms": [{"type": "Resize", "sise": 8}]})
