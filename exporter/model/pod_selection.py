"""Which pods an affinity term or a spread constraint selects."""

from collections.abc import Mapping

from exporter.model.needs import PodRule
from exporter.model.pods import PodInfo
from exporter.model.selectors import LabelPairs, Requirement, matches

NAMESPACE_NAME = "kubernetes.io/metadata.name"


def rules_of(pod: PodInfo, kind: str) -> list[PodRule]:
    return [with_own_values(rule, pod.labels) for rule in pod.needs.rules if rule.kind == kind]


def with_own_values(rule: PodRule, labels: LabelPairs) -> PodRule:
    """matchLabelKeys get the pod's own values, in place of any filled in."""
    if rule.selector is None or not (rule.same_keys or rule.other_keys):
        return rule
    operators = dict.fromkeys(rule.same_keys, "In") | dict.fromkeys(rule.other_keys, "NotIn")
    own = {key: Requirement(key, operators[key], (value,)) for key, value in labels if key in operators}
    written = (each for each in rule.selector if each.key not in own or each.operator != operators[each.key])
    return rule._replace(selector=(*written, *own.values()))


def selects_own_namespace(rule: PodRule) -> bool:
    """Whether the rule selects only in the namespace of the pod that has it."""
    return not rule.namespaces and rule.namespace_selector is None


def selects(rule: PodRule, home: str, pod: PodInfo, namespaces: Mapping[str, LabelPairs]) -> bool:
    """`home` is the namespace of the pod that has the rule."""
    if selects_own_namespace(rule):
        in_scope = pod.namespace == home
    else:
        labels = namespaces.get(pod.namespace, ((NAMESPACE_NAME, pod.namespace),))
        in_scope = pod.namespace in rule.namespaces or matches(rule.namespace_selector, labels)
    return in_scope and matches(rule.selector, pod.labels)


def needs_namespace_labels(rule: PodRule) -> bool:
    return any(requirement.key != NAMESPACE_NAME for requirement in rule.namespace_selector or ())
