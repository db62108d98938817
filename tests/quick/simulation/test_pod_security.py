"""Pod Security admission, as the Pod Security Standards define it. An edit's new pods must pass it."""

import pytest

from lab import objects as o
from tests.quick.fixes import cluster as c

HARDENED = {
    "runAsNonRoot": True,
    "allowPrivilegeEscalation": False,
    "capabilities": {"drop": ["ALL"]},
    "seccompProfile": {"type": "RuntimeDefault"},
}


def forbidden(level, **spec):
    """What the fix for a misspelt pool says that the level forbids."""
    namespace = c.namespace(**{"pod-security.kubernetes.io/enforce": level})
    first = c.explain(o.nodes("web", 1), namespace, c.deployment([None], pool="wbe", **spec))["fixes"][0]
    return " ".join(step["text"] for step in first["steps"]).partition("it forbids ")[2].partition(".")[0]


def second_container(context=None, base=None, **fields):
    """Beside one that is in order."""
    first = c.container("first", securityContext=base or {})
    return {"containers": [first, c.container(securityContext=(base or {}) | (context or {}), **fields)]}


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ({}, ""),
        ({"hostPID": True}, "host namespaces"),
        (
            {"volumes": [{"name": "a", "emptyDir": {}}, {"name": "b", "hostPath": {"path": "/"}}]},
            "hostPath volumes",
        ),
        (second_container(ports=[{"containerPort": 80}]), ""),
        (second_container(ports=[{"containerPort": 80, "hostPort": 80}]), "host ports"),
        (second_container({"privileged": True}), "privileged containers"),
        (second_container({"capabilities": {"add": ["CHOWN"]}}), ""),
        (second_container({"capabilities": {"add": ["NET_ADMIN"]}}), "added capabilities"),
        (second_container({"seccompProfile": {"type": "Unconfined"}}), "unconfined profiles"),
        (second_container({"seLinuxOptions": {"type": "container_t"}}), ""),
        (second_container({"seLinuxOptions": {"type": "spc_t"}}), "SELinux options"),
        (second_container({"seLinuxOptions": {"user": "root"}}), "SELinux options"),
        (second_container({"procMount": "Unmasked"}), "an unmasked /proc"),
        ({"securityContext": {"sysctls": [{"name": "net.ipv4.tcp_syncookies"}]}}, ""),
        ({"securityContext": {"sysctls": [{"name": "kernel.msgmax"}]}}, "unsafe sysctls"),
        (
            second_container(livenessProbe={"httpGet": {"host": "db.invalid", "port": 80}}),
            "probes of other hosts",
        ),
    ],
)
def test_baseline(spec, words):
    assert forbidden("baseline", **spec) == words


@pytest.mark.parametrize(
    ("context", "pod", "words"),
    [
        ({}, {}, ""),
        ({}, {"volumes": [{"name": "a", "emptyDir": {}}]}, ""),
        (
            {},
            {"volumes": [{"name": "a", "emptyDir": {}}, {"name": "b", "nfs": {"path": "/"}}]},
            "its kinds of volume",
        ),
        ({"runAsNonRoot": False}, {}, "running as root"),
        ({}, {"securityContext": {"runAsNonRoot": False}}, "running as root"),
        ({"runAsUser": 0}, {}, "running as root"),
        ({"allowPrivilegeEscalation": True}, {}, "privilege escalation"),
        ({"capabilities": {"drop": ["CHOWN"]}}, {}, "keeping capabilities"),
        ({"capabilities": {"drop": ["ALL"], "add": ["NET_BIND_SERVICE"]}}, {}, ""),
        ({"capabilities": {"drop": ["ALL"], "add": ["CHOWN"]}}, {}, "keeping capabilities"),
        ({"seccompProfile": {}}, {}, "running without a seccomp profile"),
        ({"privileged": True}, {}, "privileged containers"),
    ],
)
def test_restricted(context, pod, words):
    assert forbidden("restricted", **second_container(context, HARDENED), **pod) == words


def test_a_windows_pod_needs_none_of_the_settings_that_only_linux_has():
    assert forbidden("restricted", os={"name": "windows"}, securityContext={"runAsNonRoot": True}) == ""


def test_privileged_forbids_nothing():
    assert forbidden("privileged", hostPID=True) == ""


@pytest.mark.parametrize(
    ("labels", "state"),
    [
        ({"pod-security.kubernetes.io/enforce": "baseline", "team": "a"}, "recovering"),
        ({"pod-security.kubernetes.io/enforce": "restricted"}, "stuck"),
        ({"team": "a"}, "stuck"),
    ],
)
def test_a_refusal_is_over_only_if_the_namespaces_label_has_changed(labels, state):
    message = 'pods "stuck-x" is forbidden: violates PodSecurity "restricted:latest": runAsNonRoot != true'

    answer = c.explain(o.nodes("web", 1), c.namespace(**labels), c.refused(c.deployment([None]), message))

    assert answer["state"] == state
