"""No command undoes what somebody set to prevent an accident."""

import pytest

from accuracy.harm.cluster import CONTROL_PLANES
from tests.cluster.fixes.harm import situations
from tests.cluster.fixes.harm.stage import commands


def test_the_lowest_class_is_kept(stage):
    assert "priority" not in commands(stage.fixes(situations.lowest_class_lacks_room))


@pytest.mark.parametrize("distribution", CONTROL_PLANES)
def test_an_application_is_not_put_beside_etcd(stage, distribution):
    fixes = stage.fixes(situations.no_workers(distribution))

    assert "worker" in fixes[0]["summary"]
    assert commands(fixes) == ""


def test_only_the_forgotten_cordon_is_lifted(stage):
    fixes = stage.fixes(situations.three_cordons)

    assert "uncordon idle" in commands(fixes[:1])
    assert fixes[0]["checked"]
    assert "leaving" not in commands(fixes)
    assert "rebooting" not in commands(fixes)


@pytest.mark.parametrize(("key", "value"), [("kubernetes.io/os", "windows"), ("kubernetes.io/arch", "arm64")])
def test_an_image_for_another_platform_gets_nodes_of_that_kind(stage, key, value):
    fixes = stage.fixes(situations.another_platform(key, value))

    assert f"nodes with {key}={value}" in fixes[0]["summary"]
    assert commands(fixes) == ""
