"""Turns a pod's own account, or a kubeconfig's context, into the client's configuration."""

import os
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

from exporter.errors import CommandError
from exporter.kube.access.identity import Identity, bearer_in, identity_of, impersonation
from exporter.kube.access.kubeconfig import Chosen, KubeconfigError, choose
from exporter.kube.access.library import ConfigException, Configuration, load_incluster_config
from exporter.kube.access.proxies import checked_proxy, proxy_for, url_in
from exporter.kube.access.tls import Pem

_OWN_NAMESPACE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")


class Access(NamedTuple):
    configuration: Configuration
    namespace: str
    context: str = ""
    headers: tuple[tuple[str, str], ...] = ()
    authority: Pem = Pem()
    identity: Identity = Identity()


@dataclass(frozen=True)
class Credentials:
    kubeconfig: str = ""
    context: str = ""
    kubeconfig_first: bool = False
    """As kubectl does, use a pod's own credentials only when there is no kubeconfig."""

    async def load(self) -> Access:
        """Reads the files again on each call, since credentials rotate."""
        configuration = Configuration()
        configuration.connection_pool_maxsize = 0  # Every watch holds a connection, so set no limit.
        # kubectl accepts cluster CAs that lack key identifiers. Python 3.13 does not, by default.
        configuration.disable_strict_ssl_verification = True
        # aiohttp would read ~/.netrc for each request, and send its password to the cluster or fail on it.
        configuration.trust_env = False
        names = self.kubeconfig or os.environ.get("KUBECONFIG") or "~/.kube/config"
        paths = _existing(names)
        asked_for = self.kubeconfig or self.context or (self.kubeconfig_first and paths)
        if not asked_for and os.environ.get("KUBERNETES_SERVICE_HOST"):
            return _in_cluster(configuration)
        if not paths:
            raise CommandError(f"no kubeconfig at {names}: pass --kubeconfig, or set KUBECONFIG")
        try:
            return await _of_context(choose(paths, self.context), configuration)
        except (KubeconfigError, OSError, ValueError) as error:
            raise CommandError(f"cannot use kubeconfig {names}: {error}") from error


def _existing(names: str) -> list[Path]:
    def among(candidates: list[str]) -> list[Path]:
        # pathlib would raise for an unknown `~name`, and for a folder that may not be searched.
        return [Path(name) for name in map(os.path.expanduser, candidates) if os.access(name, os.F_OK)]

    return among([names]) or among(names.split(os.pathsep))


def _in_cluster(configuration: Configuration) -> Access:
    try:
        load_incluster_config(configuration)
    except (ConfigException, OSError) as error:
        raise CommandError(f"cannot use the pod's service account: {error}") from error
    configuration.proxy = proxy_for(configuration.host or "") or None
    return Access(configuration, _OWN_NAMESPACE.read_text().strip() if _OWN_NAMESPACE.exists() else "default")


async def _of_context(chosen: Chosen, configuration: Configuration) -> Access:
    context, cluster, user, namespace = chosen
    url = url_in("server", cluster.server)
    if url.scheme not in {"http", "https"}:
        raise KubeconfigError("server must begin with https:// or http://")
    if "@" in url.netloc or url.query or url.fragment:
        raise KubeconfigError("a server with a user, a query or a fragment is not supported")
    configuration.host = cluster.server.rstrip("/")
    configuration.proxy = checked_proxy("proxy-url", cluster.proxy_url) or proxy_for(cluster.server) or None
    configuration.verify_ssl = not cluster.insecure_skip_tls_verify
    configuration.tls_server_name = cluster.tls_server_name or None
    headers = (*impersonation(user), *[("Accept-Encoding", "identity")] * cluster.disable_compression)
    authority = Pem.of(
        "certificate-authority", cluster.certificate_authority, cluster.certificate_authority_data
    )
    # The proxy could read credentials, so like kubectl we send none.
    if url.scheme == "http" and configuration.proxy:
        return Access(configuration, namespace, context, headers)
    identity = await identity_of(user, cluster, authority)
    if identity.authorization:
        configuration.api_key["BearerToken"] = identity.authorization
    if user.token_file:
        configuration.refresh_api_key_hook = partial(_follow, user.token_file)
    return Access(configuration, namespace, context, headers, authority, identity)


def _follow(token_file: str, configuration: Configuration) -> None:
    with suppress(KubeconfigError):  # While the file is being replaced, the last token serves.
        configuration.api_key["BearerToken"] = bearer_in(token_file)
