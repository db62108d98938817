"""The evidence that no node could give a pod its devices, even if all of them were free."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence

from exporter.model.devices import MOST_DEVICES, Request, WantedClaim
from exporter.model.nodes import NodeSet
from exporter.model.spelling import meant_by
from exporter.model.text import count, quote, some_of
from exporter.rules.dynamic_resources.corrections import change_request, how_to_change, renewing
from exporter.rules.dynamic_resources.selectors import shown
from exporter.rules.framework.addons import named_like, trouble_on
from exporter.rules.framework.cure import Cure, Harm
from exporter.rules.framework.cure_context import CureContext
from exporter.rules.framework.evidence import Blocker, Description, NodeEvidence
from exporter.rules.framework.pending_pod import PendingPod
from exporter.rules.framework.pool_evidence import DeviceEvidence
from exporter.rules.framework.shared_cures import toward


def devices_asked(request: Request) -> str:
    how_many = count(request.number, "device") if request.number else "all devices"
    return f"{how_many} of the class {request.device_class}"


def alternatives_asked(alternatives: Sequence[Request]) -> str:
    return " or ".join(map(devices_asked, alternatives[:3]))


def claims_ask(claims: Sequence[WantedClaim]) -> str:
    return f"Its {some_of(map(str, claims), 3)} {'ask' if claims[1:] else 'asks'}"


class Unmet(DeviceEvidence, frozen=True):
    """About one request."""

    claim: WantedClaim
    request: Request

    def describe(self, blocker: Blocker, pending: PendingPod) -> Description:
        text, step = self.why(pending)
        return Description(f"Its {self.claim} asks for {devices_asked(self.request)}. {text}", step)

    @abstractmethod
    def why(self, pending: PendingPod) -> Description: ...

    def cures(self, ctx: CureContext) -> Iterator[Cure]:
        yield from renewing(self.claim, ctx)


class NoSlices(Unmet, frozen=True):
    driver: str | None
    """The one that the class selects, if it names one."""
    others: tuple[str, ...]
    """The drivers that have slices."""
    nodes: NodeSet

    @property
    def may_suit_other_nodes(self) -> bool:
        return not (self.driver and meant_by(self.driver, self.others))

    def why(self, pending: PendingPod) -> Description:
        driver, others = self.driver, self.others
        if driver is None:
            return Description("No ResourceSlice has a device.", "Install the devices' driver, or repair it.")
        text = f"Its driver, {driver}, has published no ResourceSlice."
        if driver in others:
            text = f"The ResourceSlices of its driver, {driver}, have no device."
        elif meant := meant_by(driver, others):
            step = f"Correct the driver's name in the DeviceClass {self.request.device_class}."
            return Description(f"{text} {meant} has: did the class mean that?", step)
        elif others:
            text += f" Only {some_of(others)} {'have' if others[1:] else 'has'}."
        step = f"Check that the driver {driver} runs on the nodes that have the devices, or add such nodes."
        return Description(text, step).with_cause(_driver_trouble(driver, self.nodes, pending))


def _driver_trouble(driver: str, nodes: NodeSet, pending: PendingPod) -> Description | None:
    """gpu.nvidia.com's pods are named for the vendor, not for the first word."""
    vendor = named_like(".".join(driver.split(".")[-2:]), "(?<![a-z])dra(?![a-z])|kubelet-?plugin")
    return trouble_on(nodes, vendor, pending)


class SelectorUnmet(Unmet, frozen=True):
    of_class: bool
    position: int
    term: str
    devices: int
    """How many meet all that comes before the term."""
    they_have: str
    typo: tuple[str, str] | None

    @property
    def may_suit_other_nodes(self) -> bool:
        return self.typo is None

    def why(self, pending: PendingPod) -> Description:
        whose = "the class's" if self.of_class else "its"
        subject = (
            f"None of the {self.devices:,} candidates meets"
            if self.devices > 1
            else "The one candidate fails"
        )
        text = f"{subject} {whose} selector {shown(self.term)}. {self.they_have}"
        if self.of_class:
            return Description(
                text, f"Correct the DeviceClass {self.request.device_class}, or add such devices."
            )
        return Description(
            text, f"Select what the devices have, or add such devices. {how_to_change(self.claim)}"
        )

    def cures(self, ctx: CureContext) -> Iterator[Cure]:
        yield from renewing(self.claim, ctx)
        if self.typo and not self.of_class:
            (wrong, meant), selectors = self.typo, list(self.request.selectors)
            selectors[self.position] = selectors[self.position].replace(
                self.term, self.term.replace(wrong, meant)
            )
            changed, summary = (
                self.request._replace(selectors=tuple(selectors)),
                f"Select {meant} in place of {wrong}",
            )
            yield from change_request(self.claim, [changed], "device selector", Harm.CORRECTION, summary, ctx)


class SelectorFails(Unmet, frozen=True):
    of_class: bool
    selector: str
    error: str
    devices: int
    example: str
    they_have: str

    @property
    def may_suit_other_nodes(self) -> bool:
        return False

    def why(self, pending: PendingPod) -> Description:
        whose = "The class's" if self.of_class else "Its"
        text = (
            f"{whose} selector {shown(self.selector)} fails to evaluate on {count(self.devices, 'device')}, "
            f"such as {self.example}: {quote(self.error)}. {self.they_have} "
            "One such error ends the scheduler's attempt on every node."
        )
        step = "Correct the selector"
        step += ", or test for the attribute with has() first." if "no such key" in self.error else "."
        where = f"It is in the DeviceClass {self.request.device_class}."
        return Description(text, f"{step} {where if self.of_class else how_to_change(self.claim)}")


class OnOtherNodes(Unmet, frozen=True):
    nodes: NodeSet
    """Those that could meet the request."""

    def why(self, pending: PendingPod) -> Description:
        if not self.nodes:
            return Description(
                "The ResourceSlices that have such devices are for no node that exists.",
                "Add nodes that have the devices, and check that their driver runs there.",
            )
        return Description(
            f"Only {pending.names(self.nodes)} can give that, which its other requirements exclude.",
            "Let it use those nodes, or check that the driver runs on the nodes that it selects.",
        )

    def cures(self, ctx: CureContext) -> Iterator[Cure]:
        yield from renewing(self.claim, ctx)
        yield from toward(self.nodes, ctx)


class TooFew(Unmet, frozen=True):
    most: int
    nodes: NodeSet
    """Those that have `most`."""
    remarks: str
    """On pools that may have more than they show."""

    @property
    def may_suit_other_nodes(self) -> bool:
        return (self.request.number or 0) <= MOST_DEVICES

    def why(self, pending: PendingPod) -> Description:
        if self.most >= (self.request.number or 0):
            return Description(
                f"A claim may have only {MOST_DEVICES} devices.", "Spread them over several claims."
            )
        fewer = f"Ask for at most {self.most}, or add a node that has more. {how_to_change(self.claim)}"
        which = "that meet its selector" if self.request.selectors else "of them"
        return Description(
            f"All must be on one node, and none of its nodes has more than {self.most} {which} "
            f"({pending.names(self.nodes)}). {self.remarks}",
            "Find out why the driver has not finished publishing that pool." if self.remarks else fewer,
        )

    def cures(self, ctx: CureContext) -> Iterator[Cure]:
        yield from renewing(self.claim, ctx)
        if self.most < (asked := self.request.number or 0) and not self.remarks:
            changed = self.request._replace(number=self.most)
            summary, cost = (
                f"Ask for {devices_asked(changed)} in place of {asked}",
                "Each pod has fewer devices.",
            )
            yield from change_request(
                self.claim, [changed], "fewer devices", Harm.SACRIFICE, summary, ctx, cost
            )


class Tainted(Unmet, frozen=True):
    """A device's taint is a guard, so nothing here has a command."""

    taints: str
    nodes: NodeSet

    def why(self, pending: PendingPod) -> Description:
        return Description(
            f"Too few are left on {pending.names(self.nodes)}: {self.taints}",
            "Find out why the devices are tainted, and end that. Only if they are fit for this pod, give the "
            "request a toleration.",
        )


class NoAlternative(DeviceEvidence, frozen=True):
    each: tuple[Unmet, ...]

    @property
    def may_suit_other_nodes(self) -> bool:
        return any(each.may_suit_other_nodes for each in self.each)

    def describe(self, blocker: Blocker, pending: PendingPod) -> Description:
        reasons = [(each.request, each.why(pending)) for each in self.each]
        text = " ".join(f"{quote(r.name)} asks for {devices_asked(r)}. {why.text}" for r, why in reasons)
        opening = f"No alternative under firstAvailable in its {self.each[0].claim} can be met."
        return Description(f"{opening} {text}", reasons[0][1].step)

    def cures(self, ctx: CureContext) -> Iterator[Cure]:
        return (cure for each in self.each for cure in each.cures(ctx))


class NotTogether(DeviceEvidence, frozen=True):
    """Each request could be met by itself."""

    claims: tuple[WantedClaim, ...]
    mismatch: str
    """Set if they could be met together but for a matchAttribute."""

    def describe(self, blocker: Blocker, pending: PendingPod) -> Description:
        asked = [alternatives_asked(each) for c in self.claims for each in c.spec.requests]
        more = ", and more" if asked[6:] else ""
        text = f"{claims_ask(self.claims)} for {', and '.join(asked[:6])}{more}."
        if self.mismatch:
            step = (
                f"Drop or widen the matchAttribute, or ask for fewer devices. {how_to_change(self.claims[0])}"
            )
            return Description(f"{text} {self.mismatch}", step)
        step = f"Ask for fewer devices, or add a node that has them all. {how_to_change(self.claims[0])}"
        return Description(
            f"{text} Each can be had by itself, but no one node has enough for them all.", step
        )

    def cures(self, ctx: CureContext) -> Iterator[Cure]:
        return (cure for each in self.claims for cure in renewing(each, ctx))


class AllocatedElsewhere(NodeEvidence, frozen=True):
    claim: WantedClaim
    nodes: NodeSet

    def describe(self, blocker: Blocker, pending: PendingPod) -> Description:
        where = "for no node that exists"
        if self.nodes:
            where = f"for {pending.names(self.nodes)}, which its other requirements exclude"
        return Description(
            f"Its {self.claim} is in use by other pods, and is allocated {where}.",
            "Let it join them, or give it a claim of its own. A claim moves only once its pods have gone.",
        )

    def cures(self, ctx: CureContext) -> Iterator[Cure]:
        return toward(self.nodes, ctx)
