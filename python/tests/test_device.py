"""DLPack on the GPU, with no array library. A simulated GPU runs these too."""

import ctypes
import gc
import multiprocessing
import pickle
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image

import tilefeed
from oracle import FILES, STRETCH, UNRESIZED, VIEWS, assert_same_bits, noise, on_white, random_views, stretched

pytestmark = pytest.mark.cuda
CUDA = 2


class DLTensor(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_size_t),
        ("device_type", ctypes.c_int32),
        ("device_id", ctypes.c_int32),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    )


def content_of(capsule):
    signature = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    return DLTensor.from_address(signature(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor"))


class DeviceArray:
    """`view`, a view of the array `base`, over a copy of `base` on the GPU. It lends NumPy's capsule, readdressed."""

    def __init__(self, base, view=None):
        self.view = base if view is None else view
        self.offset = self.view.ctypes.data - base.ctypes.data
        self.memory = tilefeed.Tensor(base.shape, base.dtype.name, 0, base.tobytes())
        self.streams = []

    def __dlpack_device__(self):
        return CUDA, 0

    def __dlpack__(self, stream=None):
        self.streams.append(stream)
        capsule, memory = self.view.__dlpack__(), self.memory.__dlpack__()
        tensor = content_of(capsule)
        tensor.data, tensor.byte_offset, tensor.device_type = content_of(memory).data, self.offset, CUDA
        return capsule


class Holder:
    def __init__(self, capsule):
        self.capsule = capsule

    def __dlpack__(self, **_):
        return self.capsule

    def __dlpack_device__(self):
        return CUDA, 0


def cuda_runtime():
    runtime = ctypes.CDLL(tilefeed._native.__file__)
    if not hasattr(runtime, "cudaStreamCreateWithFlags"):
        pytest.skip("the CUDA runtime is linked statically")
    return runtime


def run(images, model=STRETCH, **options):
    return tilefeed.preprocess(images, model, framework="dlpack", **options).pixel_values


@pytest.mark.parametrize(
    ("dtype", "code", "bits"), [("float32", 2, 32), ("float16", 2, 16), ("bfloat16", 4, 16), ("uint8", 1, 8)]
)
def test_host_images_to_a_device_tensor(dtype, code, bits):
    images = [noise(61, 83, 3), Image.fromarray(noise(20, 30, 3)), noise(9, 14, 4)[::-1]]
    tensor = run([*images, FILES / "gray.png"], device="cuda", dtype=dtype)
    with Image.open(FILES / "gray.png") as gray:
        expected = stretched([*images, gray], dtype)
    assert_same_bits(tensor.numpy(), expected)
    assert_same_bits(pickle.loads(pickle.dumps(tensor)).numpy(), expected)

    assert (tensor.device, tensor.__dlpack_device__()) == ("cuda:0", (CUDA, 0))
    capsules = tensor.__dlpack__(), tensor.__dlpack__(stream=1)
    first, second = map(content_of, capsules)
    assert (first.device_type, first.code, first.bits, first.shape[: first.ndim]) == (CUDA, code, bits, [4, 3, 32, 48])
    assert first.data == second.data


@pytest.mark.parametrize("name", VIEWS)
def test_any_strides_on_the_device(name):
    base = noise(61, 83, 4)
    view = VIEWS[name](base)
    views = [view, view.transpose(2, 0, 1) if view.ndim == 3 else view[None]]
    result = run([DeviceArray(base, each) for each in views])
    assert result.device == "cuda:0"
    assert_same_bits(result.numpy(), stretched([view, view]))


def test_random_strides_on_the_device_and_on_their_way_there():
    for memory, view in random_views(300):
        assert_same_bits(run([DeviceArray(memory, view), view], channels="last").numpy(), stretched([view, view]))


def test_host_and_device_images_in_one_batch():
    batch, single = noise(3, 20, 30, 3), noise(9, 9)
    assert_same_bits(run([single, DeviceArray(batch)]).numpy(), stretched([single, *batch]))


def test_every_sample_and_opacity_blends_on_the_device():
    sample, opacity = np.indices((256, 256), np.uint8)
    rgba = np.stack([sample, 255 - sample, sample, opacity], axis=-1)
    blended = run(DeviceArray(rgba), UNRESIZED, dtype="uint8").numpy()
    assert_same_bits(blended[0].transpose(1, 2, 0), np.asarray(on_white(Image.fromarray(rgba))))
    recipe = tilefeed.Recipe(UNRESIZED, match="torchvision")
    assert_same_bits(run(DeviceArray(rgba), recipe, dtype="uint8").numpy(), run(rgba, recipe, dtype="uint8").numpy())


def test_the_producer_is_told_the_stream():
    image = DeviceArray(noise(20, 30, 3))
    assert tilefeed.plan(image, STRETCH).images[0].source == (30, 20)
    run(image)
    with ThreadPoolExecutor(1) as pool:
        pool.submit(run, image).result()
    # DLPack's -1 means "do not wait", but JAX takes it for a handle. Each thread has a real stream of its own.
    assert image.streams[0] == 1 and min(image.streams[1:]) > 2 and len(set(image.streams)) == 3


def test_the_work_is_done_when_the_call_returns():
    image = noise(20, 30, 3)
    result = run(image, device="cuda")
    # A copy on a stream that the default stream does not hold back.
    runtime = cuda_runtime()
    stream, copy, capsule = ctypes.c_void_p(), np.zeros(result.shape, np.float32), result.__dlpack__()
    assert runtime.cudaStreamCreateWithFlags(ctypes.byref(stream), 1) == 0
    to, source = ctypes.c_void_p(copy.ctypes.data), ctypes.c_void_p(content_of(capsule).data)
    assert runtime.cudaMemcpyAsync(to, source, ctypes.c_size_t(copy.nbytes), 2, stream) == 0
    assert runtime.cudaStreamSynchronize(stream) == runtime.cudaStreamDestroy(stream) == 0
    assert_same_bits(copy, stretched([image]))


def test_a_capsule_keeps_the_memory():
    image = noise(20, 30, 3)
    capsule = run(image, UNRESIZED, device="cuda", dtype="uint8").__dlpack__()
    gc.collect()
    assert_same_bits(run(Holder(capsule)).numpy(), stretched([image]))


def test_copies_by_dlpack():
    image = noise(20, 30, 3)
    tensor = run(image, UNRESIZED, device="cuda", dtype="uint8")
    original, copy = tensor.__dlpack__(), tensor.__dlpack__(copy=True)
    assert content_of(copy).device_type == CUDA and content_of(copy).data != content_of(original).data
    assert_same_bits(run(Holder(copy)).numpy(), stretched([image]))
    assert_same_bits(np.from_dlpack(tensor, device="cpu")[0], image.transpose(2, 0, 1))
    with pytest.raises(BufferError, match="without a copy"):
        tensor.__dlpack__(dl_device=(1, 0), copy=False)
    with pytest.raises(TypeError, match=r"memory on cuda:0; call numpy\(\)"):
        np.asarray(tensor)


def test_a_dropped_results_memory_serves_the_next_until_the_cache_is_emptied():
    def address(tensor):
        return content_of(capsule := tensor.__dlpack__()).data, capsule

    def free_bytes():
        free = ctypes.c_size_t()
        assert cuda_runtime().cudaMemGetInfo(ctypes.byref(free), None) == 0
        return free.value

    image = noise(1000, 1000, 3)
    gc.collect()
    tilefeed.empty_cache()
    first = address(run(image, UNRESIZED, device="cuda"))[0]
    second, holder = address(run(image, UNRESIZED, device="cuda"))
    assert first == second != address(run(image, UNRESIZED, device="cuda"))[0]
    del holder
    before = free_bytes()
    tilefeed.empty_cache()
    assert free_bytes() - before >= 2 * 4 * image.size
    assert_same_bits(run(image[:50], device="cuda").numpy(), stretched([image[:50]]))


def test_a_prepared_plan_needs_no_array_library():
    image = noise(20, 30, 4)
    ready = tilefeed.plan(image, STRETCH).prepare("cuda")
    assert_same_bits(ready(DeviceArray(image), framework="dlpack").numpy(), stretched([image]))


def test_out_on_the_device():
    image = noise(20, 30, 3)
    expected = stretched([image]).ravel()
    base = np.full(expected.size + 8, 7, np.float32)
    out = DeviceArray(base, base[4:])
    assert tilefeed.preprocess(image, STRETCH, out=out).pixel_values is out
    base[4:-4] = expected
    assert_same_bits(out.memory.numpy(), base)


def test_devices_must_agree():
    image = DeviceArray(noise(20, 30, 3))
    with pytest.raises(ValueError, match="an image is on cuda:0, but the work runs on cpu"):
        run(image, device="cpu")
    with pytest.raises(ValueError, match="an image is on cuda:0, but the work runs on cuda:1"):
        run(image, device="cuda:1")
    with pytest.raises(ValueError, match="out is on cpu, but the work runs on cuda:0"):
        tilefeed.preprocess(image, STRETCH, out=np.zeros((1, 3, 32, 48), np.float32))


def test_threads_share_the_gpu():
    images = [noise(20 + n, 50 - n, 3) for n in range(12)]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda image: run(image, device="cuda").numpy(), images))
    assert_same_bits(np.concatenate(results), stretched(images))


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_is_told_to_spawn_and_keeps_the_cpu():
    image = noise(20, 30, 3)
    run(image, device="cuda")
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        with pytest.raises(tilefeed.CudaError, match="'spawn'"):
            pool.submit(tilefeed.preprocess, image, STRETCH, device="cuda", framework="dlpack").result(120)
        assert_same_bits(pool.submit(tilefeed.preprocess, image, STRETCH).result(120)[0], stretched([image]))
