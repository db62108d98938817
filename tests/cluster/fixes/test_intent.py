"""The first fix is what the author would have written."""

import pytest

from lab import objects as o
from tests.cluster.fixes.stuck import summaries
from tests.situations.case import on


@pytest.mark.parametrize(
    ("key", "written", "present", "first"),
    [
        ("tier", "Front_End", "frontend", "Correct"),
        ("tier", "bacth", "batch", "Correct"),
        ("tier", "workers-pci", "workers", "Change"),
        ("env", "non-production", "production", "Change"),
        (o.ZONE, "us-east-1a", "us-west-1a", "Change"),
        ("kubernetes.io/arch", "arm64", "amd64", "Provide"),
    ],
)
def test_only_a_typo_is_called_a_correction(kube, stuck, key, written, present, first):
    kube.create(o.node("only", labels={key: present}), o.deployment("stuck", 1, nodeSelector={key: written}))

    answer = stuck.answer("Deployment", "no_matching_node")

    assert summaries(answer)[0].startswith(first)
    assert (answer["fixes"][0]["cost"] == "Nothing is given up.") == (first == "Correct")
    assert any(summary.startswith("Provide") for summary in summaries(answer)) == (first != "Correct")


def test_a_typo_in_a_toleration_does_not_open_other_teams_nodes(kube, stuck):
    kube.create(o.node("ours", taints=["dedicated=batch"]), o.node("theirs", taints=["dedicated=payments"]))
    kube.create(o.deployment("stuck", 1, tolerations=[{"key": "dedicated", "value": "bacth"}]))

    answer = stuck.answer("Deployment", "untolerated")

    assert summaries(answer)[0] == "Correct the value in its toleration of dedicated to that of ours."
    assert "for all of its purposes" in answer["fixes"][1]["cost"]
    assert "batch" not in str(answer)


def test_a_typo_in_the_pods_to_follow(kube, stuck):
    kube.create(*o.nodes("web", 2))
    kube.run(on("web-1", "redis"))
    kube.create(o.deployment("stuck", 1, affinity=o.inter_pod("podAffinity", "reids")))

    answer = stuck.answer("Deployment", "pod_affinity")

    assert summaries(answer)[0] == "Correct app=reids to app=redis in its pod affinity."
    assert stuck.is_placed_by(answer["fixes"][0])


def resources(kube):
    spec = kube.get("Deployment", "stuck")["spec"]["template"]["spec"]
    return [each["resources"] for each in (*spec["containers"], *spec.get("initContainers", ()))]


def test_a_missing_unit_is_corrected_in_the_request_and_the_limit_and_the_sidecar_is_left_alone(kube, stuck):
    app = o.container() | {"resources": {"requests": {"cpu": "500"}, "limits": {"cpu": "1000"}}}
    kube.create(o.node("only"), o.deployment("stuck", 1, containers=[app, o.container("proxy", cpu="100m")]))

    assert stuck.is_placed_by(stuck.answer("Deployment", "too_large")["fixes"][0])
    assert resources(kube) == [
        {"requests": {"cpu": "500m"}, "limits": {"cpu": "1"}},
        {"requests": {"cpu": "100m"}},
    ]


def test_a_request_is_lowered_in_the_largest_containers(kube, stuck):
    sidecar = o.container("proxy", cpu="500m") | {"restartPolicy": "Always"}
    inits = [sidecar, o.container("migrate", cpu="6")]
    kube.create(o.node("only"), o.deployment("stuck", 1, cpu="5", initContainers=inits))

    assert stuck.is_placed_by(stuck.answer("Deployment", "too_large")["fixes"][0])
    assert [each["requests"]["cpu"] for each in resources(kube)] == ["3500m", "500m", "3500m"]
