import pytest


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.torch_cuda)])
def device(request):
    return request.param
