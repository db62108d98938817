"""From what the runs say of a workload to its verdict, and the notes that go with that."""

from collections.abc import Iterable, Iterator

from exporter.model import causes
from exporter.model.pods import PodInfo
from exporter.model.references import WorkloadKey
from exporter.model.storage import CsiDriver
from exporter.model.text import count, listed, pod_list, some_of
from exporter.output.verdicts import Verdict, WorkloadVerdict
from exporter.predict.autoscalers import Autoscalers
from exporter.simulation.modelled import doubts_about_pod
from exporter.simulation.outcome import Outcome
from exporter.simulation.prediction import Prediction, Predictions
from exporter.simulation.volumes import classes_that_provisioned
from exporter.simulation.workloads import workload_key

_MOST_VICTIMS = 20


def verdict_on(
    key: WorkloadKey,
    predictions: Predictions,
    autoscalers: Autoscalers,
    doubts: Iterable[str] = (),
    hopes: Iterable[str] = (),
) -> WorkloadVerdict:
    """`doubts` are further reasons why it may not fit after all, and `hopes` why it may not be stuck."""
    prediction = predictions.workloads[key]
    outcome = prediction.outcome
    verdict: Verdict
    notes: list[str]
    if prediction.losses == predictions.runs:
        verdict, notes = "lost", []
    elif prediction.is_stuck:
        notes = [*hopes, *_hopes(outcome), *autoscalers.doubts_about_shortage(outcome)]
        verdict = "unknown" if notes else "stuck"
        notes += autoscalers.why_no_growth(outcome)
        notes += [] if prediction.is_certain else [_by_chance(key, prediction, predictions)]
    else:
        notes = [] if prediction.is_certain else [_by_chance(key, prediction, predictions)]
        notes += [*doubts, *prediction.doubts, *_doubts_about_provisioners(outcome)]
        notes += autoscalers.doubts_about_growth(outcome, prediction.launched)
        verdict = "unknown" if notes else "scales_up" if prediction.launched else "fits"
        if nodes := [
            f"{count(number, 'new node')} from {pool}" for pool, number in prediction.launched.items()
        ]:
            notes.append(f"Its pods would wait for {listed(nodes)}.")
    namespace, kind, name = key
    victims = _victims(key, prediction)
    return WorkloadVerdict(
        namespace=namespace,
        workload_type=kind,
        workload=name,
        verdict=verdict,
        pods=0,
        unplaced=outcome.missing,
        preempts=sorted(f"{pod.namespace}/{pod.name}" for pod in victims),
        notes=list(dict.fromkeys([*notes, *_about_victims(victims, predictions)])),
    )


def named(key: WorkloadKey) -> str:
    return f"{key[1]} {key[0]}/{key[2]}"


def _by_chance(key: WorkloadKey, prediction: Prediction, predictions: Predictions) -> str:
    others = prediction.rivals or {
        other
        for other, each in predictions.workloads.items()
        if other != key and 0 < each.failures < predictions.runs
    }
    rivals = some_of(map(named, others), 4)
    bad = max(prediction.failures, prediction.losses)
    how_often = f"in {bad} of {predictions.runs} simulations"
    if prediction.is_likeliest:
        return (
            f"It competes with {rivals}. Some pod is left without a place in any order, and whose it is "
            f"turns on the order and on the scheduler's scoring. It was this one {how_often}."
        )
    chance = "the order in which pods come and go, and on the scheduler's scoring"
    competes = f" It competes with {rivals}." if others else ""
    return f"The outcome turns on {chance}{f': it failed {how_often}' if bad else ''}.{competes}"


def _hopes(outcome: Outcome) -> Iterator[str]:
    """What may give its pods a node where kube-scheduler, with the pods that were read, would not."""
    unread = outcome.state.policies.unread
    for stuck in outcome.stuck if not (outcome.refusals or outcome.state.refused_evictions) else ():
        doubts = doubts_about_pod(stuck.member.spec)
        yield from (each for each in doubts if "kube-scheduler" in each or "spec.nodeName" in each)
        if "pods" in unread and any(each.cause is causes.POD_AFFINITY for each in stuck.blockers):
            yield unread["pods"]


def _doubts_about_provisioners(outcome: Outcome) -> Iterator[str]:
    """A StorageClass outlives its driver, or comes before it, as the default class of a new EKS cluster."""
    state, real = outcome.state, outcome.state.snapshot.nodes.cluster
    classes = {
        name
        for each in state.members.values()
        for name in classes_that_provisioned(each.pod, state.nodes.cluster)
    }
    for name in sorted(classes):
        provisioner, volumes = (real.storage_classes or {})[name].provisioner, (real.volumes or {}).values()
        has_run = any(each.driver == provisioner or each.spec.storage_class == name for each in volumes)
        if not (has_run or provisioner in real.all(CsiDriver)):
            yield f"Its class {name} needs {provisioner}, which has no CSIDriver and has made no volume."


def _victims(key: WorkloadKey, prediction: Prediction) -> dict[PodInfo, int]:
    """Those that exist now, and on the node that they have now."""
    infos = prediction.outcome.state.snapshot.nodes
    others = (pod for pod in prediction.victims if workload_key(pod) != key)
    return {pod: prediction.victims[pod] for pod in others if pod in infos.on(pod.node)}


def _about_victims(victims: dict[PodInfo, int], predictions: Predictions) -> Iterator[str]:
    if sure := [pod for pod in victims if victims[pod] == predictions.runs]:
        yield f"It would preempt {pod_list(sure, _MOST_VICTIMS)}."
    if others := [pod for pod in victims if pod not in sure]:
        yield f"It may {'also ' * bool(sure)}preempt some of {pod_list(others, _MOST_VICTIMS)}."
    keys = {workload_key(pod) for pod in victims}
    theirs = {key: each for key, each in predictions.workloads.items() if key in keys}
    if stranded := [key for key, each in theirs.items() if each.failures]:
        yield f"Preempted pods of {some_of(map(named, stranded))} may find no other node."
    if lost := [key for key, each in theirs.items() if each.losses]:
        yield f"Nothing would make a preempted pod of {some_of(map(named, lost))} again."
