"""Merges kubeconfig files. The library lets the last file choose the context, and so the cluster."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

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


class KubeconfigError(Exception):
    """Its text never quotes the file, which holds secrets."""


def _beside_its_file(path: str, info: ValidationInfo[Path]) -> str:
    return path and str(info.context / path)


def _command(command: str, info: ValidationInfo[Path]) -> str:
    return _beside_its_file(command, info) if os.sep in command else command


_File = Annotated[str, AfterValidator(_beside_its_file)]


class _Section(BaseModel):
    model_config = ConfigDict(
        alias_generator=lambda name: name.rstrip("_").replace("_", "-"),
        coerce_numbers_to_str=True,
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, written: Any) -> Any:
        is_map = isinstance(written, dict)
        return {key: value for key, value in written.items() if value is not None} if is_map else written


class _Variable(_Section):
    name: str
    value: str = ""


class Exec(_Section):
    model_config = ConfigDict(alias_generator=to_camel)
    api_version: str
    command: Annotated[str, AfterValidator(_command)]
    args: list[str] = []
    env: list[_Variable] = []
    install_hint: str = ""
    provide_cluster_info: bool = False
    interactive_mode: Literal["Never", "IfAvailable", "Always"] = "IfAvailable"


class _AuthProvider(_Section):
    name: str
    config: dict[str, Any] = {}


class User(_Section):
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


class _Extension(_Section):
    name: str
    extension: Any = None


class Server(_Section):
    server: str = ""
    certificate_authority: _File = ""
    certificate_authority_data: str = ""
    insecure_skip_tls_verify: bool = False
    tls_server_name: str = ""
    proxy_url: str = ""
    disable_compression: bool = False
    extensions: list[_Extension] = []


class _Context(_Section):
    cluster: str = ""
    user: str = ""
    namespace: str = ""


class _Entry(_Section):
    name: str = ""
    cluster: Server | None = None
    user: User | None = None
    context: _Context | None = None


class _Config(_Section):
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
    try:
        return _Config.model_validate(yaml.safe_load(path.read_bytes()) or {})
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
