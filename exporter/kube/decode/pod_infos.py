"""Pods of any phase, for the snapshot behind a workload's explanation."""

from contextlib import suppress
from typing import Annotated, Any

from pydantic import AliasPath, Field

from exporter.errors import PastLimitError
from exporter.kube.decode.common import Condition, Object, shared
from exporter.kube.decode.limits import LONGEST_NAME
from exporter.kube.decode.needs import RawContainer, RawNeeds, needs_of
from exporter.kube.decode.pods import ClaimStatuses, PodMetadata, PodSpec
from exporter.model.api import ApiModel
from exporter.model.needs import Needs
from exporter.model.parse_needs import AS_NEEDS
from exporter.model.pods import DEFAULT_SCHEDULER, NOT_READY, ONLY_SIDECARS_LEFT, PodInfo
from exporter.model.quantities import amounts, exact_quantity

_STARTING = {"", "ContainerCreating", "PodInitializing"}


class _ContainerStatus(ApiModel):
    name: str = ""
    waiting: str = Field("", validation_alias=AliasPath("state", "waiting", "reason"))
    exit_code: int | None = Field(None, validation_alias=AliasPath("state", "terminated", "exitCode"))
    allocated_resources: dict[str, str] | None = None
    actual: dict[str, str] | None = Field(None, validation_alias=AliasPath("resources", "requests"))
    """What the kubelet has given the container, which lags behind its spec during a resize."""


class _Status(ClaimStatuses):
    phase: str = ""
    nominated_node_name: str = ""
    conditions: tuple[Condition, ...] = ()
    container_statuses: tuple[_ContainerStatus, ...] = ()
    init_container_statuses: tuple[_ContainerStatus, ...] = ()


class PodInfoObject(Object):
    metadata: PodMetadata
    spec: PodSpec
    raw: Annotated[RawNeeds, AS_NEEDS] = Field(validation_alias=AliasPath("spec"))
    preemption_policy: str = Field("", validation_alias=AliasPath("spec", "preemptionPolicy"))
    restart_policy: str = Field("Always", validation_alias=AliasPath("spec", "restartPolicy"))
    status: _Status

    @property
    def ended(self) -> bool:
        return self.status.phase in {"Succeeded", "Failed"}

    def bound(self) -> PodInfo | None:
        return self.info(self.spec.node_name) if self.spec.node_name and not self.ended else None

    def queued(self) -> PodInfo | None:
        """The pod, if the default scheduler has queued it or it is nominated (then `node` is that node)."""
        spec, node = self.spec, self.status.nominated_node_name
        held = spec.scheduling_gates or spec.scheduler_name != DEFAULT_SCHEDULER
        gone = self.ended or self.metadata.deletion_timestamp
        # One tenant's oversized pod takes no room yet, and must not make every explanation uncertain.
        with suppress(PastLimitError):
            return None if spec.node_name or gone or (held and not node) else self.info(node)
        return None

    def info(self, node: str) -> PodInfo:
        metadata, owner = self.metadata, self.metadata.owner()
        return PodInfo(
            namespace=shared(metadata.namespace),
            name=metadata.name,
            workload=metadata.workload(owner),
            node=shared(node),
            labels=shared(tuple((metadata.labels or {}).items())),
            needs=self._needs(),
            claims=self.spec.claims(metadata.name),
            device_claims=self.spec.device_claims(self.status),
            priority=self.spec.priority,
            terminating=bool(metadata.deletion_timestamp),
            static=owner is not None and owner.kind == "Node",
            grace_ends=metadata.deletion_timestamp,
            preempts=self.preemption_policy != "Never",
            runs_to_completion=self.restart_policy != "Always",
            created=metadata.creation_timestamp,
            status=shared(self._status()[:LONGEST_NAME]),
        )

    def _status(self) -> str:
        phase, containers = self.status.phase, self.status.container_statuses
        reasons = (each.waiting for each in (*self.status.init_container_statuses, *containers))
        if not self.ended and (error := next((each for each in reasons if each not in _STARTING), "")):
            return error
        if phase != "Running":
            return phase
        ended = [each.exit_code is not None for each in containers]
        if self.restart_policy != "Always" and any(ended) and not all(ended):
            return ONLY_SIDECARS_LEFT
        is_unready = any((each.type, each.status) == ("Ready", "False") for each in self.status.conditions)
        return NOT_READY if is_unready else ""

    def _needs(self) -> Needs:
        statuses = (*self.status.container_statuses, *self.status.init_container_statuses)
        granted = {status.name: status for status in statuses if status.actual is not None}
        if not granted:
            return needs_of(self.raw)
        infeasible = any(
            (each.type, each.reason) == ("PodResizePending", "Infeasible") for each in self.status.conditions
        )

        def resized(container: RawContainer) -> RawContainer:
            status = granted.get(container.get("name", ""))
            return _as_reserved(container, status, infeasible) if status else container

        spec = self.raw.copy()
        spec["containers"] = [resized(each) for each in spec.get("containers", ())]
        spec["initContainers"] = [resized(each) for each in spec.get("initContainers", ())]
        return needs_of(spec)


def _as_reserved(container: RawContainer, status: _ContainerStatus, infeasible: bool) -> RawContainer:
    """During a resize the scheduler reserves the larger of spec and status; only status if infeasible."""
    resources: Any = container.get("resources")
    asked = resources.get("requests") if isinstance(resources, dict) and not infeasible else None
    if asked == status.actual and status.allocated_resources in (None, asked):
        return container
    most: dict[str, int] = {}
    for name, amount in (
        pair for each in (asked, status.actual, status.allocated_resources) for pair in amounts(each).items()
    ):
        most[name] = max(most.get(name, 0), amount)
    return container | {
        "resources": {"requests": {name: exact_quantity(name, n) for name, n in most.items()}}
    }
