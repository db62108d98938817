"""Labels that the pod wants and the nodes lack."""

from exporter.diagnosis.diagnosis import Blocker
from exporter.diagnosis.evidence import TopologyLabelMissing, UnmetRequirement
from exporter.diagnosis.sentences.scene import Description, Scene
from exporter.model.labels import Intent, intent
from exporter.model.nodes import NodeSet
from exporter.model.selectors import Requirement
from exporter.model.spelling import meant_by
from exporter.model.text import some_of


def unmet_requirement(evidence: UnmetRequirement, _: Blocker, scene: Scene) -> Description:
    wanted, nodes, beside, met_elsewhere, meant = evidence
    if wanted is None:
        return Description(
            "No node meets its required node affinity.", "Give the affinity a term that some node meets."
        )
    if intent(wanted) is Intent.HOST and not met_elsewhere:
        return _missing_host(wanted, scene)

    written, source = scene.requirement(wanted), _source(wanted, scene)
    instead = _instead(meant or wanted, nodes, scene)
    if any(intent(each) is Intent.HOST for each in beside):
        text = f"{scene.its_nodes(nodes, 'lacks', 'lack')} {written}. It has {instead}. {source}"
        return Description(text, f"Label {scene.names(nodes)} with {written}, or remove that requirement.")
    if meant:
        text = f"No node has {written}. {scene.nearest(nodes, 'has', 'have')} {instead}. {source}"
        return Description(
            text, f"Correct {written} to {scene.requirement(meant)}, if those are the nodes that it means."
        )
    if rival := scene.term(each for each in beside if each.key == wanted.key and met_elsewhere):
        return Description(
            f"It asks for both {rival} and {written}, which no node meets.", "Drop one of the two."
        )
    drop = f"Change or drop the requirement of {written}"
    if met_elsewhere and beside:
        others = scene.term(beside)
        text = (
            f"No node with {others} has {written}, though other nodes do. Those with {others} have {instead}."
        )
        return Description(f"{text} {source}", f"{drop}, or add nodes with both that and {others}.")
    nearest = f"Those with {scene.term(beside)}" if beside else "The nodes"
    is_pool = intent(wanted, scene.index.conventions.pool_label) is Intent.POOL
    cure = "bring up that pool" if is_pool else "label the nodes that it is meant for"
    return Description(f"No node has {written}. {nearest} have {instead}. {source}", f"{drop}, or {cure}.")


def _missing_host(wanted: Requirement, scene: Scene) -> Description:
    names = some_of(wanted.values)
    by = "" if wanted.is_field else f" by {wanted.key}"
    text = f"{scene.pin()} {names}{by}, and there is no such node."
    if scene.case.labels.workload_type == "daemonset" and wanted.is_field:
        return Description(
            text, "Delete the pod, if its DaemonSet does not: it was made for that node alone."
        )
    return Description(text, f"Name a node that exists, drop the pin, or bring {names} back.")


def _instead(wanted: Requirement, nodes: NodeSet, scene: Scene) -> str:
    key = wanted.key
    if wanted.is_field:
        return "other names"
    values = scene.index.values_on(key, nodes)
    return f"{key}={scene.values(key, values)}" if values else f"no label {key}"


def _source(wanted: Requirement, scene: Scene) -> str:
    """Admission adds to a nodeSelector, and leaves no mark of what it added."""
    if wanted.operator != "In" or len(wanted.values) != 1:
        return ""
    if runtime_class := scene.needs.runtime_class:
        return f"If its template does not ask for that, the RuntimeClass {runtime_class} adds it."
    if scene.case.labels.workload_type == "daemonset":
        return (
            "A DaemonSet picks only nodes that match its own template, so admission has added this: see the "
            "namespace's annotation scheduler.alpha.kubernetes.io/node-selector."
        )
    return ""


def topology_label_missing(evidence: TopologyLabelMissing, _: Blocker, scene: Scene) -> Description:
    key, nodes = evidence.rule.topology_key, evidence.nodes
    rule = "spread constraint" if evidence.rule.kind == "spread" else "pod affinity"
    similar = meant_by(key, scene.index.label_keys())
    lack = f"{scene.its_nodes(nodes, 'lacks', 'lack')} the label {key}, which its {rule} goes by."
    if similar and similar != key and scene.index.values_on(similar, nodes):
        return Description(f"{lack} There is {similar}.", f"Correct the topologyKey to {similar}.")
    return Description(lack, f"Label the nodes with {key}, or choose another topologyKey.")
