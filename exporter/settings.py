"""Flags. Each can also be given as a `PPE_` variable, which the flag overrides."""

import hashlib
import re
from collections.abc import Callable
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, SkipValidation, model_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from exporter.diagnosis.naming import PIPELINE_LABELS
from exporter.model.cluster import MOST_NAMESPACES
from exporter.model.durations import parse_duration
from exporter.model.labels import Conventions
from exporter.model.node_pools import DEFAULT_STATUS
from exporter.model.selectors import Term
from exporter.model.target import LABEL_KEY, Target, parse_selector, parse_target


def _duration(value: object) -> object:
    return parse_duration(value) if isinstance(value, str) else value


def _names(value: object) -> object:
    return tuple(sorted(set(value.replace(",", " ").split()))) if isinstance(value, str) else value


def _label_keys(value: object) -> object:
    """Unlike `_names`, keeps the order given."""
    keys = tuple(dict.fromkeys(value.replace(",", " ").split())) if isinstance(value, str) else value
    return () if keys == ("none",) else keys


def _label_key(key: str) -> str:
    if not re.fullmatch(LABEL_KEY, key, re.ASCII):
        raise ValueError(
            "expected labels' keys, such as team or example.com/owner, without values or wildcards"
        )
    return key


def metric_label(key: str) -> str:
    """The Prometheus label for a Kubernetes label's key, as kube-state-metrics spells it."""
    return "label_" + re.sub(r"(?<=[a-z0-9])(?=[A-Z])|\W", "_", key).lower()


def _namespace(name: str) -> str:
    if not re.fullmatch(r"[a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?", name):
        raise ValueError("a namespace's name has only lower-case letters, digits and dashes")
    return name


def _checked(parse: Callable[[str], object]) -> AfterValidator:
    return AfterValidator(lambda text: (parse(text), text)[1])


def _status_name(text: str) -> str:
    if text.lower() in {"none", ""}:
        return ""
    namespace, _, name = text.partition("/")
    if not re.fullmatch(r"[a-z0-9](?:[a-z0-9.-]{0,251}[a-z0-9])?", name):
        raise ValueError("expected a ConfigMap as NAMESPACE/NAME, or none")
    return f"{_namespace(namespace)}/{name}"


Duration = Annotated[float, BeforeValidator(_duration)]
Namespace = Annotated[str, AfterValidator(_namespace)]
NamespaceOrEmpty = Annotated[str, AfterValidator(lambda name: name and _namespace(name))]
Names = Annotated[tuple[str, ...], NoDecode, BeforeValidator(_names)]
Namespaces = Annotated[tuple[Namespace, ...], NoDecode, BeforeValidator(_names)]
LabelKeys = Annotated[
    tuple[Annotated[str, AfterValidator(_label_key)], ...], NoDecode, BeforeValidator(_label_keys)
]
Repeated = Annotated[tuple[str, ...], NoDecode, BeforeValidator(lambda v: (v,) if isinstance(v, str) else v)]
AnyCase = BeforeValidator(lambda value: value.strip().lower())


class ClusterSettings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="PPE_", env_ignore_empty=True, str_strip_whitespace=True, frozen=True
    )

    kubeconfig: str = Field(
        "",
        description="Without it: KUBECONFIG or ~/.kube/config. The server prefers its pod's account.",
    )
    context: str = Field("", description="Kubeconfig context, if not the current one.")
    cluster_autoscaler_status: Annotated[str, AfterValidator(_status_name)] = Field(
        DEFAULT_STATUS, description="cluster-autoscaler's status ConfigMap, as NAMESPACE/NAME, or none."
    )


class NodeSettings(ClusterSettings):
    node_pool_label: str = Field(
        "", description="Node label that names its pool, tried before Karpenter's, EKS's, GKE's and AKS's."
    )
    lifecycle_taints: Names = Field(
        (),
        description="More taint keys of nodes out of service, comma-separated; * is a wildcard.",
    )

    @property
    def conventions(self) -> Conventions:
        return Conventions(self.node_pool_label, self.lifecycle_taints)


class CommonSettings(NodeSettings):
    workload_labels: LabelKeys = Field(
        PIPELINE_LABELS,
        description="Pod labels that name the workload where its owners' names are generated, "
        "comma-separated, or none. The first that a pod has counts.",
    )

    @property
    def conventions(self) -> Conventions:
        return Conventions(self.node_pool_label, self.lifecycle_taints, self.workload_labels)


class ServeSettings(CommonSettings):
    host: str = Field(
        "127.0.0.1", min_length=1, description="Address to listen on: 0.0.0.0 or :: for every interface."
    )
    port: int = Field(10742, ge=1, le=65535, description="Port to listen on.")
    namespaces: Namespaces = Field((), description="Watch only these namespaces, comma-separated.")
    namespaces_denylist: Namespaces = Field((), description="Leave out these namespaces, comma-separated.")
    namespaced: bool = Field(
        False,
        description="Read nothing outside --namespaces, so that Roles suffice. Reasons come from messages.",
    )
    labels_allowlist: LabelKeys = Field(
        (),
        max_length=20,
        description="Labels of pods, or else of their namespaces, for alerts to carry, comma-separated.",
    )
    overdue_after: Duration = Field(
        900, description="How long a pod waits before it is overdue, unless an annotation says otherwise."
    )
    max_workload_series: int = Field(
        2000, ge=0, description="The most workload series to serve; the rest are folded."
    )
    watch_timeout: Duration = Field(
        120,
        ge=1,
        description="How long each watch request lasts, and so how soon a silent connection is noticed.",
    )
    page: bool = Field(True, description="Serve the pages and their JSON, which is the default.")
    open_pages: bool = Field(
        False,
        description="Serve the pages and their JSON to any client, not only on loopback. They have no "
        "authentication.",
    )
    log_level: Annotated[Literal["debug", "info", "warning", "error"], AnyCase] = Field(
        "info", description="debug, info, warning or error."
    )
    log_format: Annotated[Literal["auto", "json", "console"], AnyCase] = Field(
        "auto", description="json, console, or auto for console on a terminal."
    )

    @model_validator(mode="after")
    def _has_something_to_watch(self) -> Self:
        if self.namespaced and not self.namespaces:
            raise ValueError("--namespaced needs --namespaces")
        if self.namespaced and len(set(self.namespaces) - set(self.namespaces_denylist)) > MOST_NAMESPACES:
            raise ValueError(
                f"--namespaced takes {MOST_NAMESPACES} namespaces at most: split them among instances"
            )
        if self.namespaces and not set(self.namespaces) - set(self.namespaces_denylist):
            raise ValueError("--namespaces-denylist leaves none of --namespaces")
        if len(set(map(metric_label, self.labels_allowlist))) < len(self.labels_allowlist):
            raise ValueError("two keys of --labels-allowlist would have the same name in Prometheus")
        return self

    @property
    def status_within_reach(self) -> str:
        """--cluster-autoscaler-status, unless --namespaced rules out reading it."""
        status = self.cluster_autoscaler_status
        return "" if self.namespaced and not self.watches(status.partition("/")[0]) else status

    def watches(self, namespace: str) -> bool:
        return namespace in (self.namespaces or [namespace]) and namespace not in self.namespaces_denylist

    @property
    def shard(self) -> str:
        """A name that is equal for instances that cover the same namespaces."""
        name = ",".join(n for n in self.namespaces if n not in self.namespaces_denylist)
        name = name or ",".join(["*", *(f"-{denied}" for denied in self.namespaces_denylist)])
        return name if len(name) <= 100 else f"{name[:80]}...{hashlib.sha256(name.encode()).hexdigest()[:12]}"


class DumpSettings(ClusterSettings):
    namespace: NamespaceOrEmpty = Field(
        "", description="Only this namespace's workloads, with what is needed of the others' pods."
    )
    all_namespaces: bool = Field(False, description="Every namespace's workloads, which is the default.")


class ExplainSettings(CommonSettings):
    pod: Annotated[str, _checked(parse_target)] = Field(
        "",
        description="A pod, or a workload such as deployment/checkout. Without one, every pending workload "
        "is listed.",
    )
    selector: Annotated[str, _checked(parse_selector)] = Field(
        "", max_length=2000, description="Only the workloads whose pods have these labels, such as app=web."
    )
    namespace: NamespaceOrEmpty = Field("", description="Namespace, if not the context's.")
    all_namespaces: bool = Field(False, description="List the workloads of every namespace.")
    # Not validated, because pydantic refuses an argument with bytes that the locale cannot decode.
    message: SkipValidation[str | None] = Field(
        None, description="Explain this pasted message, without a cluster; - reads standard input."
    )
    dump: SkipValidation[str | None] = Field(
        None,
        description="Explain the objects in this file, folder or archive, without a cluster: from `dump`, "
        "`kubectl get -o json`, `kubectl cluster-info dump`, a support bundle or a must-gather; - reads "
        "standard input.",
    )
    output: Annotated[Literal["text", "json"], AnyCase] = Field("text", description="text or json.")

    @model_validator(mode="after")
    def _asks_one_thing(self) -> Self:
        if self.pod and self.message is not None:
            raise ValueError("give a pod or --message, not both; put a message in quotes")
        if self.dump == "":
            raise ValueError("--dump: give a file, a folder, or - for standard input")
        if self.dump and self.message is not None:
            raise ValueError("give --dump or --message, not both")
        if self.pod and self.all_namespaces:
            raise ValueError("a name is looked up in one namespace: use -n, not -A")
        if self.selector and (self.pod or self.message is not None):
            raise ValueError("give -l, a name or --message, but only one")
        if self.namespace and self.target.namespace not in {"", self.namespace}:
            raise ValueError(f"-n says {self.namespace}, and the name says {self.target.namespace}")
        return self

    @property
    def target(self) -> Target:
        return parse_target(self.pod)

    @property
    def labels(self) -> Term:
        return parse_selector(self.selector)


class PredictSettings(NodeSettings):
    dump: SkipValidation[str | None] = Field(
        None, description="Read the cluster from this file, folder or archive, as `explain --dump` does."
    )
    output: Annotated[Literal["text", "json"], AnyCase] = Field("text", description="text or json.")
    strict: bool = Field(False, description="Exit with status 3 for a verdict of unknown too.")

    @model_validator(mode="after")
    def _names_its_dump(self) -> Self:
        if self.dump == "":
            raise ValueError("--dump: give a file, a folder, or - for standard input")
        return self


class CheckSettings(PredictSettings):
    filename: Repeated = Field(
        (), description="A file or folder of manifests, or - for standard input. May repeat."
    )
    recursive: bool = Field(False, description="Read the subfolders of a folder too.")
    namespace: NamespaceOrEmpty = Field("", description="For objects that name none, if not the context's.")
    strict_fields: bool = Field(
        True, description="Refuse a field that Kubernetes does not have, as kubectl does."
    )
    server_dry_run: bool = Field(
        True, description="Send each pod to the API server as a dry run, so that webhooks and policies count."
    )

    @model_validator(mode="after")
    def _has_manifests(self) -> Self:
        if not self.filename or "" in self.filename:
            raise ValueError("give -f a file, a folder, or - for standard input")
        if self.dump == "-" and "-" in self.filename:
            raise ValueError("only one of -f and --dump can read standard input")
        return self


class WhatIfSettings(PredictSettings):
    drain: Repeated = Field((), description="Nodes to drain: names with commas, or a selector. May repeat.")
    lose: Repeated = Field((), description="Nodes that vanish, whatever the budgets. Given in the same way.")
    namespace: NamespaceOrEmpty = Field("", description="List only this namespace's workloads.")
    all_namespaces: bool = Field(False, description="List every namespace's workloads, which is the default.")

    @model_validator(mode="after")
    def _names_nodes(self) -> Self:
        if bool(self.drain) == bool(self.lose):
            raise ValueError("give either --drain or --lose, with names of nodes or a selector")
        return self
