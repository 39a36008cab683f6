import pytest

from tests.evaluate.alerts.traffic import Traffic


@pytest.fixture
def traffic(site):
    site.configure(windows=["1d"])
    return Traffic(site)
