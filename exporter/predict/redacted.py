"""What a verdict cannot know from a dump, which holds placeholders for some values."""

from collections.abc import Iterable, Iterator

from exporter.kube.decode.redaction import REDACTED
from exporter.model.needs import Toleration
from exporter.model.nodes import Taint


def about_taints(taints: Iterable[Taint], tolerations: Iterable[Toleration]) -> Iterator[str]:
    hidden = {each.key for each in taints if each.value.startswith(REDACTED)}
    for each in tolerations:
        if each.value and each.key in hidden:
            yield f"A dump hides the value of the taint {each.key}, which it may tolerate."
