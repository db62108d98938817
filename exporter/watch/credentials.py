"""Finds the cluster and the credentials for it."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import yaml
from kubernetes_asyncio import client, config

from exporter.errors import CommandError

_OWN_NAMESPACE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")


@dataclass(frozen=True)
class Credentials:
    kubeconfig: str = ""
    context: str = ""
    kubeconfig_first: bool = False
    """As kubectl does, use a pod's own credentials only when there is no kubeconfig."""

    async def load(self) -> tuple[client.Configuration, str]:
        """The client's configuration and the current namespace, read afresh."""
        configuration = client.Configuration()
        configuration.connection_pool_maxsize = 0  # Every watch holds a connection, so set no limit.
        # kubectl accepts cluster CAs that lack key identifiers. Python 3.13 does not, by default.
        configuration.disable_strict_ssl_verification = True
        paths = self.kubeconfig or os.environ.get("KUBECONFIG") or "~/.kube/config"
        asked_for = self.kubeconfig or self.context or (self.kubeconfig_first and _any_exists(paths))
        if not asked_for and os.environ.get("KUBERNETES_SERVICE_HOST"):
            namespace = _load_in_cluster(configuration)
        else:
            namespace = await self._load_kubeconfig(paths, configuration)
        # aiohttp would read ~/.netrc for each request, and send its password to the cluster or fail on it.
        configuration.trust_env = False
        configuration.proxy = configuration.proxy or _proxy_from_environment(configuration.host or "")
        return configuration, namespace

    async def _load_kubeconfig(self, paths: str, configuration: client.Configuration) -> str:
        if not _any_exists(paths):
            raise CommandError(f"no kubeconfig at {paths}: pass --kubeconfig, or set KUBECONFIG")
        try:
            loader = await config.load_kube_config(paths, self.context or None, configuration)
        except Exception as error:  # The loader lets through whatever a malformed file trips over.
            raise CommandError(f"cannot use kubeconfig {paths}: {_without_secrets(error)}") from error
        if token := configuration.api_key.get("BearerToken"):
            configuration.api_key["BearerToken"] = token.strip()
        return str((loader.current_context or {})["context"].get("namespace") or "default")


def _load_in_cluster(configuration: client.Configuration) -> str:
    try:
        config.load_incluster_config(configuration)
    except (config.ConfigException, OSError) as error:
        raise CommandError(f"cannot use the pod's service account: {error}") from error
    return _OWN_NAMESPACE.read_text().strip() if _OWN_NAMESPACE.exists() else "default"


def _proxy_from_environment(server: str) -> str | None:
    url = urlsplit(server)
    return None if proxy_bypass(url.hostname or "") else getproxies().get(url.scheme)


def _any_exists(paths: str) -> bool:
    return any(Path(path).expanduser().exists() for path in paths.split(os.pathsep) if path)


def _without_secrets(error: Exception) -> str:
    """The loader's errors quote the entry or the line at fault, tokens included."""
    if isinstance(error, yaml.MarkedYAMLError) and error.problem_mark:
        return f"not valid YAML at line {error.problem_mark.line + 1}"
    if isinstance(error, config.ConfigException | OSError):
        return re.sub(r"/\{.*\}", "", " ".join(str(error).split()))
    return "it is empty or not a kubeconfig"
