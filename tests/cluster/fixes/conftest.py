import pytest

from tests.cluster.fixes.stuck import Stuck


@pytest.fixture
def stuck(plane, kube, exporter):
    return Stuck(plane, kube, exporter)
