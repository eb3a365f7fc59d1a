import os

import pytest

from tilefeed import _native

if os.environ.get("TILEFEED_TEST_MODELS") != "1":
    os.environ["HF_HUB_OFFLINE"] = "1"  # No other test may reach for the hub.


def pytest_runtest_setup(item):
    if item.get_closest_marker("checkpoint") and os.environ.get("TILEFEED_TEST_MODELS") != "1":
        pytest.skip("TILEFEED_TEST_MODELS is not 1")
    needs_torch = item.get_closest_marker("torch_cuda")
    if (needs_torch or item.get_closest_marker("cuda")) and (reason := _native.cuda_unavailable_reason(0)):
        pytest.skip(reason)
    if needs_torch and not pytest.importorskip("torch").cuda.is_available():
        pytest.skip("torch cannot use the GPU")
