"""Objects that the API server takes from anyone who may create a pod, at and far past the limits."""

from lab import objects as o

WORDS = [
    *(".", "..", "x/y", "%2e", "?watch=1", " ", "\n", '"} 1\n# TYPE a', "\\", "{{ $labels }}", "\x1b[2J\x07"),
    *(
        "<script>alert(1)</script>",
        "\u202e",
        "٣٣٣٣٣٣٣٣",
        "İ" * 200,
        "🐳" * 317,
        "'; rm -r $HOME #",
        "(other)",
    ),
    *("x" * 318, "x" * 70_000),
]
MESSAGES = [
    "0/{n} nodes are available: {n} Insufficient {w}.",
    "0/3 nodes are available: 3 node(s) had untolerated taint {{{w}: {w}}}.",
    'persistentvolumeclaim "{w}" not found',
    'pods "a" is forbidden: exceeded quota: {w}, requested: cpu={n}, used: cpu={q}, limited: cpu={q}',
    'Error creating: pods "a" is forbidden: no PriorityClass with name {w} was found',
    'Error creating: admission webhook "{w}" denied the request: {w}',
    'MountVolume.SetUp failed for volume "{w}" : secret "{w}" not found',
    'Failed to pull image "{w}": {w}',
    'all available instance types exceed limits for nodepool: "{w}"',
    "{w}",
]
NUMBERS = ["0", "3", "9" * 18, "9" * 330, "9" * 5000]
QUANTITIES = ["1n", "1", "8Ei", "9" * 18, "9" * 330, "1e30", "1e400"]
MOMENTS = [f"{year}-01-01T00:00:00Z" for year in ("0001", "1969", "1970", "2999", "9999")]
COUNTS = [1, 1, 2, 30, 999, 1500]
OWNERS = [("batch/v1", "Job"), ("apps/v1", "ReplicaSet"), ("apps/v1", "StatefulSet"), ("v1", "Node")]
EVENT_REASONS = [
    "FailedScheduling",
    "TriggeredScaleUp",
    "NotTriggerScaleUp",
    "Nominated",
    "FailedMount",
    "Failed",
]
WAITING = ["ErrImagePull", "CreateContainerConfigError", "ContainerCreating", "InvalidImageName"]


def message(dice):
    fill = {"n": dice.choice(NUMBERS), "q": dice.choice(QUANTITIES), "w": dice.choice(WORDS)}
    return dice.choice(MESSAGES).format(**fill) * dice.choice([1, 1, 1, 3])


def pod(dice, name):
    """With the status that a second request gives it."""
    made = o.pod(name) | {"status": {"phase": "Pending"}}
    for twist in dice.sample([_owned, _greedy, _choosy, _tolerant, _mounting, _judged, _judged, _bound], 3):
        twist(dice, made)
    return made


def event(dice, about, reason=None):
    made = o.event(about, reason or dice.choice(EVENT_REASONS), message(dice), source=dice.choice(WORDS))
    if dice.random() < 0.3:
        made[dice.choice(["firstTimestamp", "lastTimestamp"])] = dice.choice(MOMENTS)
    if dice.random() < 0.2:
        made["involvedObject"]["name"] = dice.choice(WORDS)
    return made


def _owned(dice, made):
    version, kind = dice.choice([*OWNERS, ("v1", dice.choice(WORDS))])
    owner = {"apiVersion": version, "kind": kind, "name": dice.choice(WORDS), "uid": dice.choice(WORDS)}
    made["metadata"]["ownerReferences"] = [owner | {"controller": True}]


def _greedy(dice, made):
    devices = {f"example.com/d{n}": "9" * dice.choice([1, 15]) for n in range(dice.choice([0, *COUNTS]))}
    made["spec"]["containers"] = [o.container(devices=devices, memory=dice.choice(QUANTITIES), cpu="1n")]


def _choosy(dice, made):
    def term(number):
        values = {"Gt": [str(number)], "Lt": ["9" * 18], "In": [f"v{n}" for n in range(dice.choice([1, 20]))]}
        operator = dice.choice(list(values))
        return o.expression(dice.choice([o.POOL, o.ZONE, f"k{number}"]), operator, *values[operator])

    terms = [term(number) for number in range(dice.choice(COUNTS))]
    separate = o.node_affinity(*({"matchExpressions": [each]} for each in terms))
    made["spec"]["affinity"] = dice.choice([o.matching(*terms), separate])


def _tolerant(dice, made):
    made["spec"]["tolerations"] = o.tolerate(*(f"k{n}" for n in range(dice.choice(COUNTS))))
    made["spec"]["schedulerName"] = dice.choice(WORDS)


def _mounting(dice, made):
    made["spec"]["volumes"] = o.mounting(*(f"c{n}" for n in range(dice.choice(COUNTS))))
    made["spec"]["volumes"][0]["persistentVolumeClaim"]["claimName"] = dice.choice(WORDS)


def _judged(dice, made):
    verdict = {
        "type": "PodScheduled",
        "status": dice.choice(["False", "False", "True"]),
        "message": message(dice),
    }
    verdict |= {
        "reason": dice.choice(["Unschedulable", *WORDS[-3:]]),
        "lastTransitionTime": dice.choice(MOMENTS),
    }
    made["status"]["conditions"] = [verdict]


def _bound(dice, made):
    state = {"waiting": {"reason": dice.choice([*WAITING, dice.choice(WORDS)]), "message": message(dice)}}
    made["spec"]["nodeName"] = "a-0"
    made["spec"]["containers"][0]["image"] = f"i{dice.choice(WORDS)}i"
    made["status"]["containerStatuses"] = [{"name": "app", "image": dice.choice(WORDS), "state": state}]
