"""Runs an exec credential plugin.

kubernetes_asyncio would hide its prompts, pass it no cluster info, and could not stop it.
"""

import asyncio
import errno
import json
import os
import subprocess
from base64 import b64encode
from contextlib import closing
from typing import Literal

from pydantic import AwareDatetime, ConfigDict, ValidationError
from pydantic.alias_generators import to_camel

from exporter.kube.access.kubeconfig import Exec, KubeconfigError, Section, Server
from exporter.kube.access.kuberc import check_allowed, resolved
from exporter.kube.access.tls import Pem


class Issued(Section):
    model_config = ConfigDict(alias_generator=to_camel)
    token: str = ""
    client_certificate_data: str = ""
    client_key_data: str = ""
    expiration_timestamp: AwareDatetime | None = None


class _Reply(Section):
    model_config = Issued.model_config
    api_version: str
    kind: Literal["ExecCredential"] = "ExecCredential"
    status: Issued


class _Output(asyncio.SubprocessProtocol):
    def __init__(self) -> None:
        self.content, self.ended = b"", asyncio.Event()

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        self.content += data

    def connection_lost(self, exc: Exception | None) -> None:
        self.ended.set()


async def run_plugin(plugin: Exec, cluster: Server, authority: Pem) -> Issued:
    interactive = plugin.interactive_mode != "Never" and os.isatty(0)
    if plugin.interactive_mode == "Always" and not interactive:
        raise KubeconfigError("exec: interactiveMode is Always, and standard input is not a terminal")
    spec = {"interactive": interactive} | (
        {"cluster": _about(cluster, authority)} if plugin.provide_cluster_info else {}
    )
    request = json.dumps({"apiVersion": plugin.api_version, "kind": "ExecCredential", "spec": spec})
    variables = {each.name: each.value for each in plugin.env} | {"KUBERNETES_EXEC_INFO": request}
    try:
        reply = _Reply.model_validate_json(await _output_of(plugin, variables, interactive))
    except ValidationError as error:
        where = ".".join(map(str, error.errors()[0]["loc"]))
        problem = f"exec: {plugin.command} did not print an ExecCredential"
        raise KubeconfigError(f"{problem}: see its {where}" if where else problem) from error
    issued = reply.status
    if reply.api_version != plugin.api_version:
        raise KubeconfigError(
            f"exec: {plugin.command} answered in {reply.api_version}, not {plugin.api_version}"
        )
    if bool(issued.client_certificate_data) != bool(issued.client_key_data) or not (
        issued.token or issued.client_key_data
    ):
        raise KubeconfigError(f"exec: {plugin.command} gave no token, and no certificate with its key")
    return issued


async def _output_of(plugin: Exec, variables: dict[str, str], interactive: bool) -> bytes:
    try:
        process, output = await asyncio.get_running_loop().subprocess_exec(
            _Output,
            _program(plugin),
            *plugin.args,
            env=os.environ | variables,
            stdin=None if interactive else subprocess.DEVNULL,
            stderr=None,
        )
    except OSError as error:
        problem = f"exec: cannot run {plugin.command}: {error.strerror}. {plugin.install_hint}"
        raise KubeconfigError(" ".join(problem.split())) from error
    with closing(process):  # Closing kills the plugin if this task is cancelled.
        await output.ended.wait()
    if code := process.get_returncode():
        raise KubeconfigError(f"exec: {plugin.command} failed with exit code {code}")
    return output.content


def _program(plugin: Exec) -> str:
    command = os.path.normpath(plugin.command)
    check_allowed(command)
    program = resolved(command)
    if os.sep not in program:  # Otherwise a PATH in the kubeconfig's `env` would choose the program.
        raise OSError(errno.ENOENT, os.strerror(errno.ENOENT))
    return program


def _about(cluster: Server, authority: Pem) -> dict[str, object]:
    about = cluster.model_dump(
        by_alias=True, exclude_defaults=True, exclude={"certificate_authority", "extensions"}
    )
    if authority.content:
        about["certificate-authority-data"] = b64encode(authority.content).decode()
    own = (each.extension for each in cluster.extensions if each.name == "client.authentication.k8s.io/exec")
    return about | {"config": next(own, None)}
