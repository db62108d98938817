"""Random DeviceClasses, ResourceSlices and claims, drawn so that about half of the pods get a node."""

from lab import devices as d
from lab import objects as o

NIC = "nic.example.com"
_MODELS, _MEMORY = ("a100", "h100", "l4"), ("16Gi", "40Gi", "80Gi", "40960Mi")
_VERSIONS = ("1.2.3", "1.10.0", "2.0.0-rc.1", "2.0.0")
_OWN, _MEMORY_OF = f'device.attributes["{d.DRIVER}"]', f'device.capacity["{d.DRIVER}"].memory'
_NUMA = "topology.example.com/numa"


class RandomDevices:
    def __init__(self, chance):
        self._chance = chance
        self.names = [f"node-{number}" for number in range(chance.randint(2, 5))]
        self.nodes = [o.node(name, zone=chance.choice("ab"), cpu="64") for name in self.names]
        self.classes = [
            d.device_class(),
            d.device_class(NIC),
            d.device_class("large", f'device.driver == "{d.DRIVER}" && {self._term()}'),
            d.device_class("driverless", 'device.driver == "fpga.example.com"'),
        ]
        self.slices = [each for name in self.names for each in self._pool_on(name)]
        zone = {"nodeSelectorTerms": [{"matchExpressions": [o.expression(o.ZONE, "In", "a")]}]}
        for pool, nodes in ("zone", zone), ("everywhere", None), ("local", self.names[0]):
            if chance.random() < 0.6:
                nics = [
                    d.device(f"nic-{n}", **{_NUMA: chance.randint(0, 1)}) for n in range(chance.randint(1, 5))
                ]
                self.slices.append(d.resource_slice(nodes, nics, driver=NIC, pool=pool))
        choices = [
            {"driver": d.DRIVER, "pool": chance.choice(self.names)},
            {"device": "gpu-1"},
            {"deviceClassName": "large", "pool": chance.choice(self.names)},
            {"driver": d.DRIVER, "selectors": d.selectors(f'{_OWN}.model == "l4"')},
        ]
        self.rules = [d.taint_rule("rule", "example.com/drain", **chance.choice(choices))] * (
            chance.random() < 0.4
        )

    def _pool_on(self, node):
        chance = self._chance
        if chance.random() < 0.15:
            return []
        model = chance.choice(_MODELS)
        devices = [self._gpu(number, model) for number in range(chance.choice([2, 4, 8, 8, 12]))]
        parts = [devices[:1], devices[1:]] if chance.random() < 0.3 else [devices]
        expected = len(parts) + (chance.random() < 0.04)
        slices = [
            d.resource_slice(node, each, generation=2, of=expected, part=n) for n, each in enumerate(parts)
        ]
        outdated = d.resource_slice(node, [self._gpu(number, "h100") for number in range(16)])
        return slices + [outdated] * (chance.random() < 0.2)

    def _gpu(self, number, model):
        chance = self._chance
        attributes = {
            "model": model if chance.random() < 0.8 else chance.choice(_MODELS),
            "index": number,
            "ecc": chance.random() < 0.7,
            "version": {"version": chance.choice(_VERSIONS)},
        }
        attributes |= {_NUMA: chance.randint(0, 1)} if chance.random() < 0.9 else {}
        attributes |= {"link": chance.choice("xy")} if chance.random() < 0.5 else {}
        taint = {"key": "example.com/fault", "value": chance.choice("uv"), "effect": "NoSchedule"}
        taints = [taint] * (chance.random() < 0.12)
        return d.device(f"gpu-{number}", memory=chance.choice(_MEMORY), taints=taints, **attributes)

    def _term(self):
        chance = self._chance
        model, memory, version = chance.choice(_MODELS), chance.choice(_MEMORY), chance.choice(_VERSIONS)
        order = chance.choice([">=", "<", "==", "!="])
        return chance.choice(
            [
                f'{_OWN}.model {chance.choice(["==", "!="])} "{model}"',
                f'{_OWN}.model in ["{model}", "t4"]',
                f'{_OWN}.model.upperAscii().startsWith("{model[0].upper()}")',
                f'{_OWN}.model.matches("^[ah][0-9]{{3}}$")',
                f'{_OWN}.model.split("0")[0].size() {order} 2',
                f"{_OWN}.index % 4 {order} {chance.randint(0, 3)}",
                f"[int({_OWN}.index), 3].max() {order} 3",
                f"{chance.choice(['', '!'])}{_OWN}.ecc",
                f'{_MEMORY_OF}.compareTo(quantity("{memory}")) {order} 0',
                f'{_MEMORY_OF}.add(quantity("1Gi")).isGreaterThan(quantity("{memory}"))',
                f'{_MEMORY_OF} == quantity("{memory}")',
                f'{_OWN}.version.compareTo(semver("{version}")) {order} 0',
                f"{_OWN}.version.major() {order} 1",
                f'(has({_OWN}.link) && {_OWN}.link == "x")',
                f'{_OWN}.?link.orValue("x") == "x"',
                f'"link" in {_OWN}',
                f'({_OWN}.link == "x" || true)',
                f'cel.bind(a, {_OWN}, a.ecc || a.model == "{model}")',
                f'["{model}", "l4"].exists(m, m == {_OWN}.model)',
                f'{_OWN}.exists(name, name.startsWith("li"))',
                '"topology.example.com" in device.attributes',
                f'device.attributes["topology.example.com"].?numa.orValue(0) {order} 1',
                '!has(device.attributes["other.example.com"].numa)',
                f'device.attributes[device.driver].model != "{model}"',
            ]
        )

    def _selector(self):
        chance = self._chance
        if chance.random() < 0.05:  # These fail to evaluate, on all devices or on some.
            return chance.choice([f'{_OWN}.modle == "l4"', f'{_OWN}.link == "x"', f"{_OWN}.model > 3"])
        return chance.choice([" && ", " || "]).join(self._term() for _ in range(chance.choice([1, 1, 2])))

    def _exactly(self, *, is_alternative):
        chance = self._chance
        [of] = chance.choices([d.DRIVER, "large", NIC, "driverless", "absent"], [65, 15, 16, 2, 2])
        has_selectors = of in {d.DRIVER, "large"}
        expressions = [self._selector() for _ in range(chance.choice([0, 0, 1, 1, 2]) * has_selectors)]
        [count] = chance.choices([1, 2, 3, 5, None], [58, 20, 8, 5, 9])
        fields = {"adminAccess": True} if not is_alternative and chance.random() < 0.1 else {}
        if chance.random() < 0.25:
            tolerations = [
                {"operator": "Exists"},
                {"key": "example.com/fault", "value": "u"},
                {
                    "key": "example.com/drain",
                    "operator": "Exists",
                    "effect": chance.choice(["NoSchedule", "NoExecute"]),
                },
            ]
            fields["tolerations"] = [chance.choice(tolerations)]
        return d.exactly(*expressions, of=of, count=count, **fields)

    def claim(self, make, name):
        """`make` is `claim` or `template`."""
        chance = self._chance
        requests = [
            [self._exactly(is_alternative=True) for _ in range(chance.randint(2, 3))]
            if chance.random() < 0.2
            else self._exactly(is_alternative=False)
            for _ in range(chance.choice([1, 1, 1, 2, 2, 3]))
        ]
        constraints = []
        while chance.random() < 0.25:
            scope = (
                ["r0/s0"]
                if isinstance(requests[0], list) and chance.random() < 0.5
                else chance.choice([[], ["r0"]])
            )
            attribute = chance.choice([_NUMA, _NUMA, f"{d.DRIVER}/model", f"{d.DRIVER}/version"])
            constraints.append({"matchAttribute": attribute, "requests": scope})
        return make(name, *requests, constraints=constraints)
