"""Which file, context, cluster, user and namespace count."""

import json

import pytest
import yaml

from tests.cluster.kube.access.sides import Seen
from tests.cluster.kube.access.site import named

PROD, DEV = Seen("ann", "shop"), Seen("bob", "sandbox", route="dev")


@pytest.fixture(autouse=True)
def files(site, dev):
    bob, there = {"token": site.token("bob")}, {"server": f"https://{dev.address}"}
    site.write("prod", site.config(name="prod", namespace="shop"))
    site.write("dev", site.config(bob, there, name="dev", namespace="sandbox"))
    site.write(".kube/config", site.config(namespace="home"))
    site.write("empty", "")
    site.write("nulls", "clusters: null\ncontexts: null\ncurrent-context: ''\nusers: null\n")
    site.write("use-dev", "current-context: dev")
    site.write("broken", "users: [")
    site.write("other-prod", site.config(bob, there, name="prod", namespace="sandbox"))
    site.write("mixed", named("context", prod={"cluster": "dev", "user": "prod"}))
    site.write("lost", named("context", prod={"cluster": "gone"}))


@pytest.mark.parametrize(
    ("listed", "flags", "expected"),
    [
        ("", [], Seen("ann", "home")),
        ("prod:dev", [], PROD),
        ("dev:prod", [], DEV),
        ("prod:empty", [], PROD),
        ("empty:nulls:dev:prod", [], DEV),
        ("missing::dev:", [], DEV),
        ("prod:dev:prod", [], PROD),
        ("use-dev:prod:dev", [], DEV),
        ("prod:other-prod", [], PROD),
        ("other-prod:prod", [], DEV),
        ("mixed:prod:dev", [], Seen("ann", "default", route="dev")),
        ("prod:dev", ["--context=dev"], DEV),
        ("prod:dev", ["--namespace=other"], Seen("ann", "other")),
        ("prod:broken", ["--kubeconfig=dev"], DEV),
    ],
)
def test_the_first_file_that_sets_something_wins(both, listed, flags, expected):
    assert both.reach(*flags, KUBECONFIG=listed) == expected


@pytest.mark.parametrize(
    ("listed", "flags", "message"),
    [
        ("missing", [], "no kubeconfig at missing"),
        ("prod", ["--kubeconfig=missing"], "no kubeconfig at missing"),
        ("empty", [], "no current-context"),
        ("prod:broken", [], "broken is not valid YAML at line 1"),
        ("use-dev:prod", [], "no context with name dev"),
        ("prod", ["--kubeconfig=dev", "--context=prod"], "no context with name prod"),
        ("lost:prod", [], "no cluster with name gone"),
    ],
)
def test_neither_falls_back_on_another_cluster(both, listed, flags, message):
    assert message in both.fail(*flags, KUBECONFIG=listed)


def test_a_name_twice_in_one_file(site, both):
    config = site.config()
    site.write("twice", config | {"users": config["users"] * 2})

    assert "two users with name lab" in both.fail(KUBECONFIG="twice")


def test_each_path_is_relative_to_the_file_that_has_it(plane, site, both):
    certificate, key = site.certificate("carol")
    site.write("a/ca.crt", plane.ca_file.read_text())
    site.write("b/tls/crt", certificate)
    site.write("key", key)
    site.write("a/config", site.config(cluster={"certificate-authority": "ca.crt"}) | {"users": []})
    site.write("b/config", named("user", lab={"client-certificate": "tls/crt", "client-key": "../key"}))

    assert both.reach(KUBECONFIG="a/config:b/config") == Seen("carol")


def test_the_flag_takes_a_name_with_a_colon(site, both):
    (site.home / "dev").rename(site.home / "prod:eu")

    assert both.reach("--kubeconfig=prod:eu") == DEV


def test_unlike_kubectl_the_flag_takes_a_list_too(both):
    assert both.explain("--kubeconfig=dev:prod") == DEV


@pytest.mark.parametrize(
    "spell",
    [
        pytest.param(lambda config: json.dumps(config, indent="\t"), id="JSON with tabs"),
        pytest.param(lambda config: yaml.dump(config) + "---\n", id="a second document"),
        pytest.param(lambda config: yaml.dump(config).replace("'", ""), id="a bare date"),
        pytest.param(lambda config: config | {"colour": "red"}, id="a field that kubectl ignores"),
    ],
)
def test_spellings(site, both, spell):
    site.write("config", spell(site.config(namespace="2026-01-31")))

    assert both.reach(KUBECONFIG="config") == Seen("ann", "2026-01-31")


def test_a_number_is_not_taken_for_text(site, both):
    site.write("config", yaml.dump(site.config(namespace="0123")).replace("'", ""))

    assert "context.namespace: " in both.fail(KUBECONFIG="config")


def test_another_kind_of_file(site, both):
    site.write("pod", "{apiVersion: v1, kind: Pod}")

    assert "kind: " in both.fail(KUBECONFIG="prod:pod")
