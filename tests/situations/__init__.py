"""`make test` runs each situation on the real control plane, and `make quick` replays its dump."""

from tests.situations import everyday, mixed_pools, storage

ALL = [situation for module in (everyday, storage, mixed_pools) for situation in module.SITUATIONS]
