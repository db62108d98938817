"""etcd, kube-apiserver, kube-scheduler and kube-controller-manager, on loopback."""

import http.client
import json
import os
import secrets
import signal
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import trustme

from lab import programs
from lab.client import ApiError, Client
from lab.exporter import environment
from lab.processes import Process, free_port, wait_for

# Owners come before what they own, or they would create it again.
NAMESPACED_KINDS = (
    *("CronJob", "Job", "Deployment", "ReplicaSet", "ReplicationController", "StatefulSet", "DaemonSet"),
    *("Pod", "PersistentVolumeClaim", "ResourceQuota", "LimitRange", "Event"),
    *("PodDisruptionBudget", "HorizontalPodAutoscaler", "CSIStorageCapacity"),
    *("ResourceClaim", "ResourceClaimTemplate"),
)
CLUSTER_KINDS = (
    *("PersistentVolume", "StorageClass", "CSINode", "CSIDriver", "Node", "PriorityClass", "RuntimeClass"),
    *("ValidatingWebhookConfiguration", "MutatingWebhookConfiguration"),
    *("ValidatingAdmissionPolicyBinding", "ValidatingAdmissionPolicy"),
    *("DeviceClass", "ResourceSlice", "DeviceTaintRule", "VolumeAttachment"),
)


class ControlPlane:
    def __init__(self, stack, minor, api_flags, service_accounts):
        self._stack = stack
        self._bin = programs.kubernetes(minor)
        self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="pending-pods-lab-")))
        self.port, self._etcd_url = free_port(), f"http://127.0.0.1:{free_port()}"
        self.ca_file, self.key_file = self.folder / "ca.crt", self.folder / "server.pem"
        self._token = secrets.token_hex(16)
        self._write_credentials()
        self.kubeconfig = self.write_kubeconfig("admin")
        self.client = Client(self.port, self.ca_file, self._token)
        self._kept = {("PriorityClass", f"system-{scope}-critical") for scope in ("node", "cluster")}
        self._start_etcd()
        # Without kubelets, nodes would stay tainted not-ready. Accounts come a moment after their namespace.
        disabled = "TaintNodesByCondition" + ("" if service_accounts else ",ServiceAccount")
        self._start_api_server([f"--disable-admission-plugins={disabled}", *api_flags])

    def write_kubeconfig(self, name, *, port=None, namespace=None, **user):
        cluster = {
            "server": f"https://127.0.0.1:{port or self.port}",
            "certificate-authority": str(self.ca_file),
        }
        context = {"cluster": "lab", "user": "lab", **({"namespace": namespace} if namespace else {})}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "lab",
            "clusters": [{"name": "lab", "cluster": cluster}],
            "users": [{"name": "lab", "user": user or {"token": self._token}}],
            "contexts": [{"name": "lab", "context": context}],
        }
        path = self.folder / f"{name}.kubeconfig"
        path.write_text(json.dumps(config))
        return path

    def token_of(self, namespace, service_account):
        path = f"/api/v1/namespaces/{namespace}/serviceaccounts/{service_account}/token"
        return self.client.request("POST", path, {"spec": {}})["status"]["token"]

    def kubectl(self, *arguments):
        command = [programs.kubectl(), f"--kubeconfig={self.kubeconfig}", *arguments]
        return subprocess.run(command, capture_output=True, text=True, env=environment(HOME=str(self.folder)))

    def shell(self, command, timeout=60):
        """Runs a line as a person would paste it, with the lab's kubectl and kubeconfig."""
        path = f"{programs.kubectl().parent}{os.pathsep}{os.environ['PATH']}"
        variables = environment(HOME=str(self.folder), KUBECONFIG=str(self.kubeconfig), PATH=path)
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        with subprocess.Popen(
            ["sh", "-c", command], **pipes, text=True, env=variables, cwd=self.folder, start_new_session=True
        ) as process:
            try:
                output, errors = process.communicate(timeout=timeout)
            except subprocess.TimeoutExpired:
                os.killpg(process.pid, signal.SIGKILL)  # The group, for a pipeline has several processes.
                output, errors = process.communicate()
                errors += f"It had not ended after {timeout} s."
        return subprocess.CompletedProcess(command, process.returncode, output, errors)

    def start_scheduler(self, flags=()):
        self.scheduler = self._start_controller("kube-scheduler", *flags)

    def start_controller_manager(self, controllers="*,-nodelifecycle", flags=()):
        # With no kubelets, the node lifecycle controller would taint every node unreachable.
        flags = [*flags, f"--controllers={controllers}", "--pvclaimbinder-sync-period=1s"]
        flags += [f"--flex-volume-plugin-dir={self.folder}/flex"]
        self.controller_manager = self._start_controller("kube-controller-manager", *flags)
        self.controller_manager.wait_until(lambda: self.client.exists("ServiceAccount", "default"))

    def wait_for_api_server(self):
        def ready():
            with suppress(OSError, ApiError, http.client.HTTPException):
                return self.client.request("GET", "/readyz") and self.client.exists("Namespace", "default")

        self.api_server.wait_until(ready)

    def compact_etcd(self):
        """Drops all history, as the API server does every five minutes."""
        etcdctl = [programs.etcd() / "etcdctl", "--endpoints", self._etcd_url]
        reply = subprocess.check_output([*etcdctl, "put", "/lab/tick", "1", "-w", "json"])
        subprocess.check_output([*etcdctl, "compact", str(json.loads(reply)["header"]["revision"])])

    def install(self, *objects):
        """Creates cluster-wide objects that `clear` leaves."""
        self.client.create(*objects)
        self._kept |= {(item["kind"], item["metadata"]["name"]) for item in objects}

    def clear(self):
        """Removes every workload, volume, node, class and admission rule."""

        def sweep():
            found = False
            for metadata in (o["metadata"] for o in self._all("ResourceClaim")):
                if metadata.get("deletionTimestamp"):  # A test's own finalizer may hold it.
                    with suppress(ApiError):
                        released = {"metadata": {"finalizers": None}}
                        self.client.at(metadata["namespace"]).patch(
                            "ResourceClaim", metadata["name"], released
                        )
            for kind in NAMESPACED_KINDS:
                for namespace in {o["metadata"]["namespace"] for o in self._all(kind)}:
                    self.client.at(namespace).delete(kind)
                    found = found or kind != "Event"
            for kind in CLUSTER_KINDS:
                for metadata in (o["metadata"] for o in self._all(kind)):
                    if (kind, metadata["name"]) not in self._kept:
                        self._remove(kind, metadata)
                        found = True
            return not found

        wait_for(sweep, what="an empty cluster")

    def _all(self, kind):
        try:
            return self.client.list(kind, everywhere=True)
        except ApiError as error:
            if error.status != 404:  # An old release lacks the kind.
                raise
            return []

    def _remove(self, kind, metadata):
        try:
            if kind == "Node" and metadata.get("finalizers"):  # The lab runs no controller that would.
                self.client.patch(kind, metadata["name"], {"metadata": {"finalizers": None}})
            self.client.delete(kind, metadata["name"])
        except ApiError as error:
            if error.status != 404:
                raise

    def _write_credentials(self):
        authority = trustme.CA()
        authority.cert_pem.write_to_path(self.ca_file)
        certificate = authority.issue_cert("127.0.0.1")
        certificate.private_key_and_cert_chain_pem.write_to_path(self.key_file)
        certificate.private_key_pem.write_to_path(self.folder / "signing.key")
        (self.folder / "tokens.csv").write_text(f"{self._token},admin,admin,system:masters\n")

    def _start(self, program, *flags):
        return self._stack.enter_context(Process([program, *flags], self.folder / f"{program.name}.log"))

    def _start_etcd(self):
        peer = f"http://127.0.0.1:{free_port()}"
        self._start(
            programs.etcd() / "etcd",
            f"--data-dir={self.folder}/etcd",
            f"--listen-client-urls={self._etcd_url}",
            f"--advertise-client-urls={self._etcd_url}",
            f"--listen-peer-urls={peer}",
            f"--initial-advertise-peer-urls={peer}",
            f"--initial-cluster=default={peer}",
            f"--quota-backend-bytes={8 << 30}",
            "--unsafe-no-fsync",
        )

    def _start_api_server(self, flags):
        self.api_server = self._start(
            self._bin / "kube-apiserver",
            f"--etcd-servers={self._etcd_url}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            f"--secure-port={self.port}",
            "--endpoint-reconciler-type=none",
            f"--tls-cert-file={self.key_file}",
            f"--tls-private-key-file={self.key_file}",
            f"--token-auth-file={self.folder}/tokens.csv",
            "--authorization-mode=RBAC",
            "--service-account-issuer=https://lab.invalid",
            f"--service-account-key-file={self.folder}/signing.key",
            f"--service-account-signing-key-file={self.folder}/signing.key",
            "--service-cluster-ip-range=10.0.0.0/24",
            *flags,
        )
        self.wait_for_api_server()

    def _start_controller(self, name, *flags):
        program = self._bin / name
        usage = subprocess.run([program, "--help"], capture_output=True, text=True).stdout
        # Old releases also open a plain port on every interface.
        no_plain_port = ["--port=0"] if "--port int" in usage else []
        return self._start(
            program,
            f"--kubeconfig={self.kubeconfig}",
            "--leader-elect=false",
            "--secure-port=0",
            *no_plain_port,
            *flags,
        )


@contextmanager
def control_plane(minor=programs.NEWEST, *, controllers=True, api_flags=(), service_accounts=False):
    with ExitStack() as stack:
        plane = ControlPlane(stack, minor, api_flags, service_accounts)
        if controllers:
            plane.start_scheduler()
            plane.start_controller_manager()
        yield plane
