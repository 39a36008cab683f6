import pytest

from tests.evaluate.traffic import Traffic


@pytest.fixture
def traffic(site):
    site.configure(windows=["1d"])
    return Traffic(site)
