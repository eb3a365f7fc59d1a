"""What tilefeed does beside a transformers whose classes it does not follow."""

import pytest

import tilefeed
from hf.cases import assert_same, need_torchvision, picture, transformers, transformers_class


@pytest.fixture
def old_transformers(monkeypatch):
    need_torchvision()
    from tilefeed import video_processor
    from tilefeed._hf import machine

    # transformers replaces its own module object as it loads, so its importers may hold different ones.
    for module in (transformers, machine.transformers, video_processor.transformers):
        monkeypatch.setattr(module, "__version__", "5.24.0")
    video_processor._stand_in.cache_clear()


@pytest.mark.parametrize("family", ["DeepseekVLHybrid", "Fuyu", "MiniCPMV4_6"])
def test_a_class_that_has_changed_runs_itself(old_transformers, family):
    stock, image = transformers_class(f"{family}ImageProcessorPil")(), picture(50, 70)
    with pytest.warns(tilefeed.FallbackWarning, match=f"the {family} class of transformers 5.25"):
        assert_same(tilefeed.ImageProcessor(stock)(image), stock(image))


def test_video_names_the_versions_that_it_needs(old_transformers):
    with pytest.raises(ValueError, match=r"needs transformers 5.25 and torchvision 0.27 or later, not 5.24.0"):
        tilefeed.VideoProcessor(transformers_class("VideoMAEVideoProcessor")())
