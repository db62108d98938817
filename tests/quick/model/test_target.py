"""Names and selectors, as people type them."""

import random
from contextlib import suppress

import pytest

from exporter.model.selectors import Requirement, matches, selector_text
from exporter.model.target import Target, parse_selector, parse_target


@pytest.mark.parametrize(
    ("text", "target"),
    [
        ("checkout-5d9-x7", Target("checkout-5d9-x7")),
        (" Deploy/Checkout\n", Target("checkout", "deployment")),
        ("deployments.v1.apps checkout", Target("checkout", "deployment")),
        ("sts/db", Target("db", "statefulset")),
        ("cj/nightly", Target("nightly", "cronjob")),
        ("deployment shop/checkout", Target("checkout", "deployment", "shop")),
        ("shop/ds/agent", Target("agent", "daemonset", "shop")),
        ("workflow/train", Target("train", "workflow")),
        ("vcjob/train", Target("train", "job", is_volcanos=True)),
        ("jobs.batch.volcano.sh train", Target("train", "job", is_volcanos=True)),
        ("pg/train", Target("train", "podgroup", is_volcanos=True)),
    ],
)
def test_a_name(text, target):
    assert parse_target(text) == target


@pytest.mark.parametrize("text", ["a/b/c/d", "../secrets", "deploy/", "0/3 nodes are available", "a?b=c"])
def test_what_is_no_name(text):
    with pytest.raises(ValueError, match="expected a pod's name"):
        parse_target(text)


@pytest.mark.parametrize(
    ("text", "holds"),
    [
        *(("app=web", True), ("app == web, tier", True), ("app in (db, web),!zone", True), ("", True)),
        *(("zone!=a", True), ("zone notin (a)", True), ("tier=", True)),
        *(("app=db", False), ("app!=web", False), ("!app", False), ("zone", False), ("zone=", False)),
    ],
)
def test_a_selector(text, holds):
    assert matches(parse_selector(text), (("app", "web"), ("tier", ""))) == holds


def test_a_selector_survives_being_written_and_read():
    chance = random.Random(5)
    for _ in range(500):
        selector = tuple(
            Requirement(
                chance.choice(["app", "example.com/Team_1", "in", "notin"]),
                operator,
                tuple(chance.sample(["a", "B.c", "1", "in"], chance.randint(1, 3))) * operator.endswith("In"),
            )
            for operator in chance.choices(["In", "NotIn", "Exists", "DoesNotExist"], k=chance.randrange(4))
        )
        assert parse_selector(selector_text(selector)) == selector


def test_any_text_is_read_or_refused_and_nothing_odd_gets_through():
    chance, pieces = random.Random(6), [*"ab/ ,=!()&?%\n", " in ", "..", "é"]
    for _ in range(3000):
        text = "".join(chance.choices(pieces, k=chance.randrange(8)))
        with suppress(ValueError):
            assert not set("".join(parse_target(text)[:3])) & set("/ &?%\né")
        with suppress(ValueError):
            assert not set(selector_text(parse_selector(text))) & set("&?%é")
