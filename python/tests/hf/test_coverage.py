"""Each image processor of the installed transformers is either tested against it, or refused with a reason."""

import pytest

import tilefeed
from hf.cases import GEOMETRY, transformers
from tilefeed import _native

NAMES = sorted(
    {name.removesuffix("Pil") for name in dir(transformers) if name.endswith(("ImageProcessor", "ImageProcessorPil"))}
    - {"AutoImageProcessor", "BaseImageProcessor", "GlmImageProcessor"}  # The last is GLM-Image's whole Processor.
)


def test_the_classes_are_found():
    assert len(NAMES) > 100


@pytest.mark.parametrize("name", NAMES)
def test_a_class_is_supported_or_has_a_reason(name):
    if spec := _native.spec_of_class(name):
        assert spec.classes[0] in {*GEOMETRY, "TimmWrapper"}, "no file in families/ draws its settings"
    else:
        with pytest.raises(ValueError, match=f"{name}.*is not supported, because"):
            tilefeed.Recipe({"image_processor_type": name})
