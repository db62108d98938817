import pytest

from accuracy.harm.judge import Judge
from tests.cluster.fixes.harm.stage import Stage


@pytest.fixture
def stage(plane, exporter):
    with Judge(plane, exporter) as judge:
        yield Stage(judge)
