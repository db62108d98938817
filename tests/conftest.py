import itertools

import pytest

from lab.account import Account
from lab.control_plane import control_plane
from lab.custom_resources import CustomResources
from lab.exporter import Exporter
from lab.processes import assert_becomes

_namespaces = (f"test-{number}" for number in itertools.count())


@pytest.fixture(scope="session")
def plane():
    with control_plane() as running:
        yield running


@pytest.fixture
def kube(plane):
    """A namespace of its own, in a cluster that has no nodes and no pods."""
    plane.clear()
    return plane.client.within(next(_namespaces))


@pytest.fixture(scope="session")
def shared_exporter(plane):
    """One with default flags, which outlives the tests' objects as a real one does."""
    with Exporter(plane.folder, "--kubeconfig", plane.kubeconfig) as running:
        yield running.ready()


@pytest.fixture
def exporter(shared_exporter, kube):
    """Once it has dropped the last test's pods, which could otherwise pass for this one's."""
    assert_becomes(lambda: set(shared_exporter.by("namespace")) - {kube.namespace}, set())
    return shared_exporter


@pytest.fixture
def custom(kube):
    """Its CRDs go with the test. Start an exporter after they are defined, or it takes 30 s to notice."""
    with CustomResources(kube) as resources:
        yield resources


@pytest.fixture
def account(plane, kube):
    return Account(plane, kube)


@pytest.fixture
def start_exporter(plane, tmp_path):
    started = []

    def start(*flags, kubeconfig=plane.kubeconfig, **options):
        credentials = ["--kubeconfig", kubeconfig] if kubeconfig else []
        started.append(Exporter(tmp_path, *credentials, *flags, **options))
        return started[-1]

    yield start
    for running in started:
        running.stop()
