"""Prepared plans: called, captured in a CUDA graph, compiled and exported."""

import gc
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import tilefeed
from oracle import STRETCH, assert_same_bits, noise, stretched

torch = pytest.importorskip("torch")

devices = pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.torch_cuda)])
IMAGES = [noise(61, 83, 3), noise(20, 30, 4), noise(9, 14)]


def on(device, arrays):
    return [torch.from_numpy(array).to(device) for array in arrays]


def assert_equals(tensor, images):
    assert_same_bits(tensor.cpu().numpy(), stretched(images))


@devices
def test_it_takes_any_images_of_its_sizes(device):
    ready = tilefeed.plan(IMAGES, STRETCH).prepare(device)
    assert (ready.device, ready.plan.shape) == (str(torch.empty(0, device=device).device), (3, 3, 32, 48))
    assert_equals(ready(on(device, IMAGES)), IMAGES)
    others = [noise(61, 83), noise(20, 30, 3), noise(9, 14, 4)]
    out = torch.empty(ready.plan.shape, device=device)
    assert ready(on(device, others), out=out) is out
    assert_equals(out, others)
    assert_equals(pickle.loads(pickle.dumps(ready))(IMAGES, framework="torch"), IMAGES)


@devices
def test_other_images_are_refused(device):
    ready = tilefeed.plan(IMAGES, STRETCH).prepare(device)
    with pytest.raises(ValueError, match="2 images were given, but the plan is for 3"):
        ready(on(device, IMAGES[:2]))
    with pytest.raises(ValueError, match="image 0: it is 14x9, but the plan is for 83x61"):
        ready(on(device, IMAGES[::-1]))


@pytest.mark.torch_cuda
def test_a_graph_replays_on_new_pixels_after_the_plan_and_the_caches_are_gone():
    recipe = tilefeed.Recipe(overrides={"size.longest_edge": 128, "max_image_size.longest_edge": 32})
    ready = tilefeed.plan(IMAGES, recipe).prepare("cuda")
    pixels, out = on("cuda", IMAGES), torch.empty(ready.plan.shape, device="cuda")
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        ready(pixels, out=out)
        fresh = ready(pixels)
    del ready
    gc.collect()
    tilefeed.empty_cache()
    torch.cuda.empty_cache()
    for seed in range(2):
        images = [noise(*image.shape, seed=seed) for image in IMAGES]
        for tensor, image in zip(pixels, images, strict=True):
            tensor.copy_(torch.from_numpy(image))
        graph.replay()
        for result in (out, fresh):
            assert_same_bits(result.cpu().numpy(), tilefeed.preprocess(images, recipe).pixel_values)


@pytest.mark.torch_cuda
def test_threads_share_one_on_their_own_streams():
    ready = tilefeed.plan((83, 61), STRETCH).prepare("cuda")

    def run(image):
        with torch.cuda.stream(torch.cuda.Stream()):
            return ready(torch.from_numpy(image).cuda()).cpu()

    images = [noise(61, 83, 4, seed=seed) for seed in range(8)]
    with ThreadPoolExecutor(4) as pool:
        assert_equals(torch.cat(list(pool.map(run, images))), images)


# A simulator runs every operator on the CPU through a dispatch mode, ours too, and torch does not compile under one.
without_dispatch_modes = torch.utils._python_dispatch._disable_current_modes


def test_it_compiles_into_one_graph_with_a_tower():
    ready = tilefeed.plan(IMAGES, STRETCH).prepare("cpu")
    tower = torch.nn.Conv2d(3, 4, 16, 16)
    graphs = []

    def backend(graph, inputs):
        graphs.append(graph)
        return graph

    out = torch.zeros(3 * 3 * 32 * 48 + 5)
    with without_dispatch_modes():
        result = torch.compile(lambda images: tower(ready(images)), fullgraph=True, backend=backend)(on("cpu", IMAGES))
        torch.compile(lambda images: ready(images, out=out), fullgraph=True, backend="aot_eager")([on("cpu", IMAGES)])
    assert torch.equal(result, tower(torch.from_numpy(stretched(IMAGES)).contiguous()))
    [graph] = graphs
    assert "tilefeed.preprocess" in graph.code and "conv2d" in graph.code
    assert_same_bits(out.numpy(), np.concatenate([stretched(IMAGES).ravel(), np.zeros(5, np.float32)]))


@devices
def test_the_operator_compiles_and_obeys_torchs_rules(device):
    ready = tilefeed.plan(IMAGES, STRETCH).prepare(device)
    images = on(device, IMAGES)
    with without_dispatch_modes():
        result = torch.compile(lambda x: ready(x).flatten(1), fullgraph=True, backend="aot_eager")(images)
        torch.library.opcheck(
            torch.ops.tilefeed.preprocess, (images, ready._text, ready.device, None), test_utils="test_faketensor"
        )
    assert result.device.type == device
    assert_equals(result.view(ready.plan.shape), IMAGES)


def test_an_exported_program_runs_in_another_process(tmp_path):
    ready = tilefeed.plan(IMAGES[0], STRETCH).prepare("cpu")

    class Front(torch.nn.Module):
        def forward(self, image):
            return ready(image)

    torch.export.save(torch.export.export(Front(), (torch.from_numpy(IMAGES[0]),)), tmp_path / "front.pt2")
    np.save(tmp_path / "in.npy", IMAGES[0])
    program = (
        "import numpy, torch, tilefeed.ops; "
        "numpy.save('out.npy', torch.export.load('front.pt2').module()(torch.from_numpy(numpy.load('in.npy'))))"
    )
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
    assert_same_bits(np.load(tmp_path / "out.npy"), stretched(IMAGES[:1]))
