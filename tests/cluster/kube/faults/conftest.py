import pytest

from lab.control_plane import control_plane
from lab.proxy import Proxy


@pytest.fixture(scope="module")
def plane():
    """Its own, since these tests kill it. Without a watch cache, compaction reaches every kind at once."""
    with control_plane(controllers=False, api_flags=["--watch-cache=false"]) as running:
        yield running


@pytest.fixture
def proxy(plane):
    with Proxy(plane) as running:
        yield running
