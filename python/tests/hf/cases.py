"""Seeded random settings and images for each family, and an exact comparison with the stock processor's outputs."""

import copy
from collections.abc import Callable, Mapping
from random import Random
from typing import Any

import numpy as np
import pytest

import tilefeed

Image = pytest.importorskip("PIL.Image")
torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers", minversion="5.17")

Settings = dict[str, Any]


def _extent(rng: Random, least: int = 8, most: int = 70) -> Settings:
    return {"height": rng.randint(least, most), "width": rng.randint(least, most)}


def _any_size(rng: Random) -> Any:
    edge = rng.randint(20, 60)
    return rng.choice(
        [
            edge,
            _extent(rng),
            [edge, edge + 5],
            {"shortest_edge": edge},
            {"shortest_edge": edge, "longest_edge": 3 * edge},
            {"max_height": 2 * edge, "max_width": 3 * edge},
        ]
    )


def _single_view(rng: Random) -> Settings:
    return {
        "size": _any_size(rng),
        "do_center_crop": rng.random() < 0.5,
        "crop_size": rng.choice([_extent(rng), rng.randint(8, 70)]),
        "do_pad": rng.random() < 0.3,
    }


def _idefics3(rng: Random) -> Settings:
    return {
        "size": rng.choice([{"longest_edge": rng.randint(20, 190)}] * 3 + [_extent(rng, 20, 120)]),
        "max_image_size": {"longest_edge": rng.randint(32, 64)},
        "do_image_splitting": rng.random() < 0.8,
        "do_pad": rng.random() < 0.8,
        "return_row_col_info": rng.random() < 0.5,
    }


def _got_ocr2(rng: Random) -> Settings:
    return {
        "size": _extent(rng, 8, 40),
        "crop_to_patches": rng.random() < 0.7,
        "min_patches": rng.randint(1, 2),
        "max_patches": rng.randint(2, 12),
    }


def _granite_docling(rng: Random) -> Settings:
    dense = {"dense_max_patches": rng.randint(4, 20), "dense_max_scale": rng.choice([0.0, 0.9])}
    return _got_ocr2(rng) | dense | {"dense_min_aspect": rng.choice([0.0, 0.8])}


def _deepseek_ocr2(rng: Random) -> Settings:
    settings = _got_ocr2(rng) | {"size": _extent(rng, 20, 70), "tile_size": rng.randint(20, 90)}
    return settings | {"background_color": [rng.randrange(256) for _ in range(3)]}


def _gemma3(rng: Random) -> Settings:
    return {
        "size": _extent(rng),
        "do_pan_and_scan": rng.random() < 0.7,
        "pan_and_scan_min_crop_size": rng.randint(8, 40),
        "pan_and_scan_max_num_crops": rng.randint(2, 5),
        "pan_and_scan_min_ratio_to_activate": rng.uniform(1, 2),
    }


def _qwen2_vl(rng: Random) -> Settings:
    least, most = rng.randint(100, 3000), rng.randint(3000, 20000)
    area: Settings = {"size": {"shortest_edge": least, "longest_edge": most}}
    if rng.random() < 0.5:  # Without a size beside them, these would change the class's default in transformers 5.17.
        area |= {"min_pixels": least // 2, "max_pixels": 2 * most}
    patch = rng.choice([4, 7, 14])
    return area | {"patch_size": patch, "merge_size": rng.randint(1, 3), "temporal_patch_size": rng.randint(1, 2)}


def _llava_next(rng: Random) -> Settings:
    tile = 4 * rng.randint(4, 10)
    return {
        "size": rng.choice([{"shortest_edge": tile}, {"height": tile, "width": tile}]),
        "crop_size": {"height": tile, "width": tile},
        "image_grid_pinpoints": [[tile * rng.randint(1, 3), tile * rng.randint(1, 3)] for _ in range(4)],
        "do_pad": rng.random() < 0.7,
    }


def _siglip2(rng: Random) -> Settings:
    return {"patch_size": rng.choice([4, 7, 16]), "max_num_patches": rng.randint(4, 100)}


def _pixtral(rng: Random) -> Settings:
    settings = {
        "size": rng.choice([{"longest_edge": rng.randint(60, 200)}, _extent(rng, 60, 150)]),
        "patch_size": rng.choice([4, 14, {"height": 8, "width": 6}]),
    }
    if hasattr(transformers.PixtralImageProcessorPil, "do_pad"):
        settings["do_pad"] = rng.random() < 0.7
    return settings


GEOMETRY: dict[str, Callable[[Random], Settings]] = {
    **dict.fromkeys(["Bit", "CLIP", "DeiT", "Siglip", "ViT"], _single_view),
    **dict.fromkeys(["Idefics3", "SmolVLM"], _idefics3),
    "DeepseekOcr2": _deepseek_ocr2,
    "Gemma3": _gemma3,
    "GotOcr2": _got_ocr2,
    "GraniteDocling": _granite_docling,
    "LlavaNext": _llava_next,
    "Pixtral": _pixtral,
    "Qwen2VL": _qwen2_vl,
    "Siglip2": _siglip2,
}


def transformers_class(name: str) -> Any:
    if not hasattr(transformers, name):
        pytest.skip(f"transformers {transformers.__version__} has no {name}")
    return getattr(transformers, name)


def random_settings(family: str, rng: Random) -> Settings:
    transformers_class(f"{family}ImageProcessorPil")
    settings = GEOMETRY[family](rng) | {"resample": rng.randrange(6), "do_convert_rgb": True}
    if rng.random() < 0.5:
        settings["image_mean"] = rng.choice([rng.random(), [rng.random() for _ in range(3)]])
        settings["image_std"] = [rng.uniform(0.1, 1) for _ in range(3)]
        settings["rescale_factor"] = rng.choice([1 / 255, 1 / 127.5])
    if rng.random() < 0.3:
        settings |= {"do_rescale": rng.random() < 0.3, "do_normalize": rng.random() < 0.3}
    return settings


def stock_and_ours(family: str, settings: Settings, **options: Any) -> tuple[Any, Any]:
    stock = transformers_class(f"{family}ImageProcessorPil")(**copy.deepcopy(settings))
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
