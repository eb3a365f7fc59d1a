import functools
import subprocess
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import tilefeed
from oracle import STRETCH, UNRESIZED, noise, stretched

torch = pytest.importorskip("torch")

devices = pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.torch_cuda)])
ACROSS_PROCESSES = [pytest.mark.torch_cuda, pytest.mark.cuda_ipc]
IMAGE = noise(61, 83, 3)


def run(images, **options):
    return tilefeed.preprocess(images, STRETCH, **options).pixel_values


def assert_equals(tensor, images, dtype=torch.float32):
    assert tensor.dtype == dtype
    assert torch.equal(tensor.cpu(), torch.from_numpy(stretched(images)).to(dtype))


@devices
@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
def test_a_torch_argument_gives_a_torch_tensor(device, dtype):
    name = str(dtype).removeprefix("torch.")
    results = [
        run(IMAGE, device=device, dtype=dtype),
        run(IMAGE, device=torch.device(device), dtype=name),
        run(IMAGE, device=device, dtype=name, framework="torch"),
        run(torch.from_numpy(IMAGE).to(device), dtype=name),
        torch.from_dlpack(run(IMAGE, device=device, dtype=name, framework="dlpack")),
    ]
    for result in results:
        assert result.device.type == device and result.is_contiguous()
        assert_equals(result, [IMAGE], dtype)


def test_what_numpy_cannot_hold_goes_to_torch_once_that_is_loaded():
    assert isinstance(run(IMAGE), np.ndarray)
    assert_equals(run(IMAGE, dtype="bfloat16"), [IMAGE], torch.bfloat16)


@devices
def test_views_of_a_tensor(device):
    rgba = noise(61, 83, 4)
    tensor = torch.from_numpy(rgba).to(device)
    planar = tensor.permute(2, 0, 1).contiguous()
    views = [tensor, tensor[5:, ::2, :3], planar[1:, 3:, :-4], planar[2], planar[:1].expand(3, -1, -1)]
    assert_equals(run(views), [rgba, rgba[5:, ::2, :3], rgba[3:, :-4, 1:], rgba[..., 2], rgba[..., 0]])
    with pytest.raises(TypeError, match="its dtype is float32"):
        run(tensor.float().requires_grad_())


@devices
def test_out(device):
    out = torch.zeros(1, 3, 32, 48, device=device)
    loss = (torch.ones_like(out, requires_grad=True) * out).sum()
    assert run(IMAGE, out=out) is out
    assert_equals(out, [IMAGE])
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()
    with pytest.raises(ValueError, match="requires a gradient"):
        run(IMAGE, out=out.requires_grad_())
    with torch.inference_mode():
        assert_equals(run(IMAGE, out=torch.zeros_like(out)), [IMAGE])


def test_the_result_ignores_torchs_default_device():
    with torch.device("meta"):
        result = run(IMAGE, framework="torch")
    assert_equals(result, [IMAGE])


def test_a_tensor_on_another_kind_of_device_is_refused():
    tensor = torch.empty(8, 8, 3, dtype=torch.uint8, device="meta")
    with pytest.raises(ValueError, match="image 0: the tensor is on meta"):
        run(tensor)


def test_alpha_blends_as_in_the_torchvision_back_end():
    functional = pytest.importorskip("torchvision.transforms.v2.functional")
    sample, opacity = np.indices((256, 256), np.uint8)
    rgba = torch.from_numpy(np.stack([sample, 255 - sample, sample, opacity]))
    scaled = functional.to_dtype(rgba, torch.float32, scale=True)
    expected = functional.to_dtype(scaled[:3] * scaled[3:] + (1 - scaled[3:]), torch.uint8, scale=True)
    recipe = tilefeed.Recipe(UNRESIZED, match="torchvision")
    assert torch.equal(tilefeed.preprocess(rgba, recipe, dtype="uint8").pixel_values[0], expected)


@pytest.mark.parametrize(
    ("method", "device"),
    [("fork", "cpu"), ("spawn", "cpu"), pytest.param("spawn", "cuda", marks=ACROSS_PROCESSES)],
)
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_data_loader_workers(method, device):
    images = [noise(30 + n, 50, 3) for n in range(4)]
    collate = functools.partial(
        tilefeed.preprocess, model=tilefeed.Recipe(STRETCH), device=device, dtype=torch.bfloat16, threads=1
    )
    loader = torch.utils.data.DataLoader(images, 2, num_workers=1, collate_fn=collate, multiprocessing_context=method)
    heights = []
    for pixel_values, plan in loader:
        assert_equals(pixel_values, images[len(heights) : len(heights) + 2], torch.bfloat16)
        heights += [image.source.height for image in plan.images]
    assert heights == [30, 31, 32, 33]


@pytest.mark.torch_cuda
def test_a_worker_forked_after_torch_used_cuda_is_told_to_spawn():
    program = """
import functools, numpy, tilefeed, torch
torch.zeros(1, device="cuda")
collate = functools.partial(tilefeed.preprocess, device="cuda")
images = [numpy.zeros((9, 9), "uint8")]
list(torch.utils.data.DataLoader(images, num_workers=1, collate_fn=collate, multiprocessing_context="fork"))
"""
    failed = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=False)
    assert "CudaError" in failed.stderr and "'spawn'" in failed.stderr


@pytest.mark.torch_cuda
def test_pinned_batches_and_images():
    collate = functools.partial(tilefeed.preprocess, model=STRETCH, framework="torch")
    [batch] = torch.utils.data.DataLoader([IMAGE], collate_fn=collate, pin_memory=True)
    assert batch.pixel_values.is_pinned()
    pinned = torch.from_numpy(IMAGE).pin_memory()
    assert run(pinned).is_cpu
    assert_equals(run(pinned, device="cuda"), [IMAGE])


@pytest.mark.torch_cuda
def test_the_output_comes_from_torchs_allocator():
    before = torch.cuda.memory_allocated()
    pixel_values, plan = tilefeed.preprocess(IMAGE, STRETCH, device="cuda")
    assert torch.cuda.memory_allocated() - before == plan.nbytes
    assert_equals(pixel_values, [IMAGE])


@pytest.mark.torch_cuda
@pytest.mark.parametrize("channels", [3, 4])
def test_the_work_is_queued_on_the_current_stream(channels):
    array = noise(61, 83, channels)
    source = torch.from_numpy(array).cuda()
    image = torch.zeros_like(source)
    with torch.cuda.stream(stream := torch.cuda.Stream()):
        torch.cuda.synchronize()
        run(image)  # A first call may allocate, and so wait.
        torch.cuda.synchronize()
        torch.cuda._sleep(1_000_000_000)  # Any other stream would now read the zeros.
        image.copy_(source)
        result = run(image)
        assert not stream.query()
        assert_equals(result, [array])


@pytest.mark.torch_cuda
def test_graph_capture_is_refused():
    image = torch.from_numpy(IMAGE).cuda()
    run(image)
    with torch.cuda.graph(torch.cuda.CUDAGraph()):
        image.clone()  # torch warns of an empty graph.
        with pytest.raises(ValueError, match="captur"):
            run(image)
    assert_equals(run(image), [IMAGE])


@pytest.mark.torch_cuda
def test_a_pinned_image_may_be_refilled_once_the_call_returns():
    pinned = torch.from_numpy(IMAGE).pin_memory()
    result = run(pinned, device="cuda")
    pinned.zero_()
    assert_equals(result, [IMAGE])


@pytest.mark.torch_cuda
def test_with_non_blocking_a_pinned_image_is_kept_until_it_has_been_read():
    pinned = torch.from_numpy(IMAGE).pin_memory().numpy()
    kept = weakref.ref(pinned)
    run(IMAGE, device="cuda")  # A first call may allocate, and so wait.
    torch.cuda.synchronize()
    torch.cuda._sleep(1_000_000_000)
    result = run(pinned, device="cuda", non_blocking=True)
    del pinned
    assert kept() is not None and not torch.cuda.current_stream().query()
    assert_equals(result, [IMAGE])
    run(IMAGE, device="cuda")
    assert kept() is None


@pytest.mark.torch_cuda
def test_a_threads_call_does_not_wait_for_another_threads_stream():
    image, busy, free = torch.from_numpy(IMAGE).cuda(), torch.cuda.Stream(), torch.cuda.Stream()

    def call(stream, sleep_cycles=0):
        with torch.cuda.stream(stream):
            torch.cuda._sleep(sleep_cycles)
            return run(image)

    with ThreadPoolExecutor(2) as pool:
        for _ in range(2):  # The first round may allocate, and so wait.
            torch.cuda.synchronize()
            late = pool.submit(call, busy, 2_000_000_000).result()
            early = pool.submit(call, free).result()
        free.synchronize()
        assert not busy.query()
    torch.cuda.synchronize()
    assert_equals(torch.cat([late, early]), [IMAGE, IMAGE])


@pytest.mark.torch_cuda
def test_a_dlpack_results_memory_is_not_reused_while_its_consumer_reads_it():
    other = noise(61, 83, 3, seed=1)
    copy = torch.empty(1, 3, 32, 48, device="cuda")
    with torch.cuda.stream(torch.cuda.Stream()):
        lent = torch.from_dlpack(run(IMAGE, device="cuda", framework="dlpack"))
        torch.cuda._sleep(1_000_000_000)
        copy.copy_(lent)
    address = lent.data_ptr()
    del lent
    assert torch.from_dlpack(run(other, device="cuda", framework="dlpack")).data_ptr() == address
    torch.cuda.synchronize()
    assert_equals(copy, [IMAGE])
