"""Where the two part on purpose, as docs/configuration.md says."""

import pytest
import yaml

from tests.cluster.kube.access.sides import Failed, Seen
from tests.cluster.kube.access.site import V1


@pytest.mark.parametrize("unused", [[{"name": "old", "user": {"token": 1}}], [{"name": "old"}] * 2])
def test_a_bad_entry_that_is_not_used_stops_only_kubectl(site, both, unused):
    config = site.config()
    site.write(".kube/config", config | {"users": config["users"] + unused})

    assert isinstance(both.kubectl(), Failed)
    assert both.explain() == Seen("ann")


def test_only_kubectl_takes_a_server_with_a_query(plane, site, both):
    site.kubeconfig(cluster={"server": f"https://127.0.0.1:{plane.port}/?a=b"})

    assert both.kubectl() == Seen("ann")
    assert both.explain().stderr.endswith("a server with a user, a query or a fragment is not supported\n")


def test_only_kubectl_takes_yaml_from_a_plugin(site, both):
    status = {"token": site.token("bob")}
    site.write("issued", yaml.dump({"apiVersion": V1, "kind": "ExecCredential", "status": status}))
    site.kubeconfig(site.plugin())

    assert both.kubectl() == Seen("bob")
    assert "did not print an ExecCredential" in both.explain().stderr


def test_only_kubectl_asks_for_a_password_when_the_user_is_not_defined(site, both):
    site.write(".kube/config", site.config() | {"users": []})

    assert "EOF" in both.kubectl().stderr  # Where it expected the answer.
    assert "no user with name lab" in both.explain().stderr


def test_only_kubectl_needs_an_interactive_mode(site, both):
    site.issue("bob")
    site.kubeconfig(site.plugin(interactiveMode=None))

    assert isinstance(both.kubectl(), Failed)
    assert both.explain() == Seen("bob")


def test_only_kubectl_has_dropped_the_gcp_provider(site, both):
    site.write("issued", {"credential": {"access_token": site.token("bob"), "token_expiry": ""}})
    config = {"cmd-path": site.plugin()["exec"]["command"], "cmd-args": "config config-helper"}
    site.kubeconfig({"auth-provider": {"name": "gcp", "config": config}})

    assert isinstance(both.kubectl(), Failed)
    assert both.explain() == Seen("bob")
