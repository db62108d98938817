"""`check` on an API server with webhooks and policies, whose audit log shows that nothing is stored."""

import pytest

from lab import objects as o
from lab.admission import DEAD, DENIED, FORBIDDEN_BY_POLICY, INJECTED, label_namespace, strict_plane
from lab.audit import Audit
from lab.processes import wait_for
from tests.situations.predicting import budget, revised

pytestmark = pytest.mark.usefixtures("two_nodes", "default_account")


@pytest.fixture(scope="module")
def audit(tmp_path_factory):
    return Audit(tmp_path_factory.mktemp("audit"))


@pytest.fixture(scope="module")
def plane(audit):
    with strict_plane(audit.api_flags) as running:
        yield running


@pytest.fixture
def default_account(kube):
    wait_for(lambda: kube.exists("ServiceAccount", "default"))


def test_every_write_is_a_dry_run_of_a_pod_and_nothing_is_stored(user, kube, audit):
    user.bring_up(o.quota({"pods": "9"}))
    user.bring_up(web := o.deployment("web", 2), budget("web", minAvailable=1))
    wait_for(lambda: kube.get("ResourceQuota", "budget")["status"]["used"]["pods"] == "2")
    account = {"kind": "ServiceAccount", "metadata": {"name": "db"}}
    new = [
        account,
        o.claim("disk"),
        o.job("once"),
        o.cron_job("nightly"),
        o.daemon_set("agent"),
        o.pod("bare"),
    ]
    kinds = {"Deployment", "ReplicaSet", "StatefulSet", "ResourceQuota", *(each["kind"] for each in new)}

    def stored():
        return {
            (kind, each["metadata"]["uid"], each["metadata"].get("generation"))
            for kind in kinds
            for each in kube.list(kind)
        }

    before, requests = stored(), audit.requests_from_now("pending-pods-exporter")
    result = user.check(revised(web), o.stateful_set("db", 1, serviceAccountName="db"), *new)
    drained = user.what_if("--drain", "web-0,web-1")

    assert (len(result.verdicts), drained.verdicts) == (6, {"web": "stuck"})
    wait_for(lambda: sum(each["verb"] == "list" for each in requests()) == 2, what="both commands in the log")
    writes = [each for each in requests() if each["verb"] != "list"]
    assert {each["requestURI"] for each in writes} == {f"/api/v1/namespaces/{kube.namespace}/pods?dryRun=All"}
    # The StatefulSet's pod is sent again without its account, which is yet to exist.
    assert sorted(each["responseStatus"]["code"] for each in writes) == [*[201] * 6, 403]
    assert stored() == before
    assert kube.get("ResourceQuota", "budget")["status"]["used"]["pods"] == "2"


@pytest.mark.parametrize(
    ("labels", "cause"),
    [(DENIED, "webhook_denied"), (DEAD, "webhook_unreachable"), (FORBIDDEN_BY_POLICY, "policy")],
)
def test_what_admission_refuses_is_stuck_and_is_unknown_if_it_is_not_asked(user, kube, labels, cause):
    label_namespace(labels)(kube)
    web = o.deployment("web", 1)

    asked, modelled = user.check(web), user.check(web, flags=["--no-server-dry-run"])

    assert (asked.verdicts, asked.causes("web")) == ({"web": "stuck"}, [cause])
    assert not any(fix["checked"] for fix in asked.of("web")["fixes"])
    assert modelled.verdicts == {"web": "unknown"}
    assert "Webhooks and admission policies were not asked" in modelled.notes


def test_an_injected_sidecar_counts_and_is_carried_over_for_who_may_not_ask(user, kube, account):
    kube.patch("Namespace", kube.namespace, {"metadata": {"labels": INJECTED}})
    wait_for(lambda: len(kube.create(o.pod("probe"), dry_run=True)["spec"]["containers"]) == 2)
    small, large = o.deployment("web", 1, cpu="1"), o.deployment("web", 1, cpu="3500m")
    reader = account.may_read().kubeconfig()

    assert [user.check(each).verdicts["web"] for each in (small, large)] == ["fits", "stuck"]
    assert user.check(small, kubeconfig=reader).verdicts == {"web": "unknown"}
    user.bring_up(small)
    result = user.check(large, kubeconfig=reader)

    assert result.verdicts == {"web": "stuck"}
    assert f"you may not create pods in {kube.namespace}" in result.notes
    user.apply(large)
    assert "Insufficient cpu" in user.refused("web")


def test_a_webhook_among_the_manifests_has_seen_no_pod(user):
    hook = {"name": "new.example.com", "sideEffects": "None", "admissionReviewVersions": ["v1"]}
    hook |= {"clientConfig": {"service": {"namespace": "default", "name": "new"}}}
    hook |= {
        "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}]
    }
    configuration = {
        "kind": "ValidatingWebhookConfiguration",
        "metadata": {"name": "new"},
        "webhooks": [hook],
    }

    result = user.check(configuration, o.deployment("web", 1))

    assert result.verdicts == {"web": "unknown"}
    assert "The webhook new.example.com may refuse its new pods." in result.notes


def install_policy(kube, resource, operations, expression):
    """For the test's namespace alone."""
    rule = {"apiGroups": ["*"], "apiVersions": ["*"], "operations": operations, "resources": [resource]}
    own = {"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": kube.namespace}}}
    policy = {"matchConstraints": {"resourceRules": [rule]}, "validations": [{"expression": expression}]}
    binding = {"policyName": "own", "validationActions": ["Deny"], "matchResources": own}
    kube.create(
        {"kind": "ValidatingAdmissionPolicy", "metadata": {"name": "own"}, "spec": policy},
        {"kind": "ValidatingAdmissionPolicyBinding", "metadata": {"name": "own"}, "spec": binding},
    )


def test_a_policy_about_the_controller_is_asked_about_that(user, kube, account, audit):
    user.bring_up(live := o.deployment("live", 2))
    install_policy(kube, "deployments", ["CREATE", "UPDATE"], "object.spec.replicas >= 2")
    wait_for(lambda: user.apply(o.deployment("probe", 1), flags=["--dry-run=server"]).returncode)
    changes = o.deployment("live", 1), o.deployment("single", 1), o.deployment("pair", 2)
    requests = audit.requests_from_now("pending-pods-exporter")

    result = user.check(*changes)

    assert result.verdicts == {"live": "stuck", "single": "stuck", "pair": "fits"}
    assert result.causes("live") == ["policy"]
    assert all(each["requestURI"].endswith("?dryRun=All") for each in requests() if each["verb"] != "list")
    assert [(each["metadata"]["name"], each["spec"]["replicas"]) for each in kube.list("Deployment")] == [
        ("live", 2)
    ]
    reader = account.may_read().kubeconfig()
    assert user.check(live, changes[2], kubeconfig=reader).verdicts == {"live": "fits", "pair": "unknown"}


def test_a_policy_about_evictions_makes_a_drain_unknown(user, kube):
    user.bring_up(o.deployment("web", 1))
    [pod] = kube.list("Pod")
    install_policy(kube, "pods/eviction", ["CREATE"], "false")

    verdicts = [user.what_if(flag, pod["spec"]["nodeName"]).verdicts["web"] for flag in ("--drain", "--lose")]

    assert verdicts == ["unknown", "fits"]
