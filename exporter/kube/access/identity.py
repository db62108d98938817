"""The token, certificate and impersonation headers of a kubeconfig's user."""

import json
import math
import time
from base64 import b64encode, urlsafe_b64decode
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

from exporter.kube.access.kubeconfig import KubeconfigError, Server, User
from exporter.kube.access.kuberc import check_allowed
from exporter.kube.access.library import ConfigNode, google_auth_credentials
from exporter.kube.access.plugin import run_plugin
from exporter.kube.access.tls import Pem


class Identity(NamedTuple):
    authorization: str = ""
    certificate: Pem = Pem()
    key: Pem = Pem()
    expires: float = math.inf


async def identity_of(user: User, cluster: Server, authority: Pem) -> Identity:
    """As with kubectl, a plugin or a provider is asked only for what the file does not give."""
    identity = Identity(_authorization(user))
    if user.has_certificate:
        identity = identity._replace(
            certificate=Pem.of("client-certificate", user.client_certificate, user.client_certificate_data),
            key=Pem.of("client-key", user.client_key, user.client_key_data),
        )
    if (provider := user.auth_provider) and not identity.authorization:
        if provider.name == "oidc":
            token, expires = _id_token(provider.config)
        else:
            token, expires = await _gcp_token(provider.config), math.inf
        identity = identity._replace(authorization=_bearer(token), expires=expires)
    if user.exec and not identity.authorization and not user.has_certificate:
        issued = await run_plugin(user.exec, cluster, authority)
        identity = Identity(
            _bearer(issued.token),
            Pem(issued.client_certificate_data.encode()),
            Pem(issued.client_key_data.encode()),
            issued.expiration_timestamp.timestamp() if issued.expiration_timestamp else math.inf,
        )
    if identity.key.has_passphrase:  # OpenSSL would prompt for the passphrase, and block the event loop.
        raise KubeconfigError("a client-key with a passphrase is not supported")
    return identity


def bearer_in(path: str) -> str:
    try:
        header = _bearer(Path(path).read_text(errors="replace"))
    except OSError as error:
        raise KubeconfigError(f"tokenFile: cannot read {path}: {error.strerror}") from error
    if not header:
        raise KubeconfigError(f"tokenFile: {path} is empty")
    return header


def impersonation(user: User) -> Iterator[tuple[str, str]]:
    wanted = {
        "User": [user.as_] if user.as_ else [],
        "Uid": [user.as_uid] if user.as_uid else [],
        "Group": user.as_groups,
        **{f"Extra-{quote(key, safe='')}": values for key, values in user.as_user_extra.items()},
    }
    for what, values in wanted.items():
        name = f"Impersonate-{what}"
        yield from ((name, _fit_for_a_header(name, value)) for value in values)


def _authorization(user: User) -> str:
    if user.token_file:
        try:
            return bearer_in(user.token_file)
        except KubeconfigError:
            if not user.token:
                raise
    if user.username:
        return f"Basic {b64encode(f'{user.username}:{user.password}'.encode()).decode()}"
    return _bearer(user.token)


def _id_token(config: dict[str, Any]) -> tuple[str, float]:
    """The OIDC id-token and its expiry. Renewing it would use up kubectl's refresh token."""
    token = str(config.get("id-token", ""))
    with suppress(LookupError, TypeError, ValueError):
        expires = float(json.loads(urlsafe_b64decode(token.split(".")[1] + "=="))["exp"])
        if expires > time.time():
            return token, expires
    raise KubeconfigError(
        "auth-provider oidc has no valid id-token, and refresh-token is not supported: "
        "run any kubectl command to get one"
    )


async def _gcp_token(config: dict[str, Any]) -> str:
    if "cmd-path" not in config and (token := config.get("access-token")):
        return str(token)
    if "cmd-path" in config:
        check_allowed(str(config["cmd-path"]))
    try:
        return str((await google_auth_credentials(ConfigNode("config", config))).token)
    except (LookupError, TypeError, ValueError) as error:
        raise KubeconfigError("auth-provider gcp got no token from cmd-path: use its exec plugin") from error


def _bearer(token: str) -> str:
    token = _fit_for_a_header("the token", token.strip())
    return token and f"Bearer {token}"


def _fit_for_a_header(name: str, value: str) -> str:
    if any(char < " " or char == "\x7f" for char in value):
        raise KubeconfigError(f"{name} has a control character")
    return value
