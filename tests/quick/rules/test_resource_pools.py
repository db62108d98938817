"""A change to one ResourceSlice leaves the other pools as they were."""

from exporter.model.devices import Device, ResourceSlice
from exporter.rules.framework.devices.inventory import Inventory
from exporter.rules.framework.devices.resource_pools import pools_of


def on(node, devices):
    return ResourceSlice(
        "driver", node, 1, 1, node, tuple(Device(f"d{n}", (), node, (), ()) for n in range(devices))
    )


def test_only_the_pool_that_changed_is_worked_out_again():
    before = pools_of({"a": on("a", 1), "b": on("b", 2)})
    slices = {"a": on("a", 3), "b": on("b", 2)}

    after = pools_of(slices)

    assert [after[key] is before[key] for key in after] == [False, True]
    assert Inventory(slices, {}, {}).by_reach == {"a": 0b00111, "b": 0b11000}
