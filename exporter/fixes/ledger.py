"""The namespace's quotas, as the workload's pods come and go."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from exporter.diagnose import causes
from exporter.diagnose.diagnosis import Blocker, resource_list
from exporter.diagnose.evidence import QuotaExceeded, QuotaNeed, QuotaShort
from exporter.fixes.admission import claim_usage, covers, pod_usage
from exporter.fixes.world import World
from exporter.quantities import parse_quantity
from exporter.values import Amounts, Member, Quota


class Ledger:
    def __init__(self, world: World, enforced: bool) -> None:
        self._world, self._enforced = world, enforced
        self._added: dict[str, Counter[str]] = {name: Counter() for name in world.quotas}
        self._peak: dict[str, Counter[str]] = {name: Counter() for name in world.quotas}
        self._largest: Counter[str] = Counter()
        said = world.subject.case.diagnosis.blockers[0]
        self._reported = {} if world.edits else _reported_usage(said)
        # Admission may bring a pod into a quota's scope, as with a default PriorityClass.
        self._refuser = said.evidence.quota if isinstance(said.evidence, QuotaExceeded) else ""
        self._refused: set[str] = set()

    def admit(self, member: Member) -> bool:
        charges = list(self._charges(member, new=True))
        refused = self._enforced and any(
            quota.used.get(name, 0) + self._added[quota.name][name] + amount > quota.hard[name]
            for quota, usage in charges
            for name, amount in usage.items()
        )
        for quota, usage in () if refused else charges:
            self._added[quota.name].update(usage)
            self._peak[quota.name] |= self._added[quota.name]
            self._largest |= Counter(usage)
        (self._refused.add if refused else self._refused.discard)(member.pod.name)
        return not refused

    def release(self, member: Member) -> None:
        for quota, usage in () if member.pod.name in self._refused else self._charges(member, new=False):
            self._added[quota.name].subtract(usage)

    def shortfalls(self) -> Iterator[Blocker]:
        """Of a ledger that was not enforced: what would have been refused."""
        for quota in self._world.quotas.values():
            needs = tuple(
                QuotaNeed(name, quota.used.get(name, 0), quota.hard[name], self._largest[name], amount)
                for name, amount in sorted(self._peak[quota.name].items())
                if quota.used.get(name, 0) + amount > quota.hard[name]
            )
            if needs:
                detail = resource_list([need.resource for need in needs])
                yield Blocker(causes.QUOTA_EXCEEDED, QuotaShort(quota.name, needs), detail)

    def _charges(self, member: Member, new: bool) -> Iterator[tuple[Quota, Amounts]]:
        for quota in self._world.quotas.values():
            if quota.name == self._refuser or covers(quota, member.spec):
                usage = Counter(pod_usage(member.spec))
                if new:
                    usage |= Counter(self._reported)
                    usage.update({} if quota.scopes else self._new_claims(member))
                yield quota, {name: amount for name, amount in usage.items() if name in quota.hard}

    def _new_claims(self, member: Member) -> Amounts:
        top, present = self._world.subject.top, self._world.around.surroundings.cluster.claims or {}
        pod = member.pod
        templates = top.claim_templates if top else ()
        return claim_usage(t for t in templates if f"{pod.namespace}/{t.name}-{pod.name}" not in present)


def _reported_usage(blocker: Blocker) -> Amounts:
    """The API server's figures for one pod include what webhooks add, which its template does not show."""
    usage = {}
    for use in blocker.evidence.uses if isinstance(blocker.evidence, QuotaExceeded) else ():
        with suppress(ValueError):
            if not use.resource.endswith(("persistentvolumeclaims", "requests.storage")):
                usage[use.resource] = parse_quantity(use.needed)
    return usage
