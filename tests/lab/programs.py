"""Installs the lab's programs into a cache folder on first use."""

import asyncio
import fcntl
import os
import sys
from contextlib import contextmanager
from pathlib import Path

import rattler

CACHE = Path(
    os.environ.get("LAB_CACHE")
    or Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "pending-pods-exporter"
)
KUBERNETES = {
    "1.21": "1.21.2",
    "1.25": "1.25.3",
    "1.29": "1.29.4",
    "1.32": "1.32.3",
    "1.34": "1.34.3",
}
NEWEST = "1.34"


@contextmanager
def installing(folder):
    """Yields whether the folder still has to be filled. An interrupted install is done again."""
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / ".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        done = folder / ".installed"
        if not done.exists():
            print(f"lab: installing {folder.name} into {CACHE}", file=sys.stderr, flush=True)
        yield not done.exists()
        done.touch()


def from_conda_forge(package, version):
    """The folder that holds the package's programs."""
    prefix = CACHE / f"{package}-{version}"

    async def install():
        records = await rattler.solve(
            ["conda-forge"],
            [f"{package}=={version}"],
            gateway=rattler.Gateway(cache_dir=CACHE / "repodata"),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(records, prefix, cache_dir=CACHE / "packages", show_progress=True)

    with installing(prefix) as needed:
        if needed:
            asyncio.run(install())
    return prefix / "bin"


def kubernetes(minor=NEWEST):
    return from_conda_forge("kubernetes-server", KUBERNETES[minor])


def etcd():
    return from_conda_forge("etcd", "3.4.16")


def kubectl():
    return from_conda_forge("kubernetes-client", KUBERNETES[NEWEST]) / "kubectl"
