import pytest

from tests import situations
from tests.situations.live import assert_holds


@pytest.mark.parametrize("situation", situations.ON_THE_USUAL_PLANE, ids=lambda situation: situation.id)
def test_situation(plane, kube, exporter, situation):
    assert_holds(situation, plane, kube, exporter)
