"""The merge and the defaults, against the real `kubectl apply` on random manifests."""

import json
from copy import deepcopy
from random import Random

from exporter.kube.manifests.apply import applied
from exporter.kube.manifests.defaults import without_defaults
from exporter.kube.manifests.files import manifests_in
from lab import objects as o
from tests.situations.predicting import as_yaml, rolling

WORKLOADS = 60
OF_THE_POD = {
    "nodeSelector": [{"a": "1"}, {"a": "2", "b": "1"}, {"b": "1"}],
    "tolerations": [o.tolerate("a"), o.tolerate("b", "a")],
    "affinity": [o.apart_from("x"), o.pinned_to("web-0")],
    "topologySpreadConstraints": [o.spread("x"), o.spread("x", o.HOSTNAME) + o.spread("z")],
    "hostNetwork": [True, False],
    "dnsPolicy": ["ClusterFirst", "Default"],
    "terminationGracePeriodSeconds": [30, 0],
    "automountServiceAccountToken": [True, False],
    "securityContext": [{}, {"runAsUser": 0}],
    "volumes": [
        [{"name": "a", "emptyDir": {}}],
        [
            {"name": "a", "configMap": {"name": "c"}},
            {"name": "b", "secret": {"secretName": "s", "defaultMode": 420}},
        ],
    ],
    "initContainers": [[o.container("first")], [o.container("first") | {"restartPolicy": "Always"}]],
}
OF_THE_CONTAINER = {
    "image": ["app", "app:1", "app:latest"],
    "imagePullPolicy": ["Always", "IfNotPresent"],
    "resources": [{"requests": {"cpu": 0.5}}, {"requests": {"cpu": "500m"}}, {"limits": {"memory": "1Gi"}}],
    "env": [[{"name": "A", "value": "1"}], [{"name": "B"}, {"name": "A", "value": "2"}]],
    "args": [["a"], ["a", "b"], []],
    "livenessProbe": [{"httpGet": {"port": 80}}, {"httpGet": {"port": 80, "path": "/"}, "periodSeconds": 10}],
}
BY_HAND = [
    {},
    {"nodeSelector": {"by-hand": "yes"}},
    {"containers": [o.container("debug")]},
    {"containers": [{"name": "app", "resources": {"requests": {"memory": "1Mi"}}}]},
]


def changed(workload, random, fields):
    """With so many fields set to another value, or left out."""
    workload = deepcopy(workload)
    spec = workload["spec"]["template"]["spec"]
    places = [(spec, OF_THE_POD), (spec["containers"][0], OF_THE_CONTAINER)]
    places += [
        (
            workload["spec"],
            {"strategy": [rolling(1, 0), {"type": "RollingUpdate"}, {"rollingUpdate": {"maxSurge": 2}}]},
        )
    ]
    for owner, name, values in random.sample(
        [(at, *pair) for at, own in places for pair in own.items()], fields
    ):
        owner[name] = random.choice(values)
        if random.random() < 0.3 and name != "image":
            del owner[name]
    return workload


def test_the_merge_and_whether_it_rolls_out_are_as_with_kubectl(user, kube):
    random = Random(20261231)
    first = [changed(o.deployment(f"app-{number}", 0), random, 12) for number in range(WORKLOADS)]
    second = [changed(each, random, random.randrange(3)) for each in first]
    assert user.apply(*first).returncode == 0
    for each in first:
        patch = {"spec": {"template": {"spec": random.choice(BY_HAND)}}}
        kube.request(
            "PATCH",
            kube.path("Deployment", each["metadata"]["name"]),
            patch,
            "application/strategic-merge-patch+json",
        )
    live = {each["metadata"]["name"]: each for each in kube.list("Deployment")}

    result = user.apply(*second, flags=["--dry-run=server", "-o", "json"])

    real, rollouts = json.loads(result.stdout)["items"], 0
    assert len(real) == WORKLOADS, result.stderr
    for manifest, stored in zip(manifests_in(as_yaml(*second), "app.yaml"), real, strict=True):
        before, ours, theirs = (
            live[manifest.name]["spec"],
            applied(manifest, live[manifest.name])["spec"],
            stored["spec"],
        )
        template = without_defaults(ours["template"])
        assert (template, ours["strategy"]) == (without_defaults(theirs["template"]), theirs["strategy"]), (
            manifest.name
        )
        rolls_out = theirs["template"] != before["template"]
        assert (template != without_defaults(before["template"])) == rolls_out, manifest.name
        rollouts += rolls_out
    assert 10 < rollouts < WORKLOADS - 10
