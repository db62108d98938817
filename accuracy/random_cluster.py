"""Small random clusters, crowded enough for every rule about other pods to matter."""

from lab import objects as o

APPS, TRACKS, TEAMS = ("a", "b", "c"), ("old", "new"), ("red", "blue")
KEYS = (o.HOSTNAME, o.ZONE, o.ZONE, "rack")
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
CLAIMS = [f"disk-{number}" for number in range(5)]
SOLE_CLAIM = "sole"


class RandomCluster:
    def __init__(self, chance, namespaces):
        self._chance, self._namespaces = chance, namespaces
        self.nodes = [self._node(f"n{number}") for number in range(chance.randint(3, 7))]
        self.names = [node["metadata"]["name"] for node in self.nodes]
        self.limits = [o.attach_limit(name, chance.randint(1, 2)) for name in self.names if self._often(0.8)]

    def storage(self, namespace):
        for name in (*CLAIMS, SOLE_CLAIM):
            mode = "ReadWriteOncePod" if name == SOLE_CLAIM else "ReadWriteOnce"
            volume, claim = o.volume_with_claim(f"{namespace}-{name}", mode=mode)
            yield from (volume, claim | {"metadata": {"name": name}})

    def pod(self, name, *, rules):
        """`rules` is about how likely it is to have each kind of rule."""
        chance = self._chance
        spec = o.pod_spec(
            cpu=chance.choice(["100m", "100m", "300m", "1200m"]), memory=chance.choice([None, "3Gi"])
        )
        maybe = {
            "initContainers": (0.15, self._init_containers),
            "nodeSelector": (0.4 * rules, lambda: {o.POOL: chance.choice(["x", "y"])}),
            "tolerations": (0.4, lambda: o.tolerate("dedicated")),
            "volumes": (
                0.25,
                lambda: o.mounting(*chance.sample([*CLAIMS, SOLE_CLAIM], chance.randint(1, 2))),
            ),
            "topologySpreadConstraints": (rules, self._constraints),
        }
        spec |= {field: make() for field, (share, make) in maybe.items() if self._often(share)}
        spec["affinity"] = {
            kind: {REQUIRED: [self._term() for _ in range(chance.choice([1, 1, 2]))]}
            for kind, share in (("podAffinity", rules / 2), ("podAntiAffinity", max(0.12, rules / 2)))
            if self._often(share)
        }
        spec["containers"][0]["ports"] = [self._port()] if self._often(0.4) else []
        labels = {"app": chance.choice(APPS)} | ({"track": chance.choice(TRACKS)} if self._often(0.7) else {})
        return {"kind": "Pod", "metadata": {"name": name, "labels": labels}, "spec": spec}

    def pod_with_preferences(self, name):
        """Small, so that it has several nodes to choose from."""
        chance, pod = self._chance, self.pod(name, rules=0)
        spec = o.pod_spec(cpu=chance.choice([None, "100m", "300m"]), memory=chance.choice([None, "1Gi"]))
        spec["tolerations"] = o.tolerate(*chance.choice([["dedicated"], ["dedicated", "old"]]))

        def some(field, make):
            terms = range(chance.choice([0, 0, 0, 1, 2]))
            return {PREFERRED: [{"weight": chance.randint(1, 100), field: make()} for _ in terms]}

        def pool():
            return {"matchExpressions": [o.expression(o.POOL, "In", chance.choice(["x", "y"]))]}

        spec["affinity"] = {
            "nodeAffinity": some("preference", pool),
            "podAffinity": some("podAffinityTerm", self._term)
            | {REQUIRED: [self._term()] * self._often(0.15)},
            "podAntiAffinity": some("podAffinityTerm", self._term),
        }
        soft = {"whenUnsatisfiable": "ScheduleAnyway", "minDomains": None}
        spec["topologySpreadConstraints"] = [each | soft for each in self._constraints() if self._often(0.4)]
        return pod | {"spec": spec}

    def _often(self, share):
        return self._chance.random() < share

    def _node(self, name):
        chance = self._chance
        return o.node(
            name,
            pool=chance.choice(["x", "y"]),
            zone=chance.choice(["1", "1", "2", "2", "3", None]),
            labels={"rack": chance.choice(["r", "s", "s", None])},
            taints=["dedicated"] * self._often(0.2)
            + ["node.kubernetes.io/unschedulable"] * self._often(0.05),
            cordoned=self._often(0.1),
            cpu=chance.choice(["2", "4"]),
            pods=chance.choice(["4", "110", "110"]),
        )

    def _init_containers(self):
        sidecar = o.container("sidecar", cpu="200m") | {"restartPolicy": "Always", "ports": [self._port(81)]}
        return self._chance.sample([sidecar, o.container("setup", cpu="1")], self._chance.randint(1, 2))

    def _port(self, number=80):
        address = self._chance.choice(["", "", "0.0.0.0", "127.0.0.1", "127.0.0.2"])
        protocol = self._chance.choice(["TCP", "TCP", "UDP"])
        return {"containerPort": number, "hostPort": number, "hostIP": address, "protocol": protocol}

    def _selector(self):
        chance, app = self._chance, self._chance.choice(APPS)
        operator = chance.choice(["In", "NotIn", "Exists", "DoesNotExist"])
        values = chance.sample(APPS, 2) if operator.endswith("In") else ()
        by_expression = {"matchExpressions": [o.expression("app", operator, *values)]}
        return chance.choices([{"matchLabels": {"app": app}}, by_expression, {}, None], [12, 5, 1, 1])[0]

    def _term(self):
        chance = self._chance
        term = {"topologyKey": chance.choice(KEYS), "labelSelector": self._selector()}
        if term["labelSelector"] is not None and self._often(0.3):
            term[chance.choice(["matchLabelKeys", "mismatchLabelKeys"])] = ["track"]
        if self._often(0.2):
            term["namespaces"] = [chance.choice(self._namespaces)]
        if self._often(0.3):
            term["namespaceSelector"] = chance.choice([{}, *({"matchLabels": {"team": t}} for t in TEAMS)])
        return term

    def _constraints(self):
        chance, constraints = self._chance, []
        for key in dict.fromkeys(chance.choices(KEYS, k=chance.choice([1, 1, 2]))):
            rule = {
                "topologyKey": key,
                "maxSkew": chance.choice([1, 1, 2]),
                "labelSelector": self._selector(),
            }
            rule |= {"whenUnsatisfiable": "DoNotSchedule", "minDomains": chance.choice([None, None, 3, 8])}
            for policy in ("nodeAffinityPolicy", "nodeTaintsPolicy"):
                rule[policy] = chance.choice([None, "Honor", "Ignore"])
            if rule["labelSelector"] is not None and self._often(0.3):
                rule["matchLabelKeys"] = ["track"]
            constraints.append(rule)
        return constraints
