"""Seeded random settings and images for each family, and an exact comparison with the stock processor's outputs."""

import copy
import importlib
import pkgutil
from collections.abc import Callable, Mapping
from random import Random
from typing import Any

import numpy as np
import pytest

import tilefeed
from hf import families
from hf.families import ABSENT, Settings
from tilefeed._stock import only_torchvision, spec_of

Image = pytest.importorskip("PIL.Image")
torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers", minversion="5.17")


GEOMETRY: dict[str, Callable[[Random], Settings]] = {
    family: draw
    for module in pkgutil.iter_modules(families.__path__)
    for family, draw in importlib.import_module(f"hf.families.{module.name}").GEOMETRY.items()
}


def transformers_class(name: str) -> Any:
    if not hasattr(transformers, name):
        pytest.skip(f"transformers {transformers.__version__} has no {name}")
    return getattr(transformers, name)


def need_torchvision() -> None:
    pytest.importorskip("torchvision", minversion="0.27")
    if not torch.backends.cpu.get_cpu_capability().startswith("AVX"):
        pytest.skip("torchvision has other bits without AVX2")


def reference_class(family: str) -> Any:
    """The Pillow class, if there is one."""
    if family in ("DeepseekVLHybrid", "Fuyu", "MiniCPMV4_6", "RfDetr"):  # test_versions.py has the older ones.
        pytest.importorskip("transformers", minversion="5.25")
    if only_torchvision(family):
        need_torchvision()
        return transformers_class(f"{family}ImageProcessor")
    if family in ("Kosmos2_5", "Pix2Struct", "ZoeDepth"):  # Their Pillow classes resize with torch.
        need_torchvision()
    return transformers_class(f"{family}ImageProcessor{'' if spec_of(family).is_legacy else 'Pil'}")


def random_settings(family: str, rng: Random) -> Settings:
    """What the family's own function draws wins over the settings that all classes have."""
    reference_class(family)
    settings: Settings = {"resample": rng.randrange(4 if only_torchvision(family) else 6), "do_convert_rgb": True}
    if rng.random() < 0.5:
        settings["image_mean"] = rng.choice([rng.random(), [rng.random() for _ in range(3)]])
        settings["image_std"] = [rng.uniform(0.1, 1) for _ in range(3)]
        settings["rescale_factor"] = rng.choice([1 / 255, 1 / 127.5])
    if rng.random() < 0.3:
        settings |= {"do_rescale": rng.random() < 0.3, "do_normalize": rng.random() < 0.3}
    settings |= GEOMETRY[family](rng)
    return {name: value for name, value in settings.items() if value is not ABSENT}


def stock_and_ours(family: str, settings: Settings, **options: Any) -> tuple[Any, Any]:
    stock = reference_class(family)(**copy.deepcopy(settings))
    config = copy.deepcopy(settings) | {"image_processor_type": f"{family}ImageProcessor"}
    return stock, tilefeed.ImageProcessor.from_dict(config, **options)


def noise(height: int, width: int, channels: int = 3, seed: int = 0) -> Any:
    return np.random.default_rng([seed, height, width]).integers(0, 256, (height, width, channels), np.uint8)


def picture(height: int, width: int, seed: int = 0) -> Any:
    return Image.fromarray(noise(height, width, seed=seed))


def random_picture(rng: Random) -> Any:
    return picture(rng.randint(12, 160), rng.randint(12, 160), rng.randrange(1000))


def random_image(rng: Random) -> Any:
    """In one of the forms that the stock processors take."""
    image = random_picture(rng)
    forms: list[Callable[[], Any]] = [
        lambda: image,
        lambda: image,
        lambda: image.convert("L"),
        lambda: np.array(image),
        lambda: np.array(image)[::-1, :, ::-1],
        lambda: np.array(image).transpose(2, 0, 1),
        lambda: torch.from_numpy(np.array(image)).permute(2, 0, 1).contiguous(),
    ]
    return rng.choice(forms)()


def assert_same(actual: Any, expected: Any, where: str = "") -> None:
    """Equal keys, containers, shapes, dtypes and bits. A GPU's tensor stands for an array or tensor on the host."""
    if torch.is_tensor(actual) and actual.is_cuda:
        actual = actual.cpu() if torch.is_tensor(expected) else actual.cpu().numpy()
    assert type(actual) is type(expected), f"{where} is a {type(actual)}, not a {type(expected)}"
    if isinstance(expected, Mapping):
        assert list(actual) == list(expected), where
        for key in expected:
            assert_same(actual[key], expected[key], f"{where}[{key!r}]")
    elif torch.is_tensor(expected):
        assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape), where
        assert torch.equal(*(part.flatten().contiguous().view(torch.uint8) for part in (actual, expected))), where
    elif isinstance(expected, np.ndarray) and expected.dtype != object:
        assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape), where
        same_bits = actual.tobytes() == expected.tobytes()
        assert same_bits, where
    elif isinstance(expected, list | tuple | np.ndarray):
        assert len(actual) == len(expected), where
        for index, pair in enumerate(zip(actual, expected, strict=True)):
            assert_same(pair[0], pair[1], f"{where}[{index}]")
    else:
        assert actual == expected, where
