"""Affinity, anti-affinity and spread."""

from collections.abc import Iterator, Sequence

from exporter.diagnosis.evidence import NotBeside, Repelled, Skewed
from exporter.fixes.remedies.context import Context, edit
from exporter.fixes.remedies.eviction import by_node, moving
from exporter.fixes.remedies.nodes import more_nodes
from exporter.model.changes import Start
from exporter.model.labels import HOSTNAME
from exporter.model.needs import PodRule
from exporter.model.pods import PodInfo
from exporter.model.references import Workload
from exporter.model.selectors import Requirement
from exporter.model.spelling import is_typo, meant_by
from exporter.rules.framework import edits
from exporter.rules.framework.cure import Cure, Harm, graded

_NAMES = {"affinity": "pod affinity", "anti_affinity": "anti-affinity", "spread": "spread constraint"}
_COSTS = {
    "affinity": "It may then run away from the pods that it follows.",
    "anti_affinity": "It may then share a {} with the pods that it avoids, and fail with them.",
    "spread": "Its pods may then crowd into one {}.",
}


def preferring(rules: Sequence[PodRule], at: Context) -> Cure:
    kind, key = rules[0].kind, rules[0].topology_key
    return at.cure(
        f"prefer {kind}",
        Harm.WEAKENING,
        f"Make its {_NAMES[kind]} by {key} a preference",
        *(edit(edits.make_preferred, rule) for rule in rules),
        cost=_COSTS[kind].format(_domain(key)),
    )


def _domain(key: str) -> str:
    return "node" if key == HOSTNAME else key.rpartition("/")[2]


def not_beside(evidence: NotBeside, at: Context) -> Iterator[Cure]:
    nodes, rules, _ = evidence
    yield preferring(rules, at)
    yield from (correction for rule in rules for correction in _corrected_labels(rule, at))
    wanted = (each for rule in rules for each in rule.selector or () if each.operator in {"In", "Exists"})
    labels = tuple({each.key: (*each.values, "")[0] for each in wanted}.items())
    written = at.scene.term(each for rule in rules for each in rule.selector or ()) or "any labels"
    home = (*rules[0].namespaces, at.subject.namespace)[0]
    for node in at.real(nodes)[:1]:
        followed = PodInfo(home, f"(followed on {node.name})", Workload("", ""), node.name, labels)
        yield at.cure(
            "start followed",
            Harm.ADAPTATION,
            f"Start a pod with {written} in {home}, on {node.name}",
            Start(followed),
        )


def _corrected_labels(rule: PodRule, at: Context) -> Iterator[Cure]:
    infos = at.nodes
    for key, operator, values, _ in rule.selector or ():
        labelled = infos.selected_by(
            rule._replace(selector=(Requirement(key, "Exists"),)), at.subject.namespace
        )
        present = tuple(sorted({dict(pod.labels)[key] for pod in labelled}))
        meant = meant_by(values[0], present) if operator == "In" and len(values) == 1 else None
        if meant and is_typo(values[0], meant):
            summary = f"Correct {key}={values[0]} to {key}={meant} in its pod affinity"
            yield at.cure("followed", Harm.CORRECTION, summary, edit(edits.select_by, rule, key, meant))


def repelled(evidence: Repelled, at: Context) -> Iterator[Cure]:
    nodes, rule, _, theirs = evidence
    yield from more_nodes(nodes, at) if rule.topology_key == HOSTNAME else ()
    if not theirs and rule.topology_key != HOSTNAME:
        yield at.cure(
            "apart by node",
            Harm.ADAPTATION,
            f"Keep it apart by {HOSTNAME}, not by {rule.topology_key}",
            edit(edits.change_rule, rule, {"topologyKey": HOSTNAME}),
            cost=_COSTS[rule.kind].format(_domain(rule.topology_key)),
        )
    if not theirs:
        yield preferring([rule], at)
    pods = dict.fromkeys(pod for _, other in at.kin() if other.rule == rule for pod in other.pods)
    yield from moving(by_node(pods, lambda pod: at.index.domain(rule.topology_key, pod.node)), at)


def skewed(evidence: Skewed, at: Context) -> Iterator[Cure]:
    nodes, rule, counts, emptiest = evidence
    needs, key = at.member.pod.needs, rule.topology_key
    tainted, selected = at.index.tainted(needs.tolerations), at.index.matching(needs.affinities)

    def setting(field: str, value: object, harm: Harm, detail: str = "", cost: str = "") -> Cure:
        summary = f"Set {field}: {value} on its spread constraint by {key}"
        return at.cure(
            field, harm, summary, edit(edits.change_rule, rule, {field: value}), detail=detail, cost=cost
        )

    if not emptiest and counts:
        cost = f"Its pods are spread over {len(counts)} domains, not {rule.min_domains}."
        yield setting("minDomains", len(counts), Harm.ADAPTATION, cost=cost)
    if not rule.honours_affinity and (outside := emptiest & ~selected):
        yield setting(
            "nodeAffinityPolicy", "Honor", Harm.SETTING, f"Then {at.scene.names(outside)} no longer counts."
        )
    if not rule.honours_taints and (closed := emptiest & at.index.tainted_against(needs.tolerations)):
        yield setting(
            "nodeTaintsPolicy",
            "Honor",
            Harm.ADAPTATION if closed & ~tainted.reserved else Harm.CORRECTION,
            f"Then {at.scene.names(closed)}, where it cannot run, no longer counts as empty.",
            f"While all of a {_domain(key)}'s nodes are out of service, its share of the pods goes elsewhere."
            if key != HOSTNAME
            else "",
        )
    yield from more_nodes(nodes if key == HOSTNAME else emptiest & selected & ~tainted.reserved, at)
    uneven = f"One {_domain(key)} may hold more of its pods."
    most = at.outcome.missing + (counts[-1][1] if counts else 0)
    yield graded(lambda level: setting("maxSkew", rule.max_skew + level, Harm.WEAKENING, cost=uneven), most)
    yield preferring([rule], at)._replace(harm=Harm.DISRUPTION)
