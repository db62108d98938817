"""Once the pods on the nodes have been read, what the filters find replaces what the scheduler reported."""

from exporter.diagnosis.case import Case
from exporter.diagnosis.messages.evidence import Reported, StaleVerdict
from exporter.model.pods import PodInfo
from exporter.rules.filtering import Fit, fit, narrow
from exporter.rules.framework.delayed_claims import DelayedClaims, constraints_of
from exporter.rules.framework.diagnosis import Diagnosis
from exporter.rules.framework.evidence import Blocker
from exporter.rules.framework.node_infos import NodeInfos
from exporter.rules.framework.rule import Phase
from exporter.rules.registry import RULES_BY_PHASE

_MODELLED = {rule.cause for rule in RULES_BY_PHASE[Phase.OTHER_PODS]}


def is_modelled(blocker: Blocker) -> bool:
    """Whether the blocker comes from the message, and the filters could find it among the other pods."""
    return isinstance(blocker.evidence, StaleVerdict) or (
        isinstance(blocker.evidence, Reported) and blocker.cause in _MODELLED
    )


def _refined(diagnosis: Diagnosis, seen: Fit) -> Diagnosis:
    """If the filters find nothing, the scheduler's message is believed."""
    found = seen.among_pods
    if seen.whole and seen.blockers:
        kept = [blocker for blocker in diagnosis.blockers if not is_modelled(blocker)]
    else:
        # Unread nodes may differ, so only what the message also says of them is believed.
        reported = {blocker.cause for blocker in diagnosis.blockers if is_modelled(blocker)}
        found = tuple(blocker for blocker in found if blocker.cause in reported)
        confirmed = {blocker.cause for blocker in found}
        kept = [each for each in diagnosis.blockers if not (is_modelled(each) and each.cause in confirmed)]
    finding = diagnosis.finding.cause
    blockers = sorted([*kept, *found], key=lambda blocker: blocker.cause is not finding) or seen.blockers
    settled = _MODELLED if seen.whole else ()
    background = tuple(each for each in diagnosis.background if each.cause not in settled)
    return diagnosis._replace(blockers=tuple(blockers), background=background)


def with_other_pods(case: Case, pod: PodInfo, infos: NodeInfos) -> Case:
    delayed = DelayedClaims(infos.cluster, infos.index).of(pod)
    seen = fit(pod, narrow(constraints_of(pod, infos.cluster, delayed), infos), infos)
    return case._replace(diagnosis=_refined(case.diagnosis, seen))
