"""Each verdict of `check` is followed by the real `kubectl apply`, which must bear it out."""

import pytest

from lab import objects as o
from lab.processes import wait_for
from tests.situations.predicting import revised, rolling, run, with_spec

pytestmark = pytest.mark.usefixtures("two_nodes")

FULL = o.deployment("web", 2, cpu="3")
"""It leaves no room for a third pod."""


def named(kind, name, **fields):
    return {"kind": kind, "metadata": {"name": name}, **fields}


def labelled_claims(version):
    return o.stateful_set(
        "app", 0, claims=[o.claim("data") | {"metadata": {"name": "data", "labels": {"version": version}}}]
    )


def test_a_rollout_without_room_for_its_surge_is_stuck_and_the_edit_cures_it(user):
    user.bring_up(FULL)

    result = user.check(revised(FULL))

    assert (result.status, result.verdicts, result.causes("web")) == (3, {"web": "stuck"}, ["insufficient"])
    assert result.edits("web") == {"spec.strategy": rolling("25%", 1)}
    user.apply(revised(FULL))
    assert "Insufficient cpu" in user.refused("web")
    cured = with_spec(revised(FULL), strategy=rolling("25%", 1))
    assert user.check(cured).verdicts == {"web": "fits"}
    user.bring_up(cured)


@pytest.mark.parametrize("flags", [(), ("--server-side",)])
def test_an_unchanged_manifest_starts_no_rollout_however_the_server_has_spelt_it(user, flags):
    web = o.deployment(
        "web", 2, hostNetwork=False, serviceAccountName="default", volumes=[{"name": "scratch"}]
    )
    web["spec"]["template"]["spec"]["volumes"] += [
        {"name": "token", "projected": {"sources": [{"serviceAccountToken": {"path": "token"}}]}},
        {
            "name": "facts",
            "downwardAPI": {
                "items": [
                    {"path": "cpu", "resourceFieldRef": {"resource": "limits.cpu", "containerName": "app"}}
                ]
            },
        },
        {"name": "cache", "emptyDir": {"sizeLimit": "1024Mi"}},
    ]
    web["spec"]["template"]["spec"]["containers"][0] |= {
        "resources": {"requests": {"cpu": 3.0, "memory": "0.5Gi"}},
        "env": [
            {"name": "EMPTY", "value": ""},
            {"name": "NODE", "valueFrom": {"fieldRef": {"fieldPath": "spec.nodeName"}}},
        ],
        "ports": [{"containerPort": 53}, {"containerPort": 53, "protocol": "UDP"}],
        "readinessProbe": {"httpGet": {"port": 80}, "initialDelaySeconds": 0},
        "livenessProbe": {"grpc": {"port": 81}},
    }
    user.bring_up(web, flags=flags)

    assert user.check(web).verdicts == {"web": "fits"}


def test_applying_the_old_manifest_ends_a_stuck_rollout(user):
    user.bring_up(FULL)
    user.apply(revised(FULL))
    user.refused("web")

    assert user.check(FULL).verdicts == {"web": "fits"}
    user.bring_up(FULL)


def test_a_field_that_was_set_by_hand_stays_and_one_that_was_applied_goes(user, kube):
    user.bring_up(o.deployment("web", 1, pool="web"))
    kube.patch("Deployment", "web", {"spec": {"template": {"spec": {"affinity": o.pinned_to("web-0")}}}})
    kube.create(o.node("other", cpu="16"))
    user.bring_up(o.deployment("web", 1, pool="web"))

    result = user.check(larger := o.deployment("web", 1, cpu="8"))

    assert result.causes("web") == ["too_large"]
    user.apply(larger)
    assert "Insufficient cpu" in user.refused("web")


def test_what_helm_set_goes_when_the_manifest_leaves_it_out(user, kube):
    kube.create(o.node("other", cpu="16"))
    path = kube.path("Deployment") + "?fieldManager=helm"
    kube.request("POST", path, o.deployment("web", 1, pool="web") | {"apiVersion": "apps/v1"})
    wait_for(lambda: kube.get("Deployment", "web")["status"].get("readyReplicas"))

    assert user.check(o.deployment("web", 1, cpu="8")).verdicts == {"web": "fits"}


def test_omitted_replicas_keep_the_live_number_and_an_autoscalers_minimum_counts(user):
    web = o.deployment("web", 1, cpu="1")
    del web["spec"]["replicas"]
    user.bring_up(web)
    user.kubectl("scale", "deployment/web", "--replicas=5")
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}
    scaler = named(
        "HorizontalPodAutoscaler", "web", spec={"scaleTargetRef": target, "minReplicas": 9, "maxReplicas": 20}
    )

    kept, scaled, alone = (
        user.check(web).of("web"),
        user.check(web, scaler).of("web"),
        user.check(scaler).of("web"),
    )

    assert (kept["verdict"], kept["pods"]) == ("fits", 5)
    assert [(each["verdict"], each["pods"], each["unplaced"]) for each in (scaled, alone)] == [
        ("stuck", 9, 1)
    ] * 2


def test_what_its_pods_need_may_come_in_the_same_input(user, kube):
    volume = with_spec(o.volume("disk"), storageClassName="local")
    needs = [
        named("ServiceAccount", "db"),
        named("PriorityClass", "high", value=1000),
        named("RuntimeClass", "sandbox", handler="sandbox"),
        o.storage_class("local", "WaitForFirstConsumer", "kubernetes.io/no-provisioner"),
        volume,
    ]
    fields = {"serviceAccountName": "db", "priorityClassName": "high", "runtimeClassName": "sandbox"}
    db = o.stateful_set("db", 1, claims=[o.claim("data", "local")], **fields)

    assert user.check(db).verdicts == {"db": "stuck"}
    assert user.check(with_spec(db, replicas=2), *needs).causes("db") == ["no_volume_available"]
    result = user.check(db, *needs)

    assert (result.verdicts, result.notes) == ({"db": "fits"}, "")
    user.bring_up(*needs, db)


def test_a_quota_in_the_input_counts_the_live_pods_and_is_edited_there(user, kube):
    user.bring_up(o.deployment("old", 2, cpu="1"))
    quota, web = o.quota({"requests.cpu": "3"}), o.deployment("web", 2, cpu="1")

    result = user.check(quota, web)

    assert (result.causes("web"), result.of("web")["unplaced"]) == (["exceeded"], 1)
    assert result.edits("web") == {"spec.hard[requests.cpu]": "4"}
    user.bring_up(quota)
    assert user.check(o.quota({"requests.cpu": "4"}), web).verdicts == {"web": "fits"}
    user.bring_up(o.quota({"requests.cpu": "4"}), web)


def test_a_limit_range_in_the_input_gives_its_defaults(user):
    limits = named("LimitRange", "bounds", spec={"limits": [{"type": "Container", "max": {"cpu": "5"}}]})

    assert user.check(limits, o.deployment("web", 1)).causes("web") == ["too_large"]
    user.apply(limits, o.deployment("web", 1))
    assert "Insufficient cpu" in user.refused("web")


def test_the_pods_that_it_would_preempt_are_named(user, kube):
    user.bring_up(o.deployment("batch", 1, cpu="3", affinity=o.pinned_to("web-0")))
    [victim] = (f"{kube.namespace}/{pod['metadata']['name']}" for pod in kube.list("Pod"))
    high = named("PriorityClass", "high", value=1000)
    web = o.deployment("web", 1, cpu="3", priorityClassName="high", affinity=o.pinned_to("web-0"))

    result = user.check(high, web)

    assert (result.status, result.verdicts, result.of("web")["preempts"]) == (0, {"web": "fits"}, [victim])
    assert f"It would preempt {victim}" in result.notes
    assert "batch may find no other node" in result.notes
    user.bring_up(high, web)
    user.refused("batch")


@pytest.mark.parametrize(
    ("live", "change", "field"),
    [
        (o.job("app"), o.job("app", cpu="1"), "spec.template"),
        (with_spec(o.job("app"), suspend=True), o.job("app", cpu="1"), "spec.template"),
        (o.pod("app"), o.pod("app", hostname="other"), "spec"),
        (labelled_claims("1.0"), labelled_claims("1.1"), "spec.volumeClaimTemplates"),
        (o.stateful_set("app", 1), o.stateful_set("app", 1, policy="Parallel"), "spec.podManagementPolicy"),
        (
            o.stateful_set("app", 1),
            o.stateful_set("app", 1, claims=[o.claim("data")]),
            "spec.volumeClaimTemplates",
        ),
        (
            o.deployment("app", 1),
            with_spec(o.deployment("app", 1), selector={"matchExpressions": [o.expression("app", "Exists")]}),
            "spec.selector",
        ),
    ],
)
def test_a_change_that_the_api_server_would_refuse_is_stuck(user, live, change, field):
    user.bring_up(live)

    assert user.check(live).verdicts == {"app": "fits"}
    assert f"{field} of a live" in user.check(change).blockers("app")
    assert user.apply(change).returncode


def test_a_priority_that_cannot_be_changed_stays_as_it_is(user):
    user.bring_up(named("PriorityClass", "high", value=0), FULL)
    raised = (
        named("PriorityClass", "high", value=1000),
        o.deployment("api", 1, cpu="3", priorityClassName="high"),
    )

    result = user.check(*raised)

    assert (result.verdicts, "since value cannot be changed" in result.notes) == ({"api": "stuck"}, True)
    user.apply(*raised)
    user.refused("api")


def test_a_stateful_set_whose_name_does_not_fit_in_a_label_gets_no_pod(user, kube):
    longest, longer = o.stateful_set("a" * 52, 1), o.stateful_set("b" * 56, 1)

    assert list(user.check(longest, longer).verdicts.values()) == ["fits", "stuck"]
    user.bring_up(longest)
    user.apply(longer)
    wait_for(lambda: kube.list("Event", fieldSelector="reason=FailedCreate"))


def test_a_workload_at_zero_that_drops_its_replicas_gets_one(user):
    user.bring_up(web := o.deployment("web", 0, cpu="100"))
    del web["spec"]["replicas"]

    assert user.check(web).verdicts == {"web": "stuck"}
    user.apply(web)
    user.refused("web")


def test_a_member_that_waits_must_be_deleted_after_its_template_is_corrected(user):
    user.apply(o.stateful_set("db", 1, cpu="5"))
    user.refused("db")

    result = user.check(corrected := o.stateful_set("db", 1, cpu="1"))

    assert result.verdicts == {"db": "stuck"}
    assert "db-0 waits with an older template: delete it after the apply." in result.notes
    user.apply(corrected)
    user.kubectl("delete", "pod", "db-0")
    user.bring_up(corrected)


def test_nothing_fits_for_an_account_that_may_not_list_nodes(user, account):
    kubeconfig = account.may_read(without=["nodes"]).kubeconfig()

    result = user.check(o.daemon_set("agent"), o.deployment("web", 1), kubeconfig=kubeconfig)

    assert result.verdicts == {"agent": "unknown", "web": "unknown"}


def test_a_namespace_must_exist_or_be_among_the_manifests(user):
    web = o.deployment("web", 1) | {"metadata": {"name": "web", "namespace": "brand-new"}}
    strict = {"name": "brand-new", "labels": {"pod-security.kubernetes.io/enforce": "restricted"}}

    assert user.check(web).blockers("web") == "The namespace brand-new does not exist."
    assert user.check({"kind": "Namespace", "metadata": strict}, web).causes("web") == ["pod_security"]
    result = user.check(named("Namespace", "brand-new"), web)
    assert result.verdicts == {"web": "fits"}
    assert "Webhooks and admission policies were not asked, because the namespace" in result.notes


def test_what_only_the_api_server_finds_invalid_gets_its_line_too(user, tmp_path):
    web = o.deployment("web", 1)
    web["spec"]["template"]["spec"]["containers"][0]["volumeMounts"] = [
        {"name": "nowhere", "mountPath": "/data"}
    ]

    result = user.check(web)

    line = (tmp_path / "app.yaml").read_text().split("nowhere")[0].count("\n") + 1
    field = "spec.template.spec.containers[0].volumeMounts[0].name"
    assert (result.status, result.output) == (1, "")
    assert f"app.yaml:{line}: Deployment web: {field}: Not found" in result.errors


def test_a_dump_gives_the_same_verdicts_and_says_what_it_hides(user, plane, tmp_path):
    user.bring_up(FULL)
    (dump := tmp_path / "dump.json").write_text(run("dump", "--kubeconfig", plane.kubeconfig).output)
    small, large = o.deployment("small", 1, cpu="1"), o.deployment("large", 1, cpu="2")

    assert user.check(small, large, flags=["--dump", dump]).verdicts == {"small": "fits", "large": "stuck"}
    unchanged = user.check(FULL, flags=["--dump", dump])
    assert unchanged.verdicts == {"web": "unknown"}
    assert "does not show whether the template changes" in unchanged.notes
    assert (
        user.what_if("--drain", "web-0", "--dump", dump).answer["workloads"]
        == user.what_if("--drain", "web-0").answer["workloads"]
    )
