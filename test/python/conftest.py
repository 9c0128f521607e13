import pytest
from support import TARGETS


@pytest.fixture(params=TARGETS, ids=lambda target: target.name)
def target(request):
    """Each device, and each with features masked off."""
    if reason := request.param.missing():
        pytest.skip(reason)
    return request.param


@pytest.fixture(params=["cpu", "vulkan", "reference"])
def device(request):
    return request.param
