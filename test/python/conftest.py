import pytest
from support import TARGETS

import smalti


def pytest_generate_tests(metafunc):
    if "target" in metafunc.fixturenames:
        targets = TARGETS + getattr(metafunc.module, "MORE_TARGETS", [])
        metafunc.parametrize("target", targets, indirect=True, ids=lambda target: target.name)


@pytest.fixture
def target(request):
    """Each device, and each with features masked off."""
    if reason := request.param.missing():
        pytest.skip(reason)
    return request.param


@pytest.fixture(params=["cpu", "vulkan", "reference"])
def device(request):
    return request.param


@pytest.fixture
def compiled(monkeypatch):
    """The source of each program that gets compiled."""
    sources, compile_ = [], smalti.compile

    def record(source, *arguments, **options):
        sources.append(source)
        return compile_(source, *arguments, **options)

    monkeypatch.setattr(smalti, "compile", record)
    return sources
