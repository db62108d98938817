"""kuberc's policy on credential plugins. The lab's kubectl is older than the policy, so only ours is run."""

import os

import pytest
import yaml

from tests.cluster.kube.access.sides import Seen

PREFERENCE = {"apiVersion": "kubectl.config.k8s.io/v1beta1", "kind": "Preference"}
DENY_ALL = PREFERENCE | {"credentialPluginPolicy": "DenyAll"}


def allowing(*entries, policy="Allowlist"):
    return PREFERENCE | {"credentialPluginPolicy": policy, "credentialPluginAllowlist": list(entries)}


@pytest.fixture
def attempt(site, both):
    """What came of a kubeconfig that runs `command`, and whether the plugin ran."""
    site.issue("bob")

    def run(*documents, command="log-in", **variables):
        text = "".join(d if isinstance(d, str) else yaml.dump(d, explicit_start=True) for d in documents)
        site.write(".kube/kuberc", text.replace("$HOME", str(site.home)))
        site.plugin(f"touch {site.home}/ran", at="elsewhere/log-in")
        site.kubeconfig(site.plugin(f"touch {site.home}/ran", at="bin/log-in", command=command))
        outcome = both.explain(PATH=f"{site.home}/bin:{os.environ['PATH']}", **variables)
        return outcome, (site.home / "ran").exists()

    return run


@pytest.mark.parametrize(
    ("documents", "options"),
    [
        ([], {}),
        ([PREFERENCE | {"aliases": [{"name": "p", "command": "get"}]}], {}),
        ([PREFERENCE | {"credentialPluginPolicy": "AllowAll"}, DENY_ALL], {}),
        ([allowing({"command": "other"}, {"command": "log-in"})], {}),
        ([allowing({"name": "$HOME/bin/log-in"})], {}),
        ([allowing({"command": "log-in"})], {"command": "../bin/log-in"}),
        ([DENY_ALL], {"KUBERC": "off"}),
        ([DENY_ALL], {"KUBECTL_KUBERC": "false"}),
        ([DENY_ALL], {"KUBERC": "/dev/null"}),
    ],
)
def test_a_plugin_that_is_allowed_runs(attempt, documents, options):
    assert attempt(*documents, **options) == (Seen("bob"), True)


@pytest.mark.parametrize(
    ("documents", "options", "words"),
    [
        ([DENY_ALL], {}, "allows no credential plugin"),
        ([{"kind": "Other"}, DENY_ALL], {}, "allows no credential plugin"),
        ([allowing({"command": "other"})], {}, "does not have log-in in its credentialPluginAllowlist"),
        ([allowing({"command": "log-in"})], {"command": "../elsewhere/log-in"}, "does not have"),
        ([allowing({"command": "$HOME/bin/*"})], {}, "does not have"),
        ([allowing()], {}, "Allowlist needs a credentialPluginAllowlist"),
        ([allowing({"command": "log-in"}, policy="AllowAll")], {}, "needs credentialPluginPolicy: Allowlist"),
        ([allowing({"command": "log-in"}, {})], {}, "an entry needs one command"),
        ([allowing({"command": "log-in", "name": "other"})], {}, "an entry needs one command"),
        ([allowing({"command": "$HOME/bin/../bin/log-in"})], {}, "write "),
        ([PREFERENCE | {"credentialPluginPolicy": "denyall"}], {}, "credentialPluginPolicy: "),
        ([{"credentialPluginPolicy": "DenyAll"}], {}, "needs kind: Preference"),
        (["a: [b"], {}, "is not valid YAML"),
        ([], {"KUBERC": "missing"}, "cannot read kuberc missing"),
    ],
)
def test_one_that_is_not_is_never_started(attempt, documents, options, words):
    outcome, ran = attempt(*documents, **options)

    assert (words in outcome.stderr, len(outcome.stderr.splitlines()), ran) == (True, 1, False)


def test_a_kubeconfigs_own_path_cannot_supply_an_allowed_name(site, both):
    site.issue("bob")
    site.write(".kube/kuberc", allowing({"command": "log-in"}))
    path = [{"name": "PATH", "value": f"{site.home}/elsewhere:{os.environ['PATH']}"}]
    site.kubeconfig(site.plugin(at="elsewhere/log-in", command="log-in", env=path))

    assert "cannot run log-in" in both.fail()


def test_it_holds_for_the_gcp_providers_command_and_not_for_a_token(site, both):
    site.write(".kube/kuberc", DENY_ALL)
    config = {"cmd-path": site.plugin()["exec"]["command"], "cmd-args": "config config-helper"}

    site.kubeconfig({"auth-provider": {"name": "gcp", "config": config}})
    assert "allows no credential plugin" in both.explain().stderr
    site.kubeconfig()
    assert both.explain() == Seen("ann")
