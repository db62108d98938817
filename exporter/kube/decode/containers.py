"""What the kubelet reports of a pod's containers."""

from collections.abc import Sequence

from pydantic import AliasPath, Field

from exporter.kube.decode.limits import MOST_TERMS, at_most, check_text
from exporter.kube.decode.needs import RawNeeds
from exporter.kube.decode.redaction import redact
from exporter.model.api import ApiModel
from exporter.model.pods import Container, Exit


class _Termination(ApiModel):
    exit_code: int = 0
    reason: str = ""
    message: str = ""

    def value(self) -> Exit:
        return Exit(self.exit_code, self.reason, self.message)


class ContainerStatus(ApiModel):
    name: str = ""
    image: str = ""
    started: bool | None = None
    waiting: str = Field("", validation_alias=AliasPath("state", "waiting", "reason"))
    message: str = Field("", validation_alias=AliasPath("state", "waiting", "message"))
    running: ApiModel | None = Field(None, validation_alias=AliasPath("state", "running"))
    terminated: _Termination | None = Field(None, validation_alias=AliasPath("state", "terminated"))
    earlier: _Termination | None = Field(None, validation_alias=AliasPath("lastState", "terminated"))

    def lets_the_next_start(self, is_sidecar: bool) -> bool:
        if is_sidecar:
            return bool(self.started)
        return self.terminated is not None and self.terminated.exit_code == 0

    def value(self, image: str, is_init: bool) -> Container:
        ended = self.terminated or self.earlier
        return Container(
            name=self.name,
            image=image or self.image,
            is_init=is_init,
            running=self.running is not None,
            waiting=self.waiting,
            message=self.message,
            last_exit=ended.value() if ended else None,
        )


def awaited_containers(
    spec: RawNeeds, init_statuses: Sequence[ContainerStatus], statuses: Sequence[ContainerStatus]
) -> tuple[Container, ...]:
    written = [*spec.get("initContainers", ()), *spec.get("containers", ())]
    images = {each.get("name"): each.get("image", "") for each in written}
    sidecars = {each.get("name") for each in written if each.get("restartPolicy") == "Always"}
    unfinished = [each for each in init_statuses if not each.lets_the_next_start(each.name in sidecars)]
    awaited = (
        *(each.value(images.get(each.name, ""), is_init=True) for each in unfinished),
        *(each.value(images.get(each.name, ""), is_init=False) for each in statuses if not each.running),
    )
    at_most(len(awaited), MOST_TERMS, "containers")
    texts = (text for each in awaited for text in (*each, *(each.last_exit or ())) if isinstance(text, str))
    check_text(sum(map(len, texts)))
    return tuple(map(_redacted, awaited))


def _redacted(container: Container) -> Container:
    ended = container.last_exit and container.last_exit._replace(message=redact(container.last_exit.message))
    return container._replace(
        image=redact(container.image), message=redact(container.message), last_exit=ended
    )
