"""kuberc's policy on which credential plugins a kubeconfig may run. kubectl has had it since 1.35."""

import os
import shutil
from pathlib import Path
from typing import Literal, Self

import yaml
from pydantic import ConfigDict, ValidationError, model_validator
from pydantic.alias_generators import to_camel

from exporter.errors import CommandError
from exporter.kube.access.kubeconfig import Section

_GROUP = "kubectl.config.k8s.io"


class _AllowlistEntry(Section):
    command: str = ""
    name: str = ""
    """What `command` was called in 1.35."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len({self.command, self.name} - {""}) != 1:
            raise ValueError("an entry needs one command")
        self.command = self.command or self.name
        if os.path.normpath(self.command) != self.command:
            raise ValueError(f"write {self.command} as {os.path.normpath(self.command)}")
        return self


class _Preference(Section):
    model_config = ConfigDict(alias_generator=to_camel)
    credential_plugin_policy: Literal["", "AllowAll", "DenyAll", "Allowlist"] = ""
    credential_plugin_allowlist: list[_AllowlistEntry] | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.credential_plugin_policy == "Allowlist" and not self.credential_plugin_allowlist:
            raise ValueError("credentialPluginPolicy: Allowlist needs a credentialPluginAllowlist")
        if self.credential_plugin_policy != "Allowlist" and self.credential_plugin_allowlist is not None:
            raise ValueError("credentialPluginAllowlist needs credentialPluginPolicy: Allowlist")
        return self


def check_allowed(command: str) -> None:
    """Raises if kuberc forbids the plugin. Commands are compared through PATH; symlinks are not followed."""
    named = os.environ.get("KUBERC", "")
    if named == "off" or os.environ.get("KUBECTL_KUBERC", "").lower() == "false":
        return
    path = named or os.path.expanduser("~/.kube/kuberc")  # noqa: PTH111  pathlib raises without a home.
    if not named and not os.path.lexists(path):
        return
    preference = _read(path)
    if preference.credential_plugin_policy == "DenyAll":
        raise CommandError(f"kuberc {path} allows no credential plugin, so {command} was not run")
    allowlist = preference.credential_plugin_allowlist
    if allowlist and resolved(command) not in {resolved(entry.command) for entry in allowlist}:
        raise CommandError(f"kuberc {path} does not have {command} in its credentialPluginAllowlist")


def resolved(command: str) -> str:
    return shutil.which(command) or command


def _read(path: str) -> _Preference:
    """The first Preference counts. A file that cannot be read may forbid the plugin, so that is an error."""
    try:
        for document in yaml.safe_load_all(Path(path).read_bytes()):
            is_ours = isinstance(document, dict) and str(document.get("apiVersion")).startswith(f"{_GROUP}/")
            if is_ours and document.get("kind") == "Preference":
                return _Preference.model_validate(document)
            if isinstance(document, dict) and "credentialPluginPolicy" in document:
                raise CommandError(f"kuberc {path}: a policy needs kind: Preference, of {_GROUP}/v1beta1")
    except OSError as error:
        raise CommandError(f"cannot read kuberc {path}: {error.strerror}") from error
    except ValidationError as error:
        first = error.errors()[0]
        where = "".join(f"{field}: " for field in first["loc"][:1])
        raise CommandError(f"kuberc {path}: {where}{first['msg'].removeprefix('Value error, ')}") from error
    except (yaml.YAMLError, ValueError) as error:
        raise CommandError(f"kuberc {path} is not valid YAML") from error
    return _Preference()
