"""Turns a pod's own account, or a kubeconfig's context, into the client's configuration."""

import math
import os
from base64 import b64encode
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote, urlsplit

from kubernetes_asyncio import client, config

from exporter.access.kubeconfig import Chosen, KubeconfigError, User, choose
from exporter.access.plugin import run_plugin
from exporter.access.proxies import proxy_for
from exporter.errors import CommandError

_OWN_NAMESPACE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")


class Access(NamedTuple):
    configuration: client.Configuration
    namespace: str
    context: str = ""
    headers: tuple[tuple[str, str], ...] = ()
    expires: float = math.inf


@dataclass(frozen=True)
class Credentials:
    kubeconfig: str = ""
    context: str = ""
    kubeconfig_first: bool = False
    """As kubectl does, use a pod's own credentials only when there is no kubeconfig."""

    async def load(self) -> Access:
        """Read afresh."""
        configuration = client.Configuration()
        configuration.connection_pool_maxsize = 0  # Every watch holds a connection, so set no limit.
        # kubectl accepts cluster CAs that lack key identifiers. Python 3.13 does not, by default.
        configuration.disable_strict_ssl_verification = True
        # aiohttp would read ~/.netrc for each request, and send its password to the cluster or fail on it.
        configuration.trust_env = False
        names = self.kubeconfig or os.environ.get("KUBECONFIG") or "~/.kube/config"
        paths = _existing(names)
        asked_for = self.kubeconfig or self.context or (self.kubeconfig_first and paths)
        if not asked_for and os.environ.get("KUBERNETES_SERVICE_HOST"):
            access = _in_cluster(configuration)
        elif not paths:
            raise CommandError(f"no kubeconfig at {names}: pass --kubeconfig, or set KUBECONFIG")
        else:
            try:
                access = await _of_context(choose(paths, self.context), configuration)
            except (KubeconfigError, config.ConfigException, OSError, ValueError) as error:
                raise CommandError(f"cannot use kubeconfig {names}: {error}") from error
        configuration.proxy = configuration.proxy or proxy_for(configuration.host or "") or None
        if (scheme := urlsplit(configuration.proxy or "http:").scheme) not in {"http", "https"}:
            raise CommandError(
                f"a {scheme} proxy is not supported: use an http or https one, or `kubectl proxy`"
            )
        return access


def _existing(names: str) -> list[Path]:
    paths = (Path(name).expanduser() for name in names.split(os.pathsep) if name)
    return [path for path in paths if path.exists()]


def _in_cluster(configuration: client.Configuration) -> Access:
    try:
        config.load_incluster_config(configuration)
    except (config.ConfigException, OSError) as error:
        raise CommandError(f"cannot use the pod's service account: {error}") from error
    return Access(configuration, _OWN_NAMESPACE.read_text().strip() if _OWN_NAMESPACE.exists() else "default")


async def _of_context(chosen: Chosen, configuration: client.Configuration) -> Access:
    context, cluster, user, namespace = chosen
    if not cluster.server.startswith(("https://", "http://")):
        raise KubeconfigError("its cluster's server must begin with https:// or http://")
    headers = [*_impersonation(user), *[("Accept-Encoding", "identity")] * cluster.disable_compression]
    user, expires = _with_its_token(user), math.inf
    if user.exec and not (
        user.token or user.username or user.client_certificate or user.client_certificate_data
    ):
        issued = await run_plugin(user.exec, cluster)
        user.token = issued.token.strip()
        user.client_certificate_data = b64encode(issued.client_certificate_data.encode()).decode()
        user.client_key_data = b64encode(issued.client_key_data.encode()).decode()
        expires = issued.expiration_timestamp.timestamp() if issued.expiration_timestamp else math.inf
    only_this: dict[str, Any] = {
        "clusters": [{"name": "-", "cluster": cluster.model_dump(by_alias=True, exclude_defaults=True)}],
        "users": [
            {"name": "-", "user": user.model_dump(by_alias=True, exclude_defaults=True, exclude={"exec"})}
        ],
        "contexts": [{"name": "-", "context": {"cluster": "-", "user": "-"}}],
    }
    await config.load_kube_config_from_dict(only_this, "-", configuration)
    return Access(configuration, namespace, context, tuple(headers), expires)


def _with_its_token(user: User) -> User:
    provider = user.auth_provider
    if provider and provider.name == "oidc":
        # Renewing it would use up the refresh token that kubectl has saved.
        if not (token := provider.config.get("id-token")):
            raise KubeconfigError("auth-provider oidc has no id-token: run any kubectl command to get one")
        return user.model_copy(update={"token": str(token).strip(), "auth_provider": None})
    if provider and provider.name != "gcp":
        raise KubeconfigError(f"auth-provider {provider.name} is not supported: use its exec plugin")
    token = Path(user.token_file).read_text() if user.token_file else user.token
    return user.model_copy(update={"token": token.strip(), "token_file": ""})


def _impersonation(user: User) -> Iterator[tuple[str, str]]:
    if not user.as_ and (user.as_uid or user.as_groups or user.as_user_extra):
        raise KubeconfigError("as-uid, as-groups and as-user-extra need as")
    yield from (
        pair for pair in (("Impersonate-User", user.as_), ("Impersonate-Uid", user.as_uid)) if pair[1]
    )
    yield from (("Impersonate-Group", group) for group in user.as_groups)
    for key, values in user.as_user_extra.items():
        yield from ((f"Impersonate-Extra-{quote(key, safe='')}", value) for value in values)
