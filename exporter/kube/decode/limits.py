"""What one object may cost. The API server accepts far more, from anyone who may create a pod."""

from collections.abc import Iterable
from itertools import chain

from exporter.errors import PastLimitError
from exporter.model.needs import Needs
from exporter.model.pods import Pod
from exporter.model.selectors import Affinity, Term

LONGEST_NAME = 317
"""The length of a label's key with the longest prefix."""
LONGEST_TEXT = 64 << 10
LONGEST_SPEC = 256 << 10
MOST_TERMS = 1000
MOST_VALUES = 10_000


def at_most(amount: int, limit: int, what: str) -> None:
    if amount > limit:
        raise PastLimitError(f"over {limit:,} {what}")


def check_names(names: Iterable[str]) -> None:
    at_most(max(map(len, names), default=0), LONGEST_NAME, "characters in a name")


def check_text(length: int) -> None:
    at_most(length, LONGEST_TEXT, "characters of messages")


def check_terms(terms: Iterable[Term], others: int = 0) -> None:
    """`others` counts the object's other list items, which share the limit on terms."""
    terms = list(terms)
    at_most(others + sum(len(term) or 1 for term in terms), MOST_TERMS, "terms")
    words = [word for term in terms for each in term for word in (each.key, each.operator, *each.values)]
    at_most(len(words) - 2 * sum(map(len, terms)), MOST_VALUES, "values in terms")
    check_names(words)


def check_affinities(affinities: Iterable[Affinity]) -> None:
    check_terms(term for affinity in affinities for term in affinity)


def check_needs(needs: Needs) -> None:
    terms = [term for affinity in needs.affinities for term in affinity]
    terms += [term for rule in needs.rules for term in (rule.selector or (), rule.namespace_selector) if term]
    listed = [name for rule in needs.rules for name in (*rule.namespaces, *rule.same_keys, *rule.other_keys)]
    others = (listed, needs.rules, needs.tolerations, needs.requests, needs.host_ports, needs.tiny_memory)
    check_terms(terms, sum(map(len, others)))
    at_most(sum(len(each.requests) for each in needs.by_container), MOST_TERMS, "requests")
    check_names(each.name for each in needs.by_container)
    check_names([*listed, needs.runtime_class, *(rule.topology_key for rule in needs.rules)])
    check_names([*dict(needs.requests), *(word for each in needs.tolerations for word in each)])


def check_pod_names(pod: Pod) -> None:
    at_most(len(pod.claims) + len(pod.gates) + len(pod.device_claims), MOST_TERMS, "claims and gates")
    names = pod.name, pod.workload.name, pod.condition_reason, pod.scheduler, pod.priority_class, pod.gang
    listed = *pod.claims, *pod.gates, *chain(*pod.device_claims)
    check_names((*names, pod.pod_group, pod.node, pod.nominated_node, *listed))
