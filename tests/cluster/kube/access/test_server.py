"""Credentials that change, or are slow to come, while the server runs."""

import signal

import psutil
import pytest

from lab.processes import assert_becomes, wait_for
from tests.cluster.kube.access.sides import Seen
from tests.cluster.kube.access.site import credential

EXPIRED = "2001-01-01T00:00:00Z"


@pytest.fixture
def start(start_exporter):
    """Its watches end soon, so that it keeps making requests."""
    return lambda **options: start_exporter("--watch-timeout=1s", **options)


@pytest.fixture
def latest(audit):
    reads = audit.from_now("pending-pods-exporter")
    return lambda: next((Seen.of(event) for event in reversed(reads())), None)


def test_an_expired_certificate_is_renewed_in_the_first_context(site, both, start, latest, dev):
    site.issue("carol", "certificate", expirationTimestamp=EXPIRED)
    site.write("first", "current-context: lab")
    site.write("lab", site.config(site.plugin()))
    site.write("dev", site.config(cluster={"server": f"https://{dev.address}"}, name="dev"))
    (scratch := site.home / "scratch").mkdir()
    exporter = start(kubeconfig=None, KUBECONFIG="first:lab:dev", TMPDIR=str(scratch)).ready()
    assert_becomes(latest, Seen("carol", namespace=""))

    site.write("first", "current-context: dev")
    site.issue("dave", "certificate", expirationTimestamp="2999-01-01T00:00:00Z")

    assert_becomes(latest, Seen("dave", namespace=""))
    assert both.kubectl(KUBECONFIG="lab") == Seen("dave")
    assert exporter.value("pending_pods_exporter_watch_errors_total") == 0
    assert list(scratch.iterdir()) == []  # No private key is left on disk.


def test_a_plugin_is_run_again_after_a_401_and_a_failure_until_its_token_works(site, start, latest):
    site.write("issued", credential(token="revoked"))
    user = site.plugin('echo >> calls; [ "$(wc -l < calls)" != 2 ] || exit 3') | {"as": "dave"}
    exporter = start(kubeconfig=site.kubeconfig(user))
    exporter.wait_until(lambda: "failed with exit code 3" in exporter.log.read_text())

    site.issue("bob")

    dave = {"username": "dave", "groups": ["system:authenticated"]}
    assert_becomes(latest, Seen("bob", namespace="", acting_as=dave))


def test_a_token_file_is_followed_while_the_old_token_still_works(site, start, latest):
    token = site.write("token", site.token("ann"))
    start(kubeconfig=site.kubeconfig({"tokenFile": str(token)}))
    assert_becomes(latest, Seen("ann", namespace=""))

    site.write("token", site.token("bob"))

    assert_becomes(latest, Seen("bob", namespace=""))


def test_sigterm_ends_it_and_a_plugin_that_waits_for_a_login(site, start):
    exporter = start(kubeconfig=site.kubeconfig(site.plugin("echo Log in >&2; exec sleep 99")))
    exporter.wait_until(lambda: "Log in\n" in exporter.log.read_text())
    [plugin] = psutil.Process(exporter.popen.pid).children()

    exporter.popen.send_signal(signal.SIGTERM)

    assert exporter.popen.wait(timeout=30) == 0
    assert "Traceback" not in exporter.log.read_text()
    wait_for(lambda: has_ended(plugin))


def test_a_plugin_that_hangs_at_a_renewal_is_named_and_stopped(site, start):
    site.issue("bob", expirationTimestamp=EXPIRED)
    user = site.plugin("[ ! -e ran ] || exec sleep 99; touch ran")

    exporter = start(kubeconfig=site.kubeconfig(user))

    exporter.wait_until(lambda: "exec plugin did not finish in time" in exporter.log.read_text())
    exporter.popen.send_signal(signal.SIGTERM)
    assert exporter.popen.wait(timeout=30) == 0


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
