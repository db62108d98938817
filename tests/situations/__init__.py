"""`make test` runs each situation on the real control plane, and `make quick` replays its dump."""

from tests.situations import (
    admission,
    advice,
    autoscalers,
    everyday,
    mixed_pools,
    nearest,
    requests,
    several,
    storage,
)

_MODULES = (everyday, storage, mixed_pools, several, nearest, requests, advice, autoscalers)
ON_THE_USUAL_PLANE = [situation for module in _MODULES for situation in module.SITUATIONS]
ALL = ON_THE_USUAL_PLANE + admission.SITUATIONS
