import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import tilefeed
from oracle import UNRESIZED, assert_same_bits, noise
from tilefeed import _host_memory

MB = 1 << 20
IMAGES = [noise(1200, 1300, 3, seed=seed) for seed in range(4)]


def run(image, **options):
    return tilefeed.preprocess(image, UNRESIZED, dtype="uint8", **options).pixel_values


@pytest.fixture(autouse=True)
def no_spares():
    tilefeed.empty_cache()


@pytest.mark.parametrize("framework", ["numpy", "dlpack", "torch"])
def test_a_freed_output_is_used_again(framework):
    if framework == "torch":
        pytest.importorskip("torch")
    address = np.asarray(run(IMAGES[0], framework=framework)).ctypes.data
    rival = np.empty(8 * MB, np.uint8)  # It would get that memory if it had gone back to the system.
    result = np.asarray(run(IMAGES[1], framework=framework))
    assert result.ctypes.data == address and address % (2 * MB) == 0 and not np.shares_memory(result, rival)
    assert_same_bits(result[0], IMAGES[1].transpose(2, 0, 1))


@pytest.mark.parametrize("framework", ["numpy", "dlpack", "torch"])
@pytest.mark.parametrize("keep", [lambda array: array[...][0], memoryview, np.from_dlpack])
def test_any_view_keeps_its_memory(framework, keep):
    if framework == "torch":
        pytest.importorskip("torch")
    kept = keep(np.asarray(run(IMAGES[0], framework=framework))[0, 1:])
    expected = np.asarray(keep(IMAGES[0].transpose(2, 0, 1)[1:]))
    run(IMAGES[1], framework=framework)
    assert_same_bits(np.asarray(kept), expected)


def test_threads_never_share_a_block():
    def is_right(turn):
        image = IMAGES[turn % len(IMAGES)]
        return np.array_equal(run(image, threads=1)[0], image.transpose(2, 0, 1))

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(is_right, range(40)))


def test_what_is_kept_has_a_bound():
    spares = _host_memory.Spares(32 * MB)
    tracemalloc.start()
    try:
        for block in [spares.take(size * MB) for size in (4, 8, 16, 6, 10, 40)]:
            spares.give_back(block)
        del block
        held = tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()
    assert held // MB == 16 + 6 + 10 + 3 * 2  # The newest that fit, each with the huge page that aligns it.


def test_empty_cache_gives_the_memory_back():
    tracemalloc.start()
    try:
        run(IMAGES[0])
        kept = tracemalloc.get_traced_memory()[0]
        tilefeed.empty_cache()
        assert kept > 4 * MB > tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()


def test_a_small_output_does_not_hold_a_large_block():
    spares = _host_memory.Spares(64 * MB)
    spares.give_back(large := spares.take(20 * MB))
    assert spares.take(8 * MB) is not large
    assert spares.take(10 * MB) is large
