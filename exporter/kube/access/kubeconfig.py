"""Merges kubeconfig files as kubectl does. kubernetes_asyncio lets the last file choose the context."""

import json
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self

import yaml
from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    model_validator,
)
from pydantic.alias_generators import to_camel

_EXEC_V1 = "client.authentication.k8s.io/v1"


class KubeconfigError(Exception):
    """The message never quotes the file, which holds secrets."""


class _Yaml(yaml.SafeLoader):
    """Reads an unquoted date as a string, as kubectl does."""


_Yaml.add_constructor("tag:yaml.org,2002:timestamp", lambda _, node: node.value)


def _beside_its_file(path: str, info: ValidationInfo[Path]) -> str:
    return path and str(info.context / path)


def _command(command: str, info: ValidationInfo[Path]) -> str:
    return _beside_its_file(command, info) if os.sep in command else command


_File = Annotated[str, AfterValidator(_beside_its_file)]


class Section(BaseModel):
    model_config = ConfigDict(
        alias_generator=lambda name: name.rstrip("_").replace("_", "-"),
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, written: Any) -> Any:
        is_map = isinstance(written, dict)
        return {key: value for key, value in written.items() if value is not None} if is_map else written

    def _refuse_both(self, one: str, other: str) -> None:
        if getattr(self, one) and getattr(self, other):
            raise KubeconfigError(f"it has both {one} and {other}: remove one".replace("_", "-"))


class _Variable(Section):
    name: str
    value: str = ""


class Exec(Section):
    model_config = ConfigDict(alias_generator=to_camel)
    api_version: str
    command: Annotated[str, Field(min_length=1), AfterValidator(_command)]
    args: list[str] = []
    env: list[_Variable] = []
    install_hint: str = ""
    provide_cluster_info: bool = False
    interactive_mode: Literal["Never", "IfAvailable", "Always"] = "IfAvailable"

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.api_version not in {_EXEC_V1, f"{_EXEC_V1}beta1"}:
            raise KubeconfigError(f"exec: apiVersion {self.api_version} is not supported")
        return self


class _AuthProvider(Section):
    name: str
    config: dict[str, Any] = {}


class User(Section):
    client_certificate: _File = ""
    client_certificate_data: str = ""
    client_key: _File = ""
    client_key_data: str = ""
    token: str = ""
    token_file: _File = Field("", alias="tokenFile")
    username: str = ""
    password: str = ""
    auth_provider: _AuthProvider | None = None
    exec: Exec | None = None
    as_: str = ""
    as_uid: str = ""
    as_groups: list[str] = []
    as_user_extra: dict[str, list[str]] = {}

    @model_validator(mode="after")
    def _check(self) -> Self:
        self._refuse_both("client_certificate", "client_certificate_data")
        self._refuse_both("client_key", "client_key_data")
        self._refuse_both("token", "username")
        self._refuse_both("auth_provider", "exec")
        if self.auth_provider and (name := self.auth_provider.name) not in {"oidc", "gcp"}:
            raise KubeconfigError(f"auth-provider {name} is not supported: use its exec plugin")
        if self.has_certificate and not (self.client_key or self.client_key_data):
            raise KubeconfigError("client-certificate needs client-key")
        if not self.as_ and (self.as_uid or self.as_groups or self.as_user_extra):
            raise KubeconfigError("as-uid, as-groups and as-user-extra need as")
        return self

    @property
    def has_certificate(self) -> bool:
        return bool(self.client_certificate or self.client_certificate_data)


class _Extension(Section):
    name: str
    extension: Any = None


class Server(Section):
    server: str = ""
    certificate_authority: _File = ""
    certificate_authority_data: str = ""
    insecure_skip_tls_verify: bool = False
    tls_server_name: str = ""
    proxy_url: str = ""
    disable_compression: bool = False
    extensions: list[_Extension] = []

    @model_validator(mode="after")
    def _check(self) -> Self:
        self._refuse_both("certificate_authority", "certificate_authority_data")
        self._refuse_both("certificate_authority", "insecure_skip_tls_verify")
        self._refuse_both("certificate_authority_data", "insecure_skip_tls_verify")
        return self


class _Context(Section):
    cluster: str = ""
    user: str = ""
    namespace: str = ""


class _Entry(Section):
    name: str = ""
    cluster: Server | None = None
    user: User | None = None
    context: _Context | None = None


class _Config(Section):
    kind: Literal["Config", ""] = ""
    current_context: str = ""
    clusters: list[dict[str, Any]] = []
    users: list[dict[str, Any]] = []
    contexts: list[dict[str, Any]] = []


class Chosen(NamedTuple):
    context: str
    cluster: Server
    user: User
    namespace: str


def choose(paths: Sequence[Path], context: str) -> Chosen:
    """The first file that sets something wins. Only the entries that are used need be valid."""
    try:
        files = [(path.absolute().parent, _read(path)) for path in paths]
        name = context or next(filter(None, (config.current_context for _, config in files)), "")
        if not name:
            raise KubeconfigError("it has no current-context: pass --context")
        chosen = _entry(files, "contexts", name).context or _Context()
        user = _entry(files, "users", chosen.user).user if chosen.user else None
        cluster = _entry(files, "clusters", chosen.cluster).cluster
    except ValidationError as error:
        where = ".".join(map(str, error.errors()[0]["loc"]))
        raise KubeconfigError(
            f"{where}: {error.errors()[0]['msg']}" if where else "not a kubeconfig"
        ) from error
    return Chosen(name, cluster or Server(), user or User(), chosen.namespace or "default")


def _read(path: Path) -> _Config:
    content = path.read_bytes()
    with suppress(json.JSONDecodeError, UnicodeError):  # PyYAML takes no tabs, even in JSON.
        return _Config.model_validate(json.loads(content) or {})
    try:
        return _Config.model_validate(next(yaml.load_all(content, _Yaml), None) or {})
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        raise KubeconfigError(
            f"{path.name} is not valid YAML{f' at line {mark.line + 1}' if mark else ''}"
        ) from error


def _entry(files: list[tuple[Path, _Config]], section: str, name: str) -> _Entry:
    for folder, config in files:
        found = [entry for entry in getattr(config, section) if str(entry.get("name")) == name]
        if len(found) > 1:
            raise KubeconfigError(f"it has two {section} with name {name}")
        if found:
            return _Entry.model_validate(found[0], context=folder)
    raise KubeconfigError(f"it has no {section[:-1]} with name {name}")
