import random

import pytest

from exporter.model.overdue import overdue_after
from lab import objects as o
from tests.quick.fixes import cluster as c

KEY = "pending-pods-exporter/overdue-after"
WEEK = 7 * 86400


@pytest.mark.parametrize(
    ("written", "seconds"),
    [
        ("90s", 90),
        (" 1H30M\n", 5400),
        ("1h 30m", 5400),
        ("1.5h", 5400),
        ("2d", 172800),
        ("0", 0),
        ("7d", WEEK),
    ],
)
def test_a_duration_as_people_write_it(written, seconds):
    assert overdue_after(written) == (seconds, "")


@pytest.mark.parametrize(
    "written", ["", "30", "soon", "-5m", "5 minutes", "1e9s", "nan", "9" * 400 + "s", "1s" * 21]
)
def test_anything_else_leaves_the_default_and_says_so(written):
    seconds, fault = overdue_after(written)

    assert seconds is None
    assert "is not a duration" in fault


def test_more_than_the_limit_counts_as_the_limit():
    assert overdue_after("169h") == (WEEK, "is over the limit, so it counts as 7d")


@pytest.mark.parametrize("seed", range(3))
def test_no_text_gives_an_error_or_a_time_out_of_bounds(seed):
    dice = random.Random(seed)
    for _ in range(2000):
        seconds, fault = overdue_after("".join(dice.choices("0159.smhd -e\u0663", k=dice.randrange(1, 8))))

        assert fault if seconds is None else 0 <= seconds <= WEEK


@pytest.mark.parametrize(
    ("of_pod", "of_namespace", "noted"),
    [
        ("soon", "1h", ["pods'"]),
        ("1h", "soon", []),
        (None, "soon", ["namespace's"]),
        ("x", "y", ["pods'", "namespace's"]),
    ],
)
def test_the_answer_notes_each_bad_value_that_would_have_counted(of_pod, of_namespace, noted):
    *controllers, pod = c.deployment([None], cpu="100")
    pod = c.marked(pod, annotations={KEY: of_pod} if of_pod else {})

    answer = c.explain(
        o.node("a"), controllers, pod, c.marked(c.namespace(), annotations={KEY: of_namespace})
    )

    assert [note.split()[1] for note in answer["notes"] if KEY in note] == noted
