"""The situations, from what the real control plane made of them."""

import pytest

from tests import situations
from tests.situations.case import DUMPS, explain_dump


@pytest.mark.parametrize("situation", situations.ALL, ids=lambda situation: situation.id)
def test_situation(situation):
    assert situation.faults_in(explain_dump(situation.dump.read_text())) == []


def test_each_situation_has_a_dump_of_its_own_and_no_dump_is_left_over():
    assert sorted(DUMPS.iterdir()) == sorted(situation.dump for situation in situations.ALL), "`make record`"
