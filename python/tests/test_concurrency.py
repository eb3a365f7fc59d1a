import functools
import multiprocessing
import sys
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import pytest
from PIL import Image

import tilefeed
from oracle import PAGE, STRETCH, assert_same_bits, noise, stretched
from tilefeed import _native


def other_threads_run_during(call):
    """With no timed switches, a waiting thread runs only if `call` lets the GIL go."""
    gate, ran = threading.Lock(), []
    gate.acquire()
    thread = threading.Thread(target=lambda: gate.acquire() and ran.append(True))
    thread.start()
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        gate.release()
        for _ in range(200):
            call()
            if ran:
                return True
        return False
    finally:
        sys.setswitchinterval(interval)
        thread.join()


def test_the_gil_is_released_while_computing_and_decoding(monkeypatch):
    assert not other_threads_run_during(lambda: sum(range(10_000)))
    run_cpu, calls = _native.run_cpu, []
    monkeypatch.setattr(_native, "run_cpu", lambda *arguments: calls.append(arguments))
    tilefeed.preprocess(PAGE, threads=1)
    assert other_threads_run_during(lambda: run_cpu(*calls[0]))
    document = tilefeed.Document(PAGE)
    assert other_threads_run_during(lambda: document[0])


def test_threads_share_a_recipe_and_images():
    recipe = tilefeed.Recipe(STRETCH)
    images = [Image.fromarray(noise(40 + 7 * n, 300 - 5 * n, 3)) for n in range(20)] * 8
    with ThreadPoolExecutor(8) as pool:
        batches = list(pool.map(lambda image: tilefeed.preprocess([image, image], recipe), images))
    for image, batch in zip(images, batches, strict=True):
        assert_same_bits(batch.pixel_values, stretched([image, image]))


@pytest.mark.parametrize("method", ["fork", "spawn"])
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_batches_come_back_from_other_processes(method):
    images = [noise(700, 500 + n, 3) for n in range(3)]
    work = functools.partial(tilefeed.preprocess, model=tilefeed.Recipe(STRETCH), threads=2)
    work(images)  # The parent has run threads and filled caches before it forks.
    with ProcessPoolExecutor(1, multiprocessing.get_context(method)) as pool:
        for image, (pixel_values, plan) in zip(images, pool.map(work, images, timeout=120), strict=True):
            assert_same_bits(pixel_values, stretched([image]))
            assert plan.images[0].source == image.shape[1::-1]
