"""A pod's `Needs`, checked against the limits. Cached, because replicas have the same."""

from functools import lru_cache

from pydantic_core import to_json
from typing_extensions import TypedDict

from exporter.kube.decode.common import shared
from exporter.kube.decode.limits import LONGEST_SPEC, at_most, check_needs
from exporter.model.caching import cache_last
from exporter.model.needs import Needs
from exporter.model.parse_needs import parse_needs

_USUAL_SPEC = 8 << 10


class RawContainer(TypedDict, total=False):
    name: str
    image: str
    restartPolicy: object
    resources: object
    ports: object


class RawNeeds(TypedDict, total=False):
    """The parts of a spec that `parse_needs` reads, not yet checked. As JSON, they are the cache's key."""

    containers: list[RawContainer]
    initContainers: list[RawContainer]
    overhead: object
    resources: object
    nodeSelector: object
    affinity: object
    tolerations: object
    topologySpreadConstraints: object
    runtimeClassName: object


@cache_last
def needs_of(raw: RawNeeds) -> Needs:
    spec = to_json(raw)
    at_most(len(spec), LONGEST_SPEC, "bytes of constraints")
    return _usual_needs(spec) if len(spec) <= _USUAL_SPEC else _large_needs(spec)


def _checked_needs(spec: bytes) -> Needs:
    needs = parse_needs(spec)
    check_needs(needs)
    return needs


_large_needs = lru_cache(maxsize=16)(_checked_needs)


@lru_cache(maxsize=256)
def _usual_needs(spec: bytes) -> Needs:
    needs = _checked_needs(spec)
    return shared(needs._replace(tolerations=shared(needs.tolerations), requests=shared(needs.requests)))
