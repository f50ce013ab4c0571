"""Devices for the tests. `scripts/test-python` runs them."""

import pytest

import gpu_opt


@pytest.fixture(scope="session", params=["sim:gfx942", "sim:sm_80", "cpu"])
def device(request):
    return gpu_opt.Device(request.param)


@pytest.fixture(scope="session")
def simulator():
    return gpu_opt.Device("sim:sm_80")
