"""The containers' states in `kubectl describe pod`, which outlast its events."""

import re

from exporter.kube.decode.redaction import redact
from exporter.model.pods import Container, Exit, Pod
from exporter.model.references import Workload

_NAME = r"([a-z0-9][a-z0-9.-]*)"


def described_pod(text: str) -> Pod:
    """The result has containers only if the text describes exactly one pod, and that pod has a node."""
    pod = Pod("", "", "", Workload("", ""), 0, 0)
    names, namespace, node = (
        re.findall(rf"^{f}: +{_NAME}", text, re.MULTILINE) for f in ("Name", "Namespace", "Node")
    )
    if len(names) > 1 or not node:
        return pod
    containers = [
        container
        for is_init, title in ((True, "Init Containers"), (False, "Containers"))
        for block in re.split(r"^  (?=\S)", _section(text, title, 0), flags=re.MULTILINE)[1:]
        if (container := _container(block, is_init))
    ]
    return pod._replace(
        namespace="".join(namespace[:1]),
        name="".join(names) if namespace else "",
        node=node[0],
        containers=tuple(containers),
        sandbox_ready=bool(re.search(r"^ +PodReadyToStartContainers +True", text, re.MULTILINE)),
    )


def _container(block: str, is_init: bool) -> Container | None:
    state, earlier = _section(block, "State", 4), _section(block, "Last State", 4)
    ended = state if "Terminated" in state.partition("\n")[0] else earlier
    code = _field(ended, "Exit Code")
    running = "Running" in state.partition("\n")[0]
    if not state or (ended is state and code == "0") or (running and _field(block, "Ready") == "True"):
        return None
    return Container(
        name=block.partition(":")[0],
        image=redact(_field(block, "Image")),
        is_init=is_init,
        running=running,
        waiting="" if ended is state else _field(state, "Reason"),
        last_exit=Exit(int(code), _field(ended, "Reason"), redact(_field(ended, "Message")))
        if re.fullmatch(r"-?\d{1,9}", code)
        else None,
    )


def _section(text: str, title: str, indent: int) -> str:
    """The text under a title, up to the next line that is indented no deeper than the title."""
    found = re.search(rf"^ {{{indent}}}{title}:(.*(?:\n {{{indent + 1}}}.*)*)", text, re.MULTILINE)
    return found[1] if found else ""


def _field(text: str, name: str) -> str:
    found = re.search(rf"^ +{name}: +(.*)", text, re.MULTILINE)
    return found[1].strip() if found else ""
