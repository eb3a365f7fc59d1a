import gc
import pickle

import numpy as np
import pytest

import tilefeed
from oracle import STRETCH, assert_same_bits, needs_numpy_2_1, noise, stretched

IMAGES = [noise(61, 83, 3), noise(20, 9)]
SHAPE = (2, 3, 32, 48)


def run(**options):
    return tilefeed.preprocess(IMAGES, STRETCH, **options).pixel_values


@pytest.mark.parametrize("dtype", ["float32", np.float16, np.dtype("uint8")])
def test_numpy(dtype):
    result = run(dtype=dtype)
    assert result.flags.c_contiguous and result.flags.writeable
    assert_same_bits(result, stretched(IMAGES, np.dtype(dtype).name))


def test_patch_rows():
    expected = stretched(IMAGES).reshape(2, 3, 2, 16, 3, 16).transpose(0, 2, 4, 1, 3, 5).reshape(2, 6, 768)
    assert_same_bits(run(layout="patches"), expected)


@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16", "uint8"])
def test_a_tensor_and_its_pickle(dtype):
    tensor = run(dtype=dtype, framework="dlpack")
    for each in (tensor, pickle.loads(pickle.dumps(tensor))):
        assert (each.shape, each.dtype, each.device) == (SHAPE, dtype, "cpu")
        assert_same_bits(each.numpy(), stretched(IMAGES, dtype))


def test_a_tensor_is_shared_and_outlives_its_object():
    tensor = run(framework="dlpack")
    first, second = np.from_dlpack(tensor), np.from_dlpack(tensor)
    assert np.shares_memory(first, second)
    del tensor, second
    gc.collect()
    run(framework="dlpack", layout="patches")  # It would take the memory, if that were free.
    assert_same_bits(first, stretched(IMAGES))


def test_out_is_written_and_returned():
    out = np.full(SHAPE, np.nan, np.float32)
    assert run(out=out) is out
    assert_same_bits(out, stretched(IMAGES))


def test_a_flat_out_may_be_longer():
    expected = stretched(IMAGES, "float16").ravel()
    memory = np.full(expected.size + 9, 7, np.float16)
    run(out=memory[1:], dtype="float16")
    assert_same_bits(memory, np.concatenate([[7], expected, [7] * 8]).astype(np.float16))


def read_only(array):
    array.flags.writeable = False
    return array


@pytest.mark.parametrize(
    ("out", "error", "message"),
    [
        (np.zeros(SHAPE, np.float64), TypeError, "out is float64, but dtype is float32"),
        (np.zeros(SHAPE, np.int32), TypeError, "out is int32"),
        (np.zeros((2, 32, 48, 3), np.float32), ValueError, r"it must have \(2, 3, 32, 48\)"),
        (np.zeros(9215, np.float32), ValueError, "at least 9216"),
        (np.zeros(SHAPE, np.float32, order="F"), ValueError, "contiguous"),
        (np.zeros(SHAPE, ">f4"), ValueError, "byte order"),
        (read_only(np.zeros(SHAPE, np.float32)), ValueError, "writable"),
        (bytearray(36864), TypeError, "out is a bytearray"),
    ],
)
def test_a_wrong_out_is_refused_untouched(out, error, message):
    with pytest.raises(error, match=message):
        run(out=out)
    assert not np.any(out)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"dtype": "float64"}, "dtype is 'float64'"),
        ({"dtype": None}, "dtype is None"),
        ({"layout": "hwc"}, "layout is 'hwc'"),
        ({"device": "mps"}, "device is 'mps'"),
        ({"threads": -1}, "threads is -1"),
        ({"framework": "jax"}, "framework is 'jax'"),
        ({"framework": "numpy", "dtype": "bfloat16"}, "NumPy has neither"),
        ({"framework": "numpy", "device": "cuda"}, "NumPy has neither"),
        ({"framework": "numpy", "out": np.zeros(SHAPE, np.float32)}, "framework must not be given"),
        ({"device": "cuda", "out": np.zeros(SHAPE, np.float32)}, "out is on cpu, but the work runs on cuda:0"),
    ],
)
def test_a_wrong_option_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        run(**options)


def test_a_missing_gpu_is_an_error():
    with pytest.raises(tilefeed.CudaError, match=r"driver|GPU|without CUDA"):
        run(device="cuda:99")


@needs_numpy_2_1
def test_a_tensor_gives_numpy_a_view_or_a_copy():
    tensor, expected = run(framework="dlpack"), stretched(IMAGES)
    view = np.asarray(tensor)
    for copy in (np.array(tensor), np.from_dlpack(tensor, copy=True)):
        assert_same_bits(copy, expected)
        assert not np.shares_memory(copy, view)
    assert_same_bits(view, expected)
    assert np.shares_memory(view, np.from_dlpack(tensor))
    assert_same_bits(np.asarray(tensor, np.float64), expected.astype(np.float64))
    with pytest.raises(TypeError, match="NumPy cannot hold bfloat16"):
        np.asarray(run(framework="dlpack", dtype="bfloat16"))
    with pytest.raises(BufferError, match="only there or to the CPU"):
        tensor.__dlpack__(dl_device=(2, 0))
