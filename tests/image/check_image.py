"""`make image-test`: builds the Dockerfile with buildah on a locally made base, and runs the result.

It needs root on Debian, so its name keeps it out of `make test`.
"""

import json
import os
import shutil
import subprocess
from pathlib import Path

import psutil
import pytest

from lab import ROOT, programs, scenario
from lab.processes import assert_becomes

CERTIFICATES = Path("/etc/ssl/certs/ca-certificates.crt")
SECRETS = "var/run/secrets/kubernetes.io/serviceaccount"
# buildah has no read-only root without an OCI runtime, so this mounts one in a namespace of its own.
READ_ONLY = 'mount --bind "$0" "$0"; mount -o remount,bind,ro "$0"; mount -t proc proc "$0/proc"; exec "$@"'


def output(*command):
    return subprocess.check_output([str(word) for word in command], text=True).strip()


@pytest.fixture(scope="module")
def base_folder():
    assert os.geteuid() == 0, "building an image without a container engine needs root"
    if not (shutil.which("buildah") and shutil.which("debootstrap")):
        output("apt-get", "update")
        output("apt-get", "install", "-y", "--no-install-recommends", "buildah", "debootstrap")
    folder = programs.CACHE / "base-image"
    with programs.installing(folder) as needed:
        if needed:
            shutil.rmtree(folder, ignore_errors=True)
            output("debootstrap", "--variant=minbase", "--include=python3,python3-venv", "bookworm", folder)
            shutil.rmtree(folder / "var/cache/apt/archives")
            # So that pip trusts what this machine trusts.
            shutil.copy(CERTIFICATES, folder / "etc/trusted.crt")
            (folder / "etc/pip.conf").write_text("[global]\ncert = /etc/trusted.crt\n")
    return folder


def test_the_image_serves_as_a_pod_would_run_it(base_folder, plane, kube, account, start_exporter, tmp_path):
    def buildah(*arguments):
        return output(
            "buildah",
            "--storage-driver=vfs",
            f"--root={tmp_path}/root",
            f"--runroot={tmp_path}/run",
            *arguments,
        )

    base = buildah("from", "scratch")
    buildah("add", base, base_folder, "/")
    buildah("commit", "--rm", base, "localhost/base")
    buildah(
        "build",
        "--isolation=chroot",
        "--build-arg=BASE_IMAGE=localhost/base",
        "--tag=localhost/exporter",
        ROOT,
    )
    config = json.loads(buildah("inspect", "--type=image", "localhost/exporter"))["OCIv1"]["config"]
    container = buildah("from", "localhost/exporter")
    version = buildah("run", "--isolation=chroot", container, "--", *config["Entrypoint"], "--version")
    assert version.startswith("pending-pods-exporter ")
    assert config["User"] == "65534:65534"
    assert "PPE_HOST=0.0.0.0" in config["Env"]

    root = Path(buildah("mount", container))
    secrets = root / SECRETS.removeprefix("var/")  # /var/run is an absolute link to /run.
    secrets.mkdir(parents=True)
    (secrets / "token").write_text(account.may_read().token)
    shutil.copy(plane.ca_file, secrets / "ca.crt")
    scenario.populate(kube)
    in_image = ["chroot", f"--userspec={config['User']}", root, "env", *config["Env"], *config["Entrypoint"]]
    exporter = start_exporter(
        kubeconfig=None,
        command=["unshare", "--mount", "sh", "-ec", READ_ONLY, root, *in_image],
        KUBERNETES_SERVICE_HOST="127.0.0.1",
        KUBERNETES_SERVICE_PORT=str(plane.port),
    ).ready()

    assert_becomes(lambda: exporter.by(*scenario.LABELS), scenario.EXPECTED)
    assert "shop/checkout" in exporter.text("/")
    assert psutil.Process(exporter.popen.pid).uids().effective == 65534
    with pytest.raises(OSError, match="Read-only"):
        Path(f"/proc/{exporter.popen.pid}/root/tmp/probe").touch()
    exporter.popen.terminate()
    assert exporter.popen.wait(timeout=20) == 0
    shutil.rmtree(tmp_path / "root")
