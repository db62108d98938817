"""What is derived from the chart's values.yaml, so that the two cannot differ: its schema and its keys."""

DURATION = {"type": "string", "pattern": r"^([0-9]+(ms|[smhd]))+$"}
OPTIONAL_DURATION = {"type": "string", "pattern": r"^([0-9]+(ms|[smhd]))*$"}
NAMES = {"type": ["array", "string"], "items": {"type": "string"}}
NUMBER_OR_PERCENT = {"type": ["integer", "string"], "pattern": "^([0-9]+%?)?$"}
MATCHER = r'\s*[a-zA-Z_][a-zA-Z0-9_]*\s*(=|!=|=~|!~)\s*("([^"\\]|\\.)*"|' + r"'[^']*')\s*"
SELECTOR = {"type": "string", "pattern": rf"^\s*\{{?({MATCHER}(,{MATCHER})*,?\s*)?\}}?\s*$"}
ADDRESS = {"type": "string", "pattern": r"^(https?://[^\s?#]+)?$"}
OPEN = {"type": "object"}


def only(*keys):
    return {"type": "object", "additionalProperties": False, "properties": {key: {} for key in keys}}


PROBE = only(
    *("httpGet", "tcpSocket", "exec", "grpc", "initialDelaySeconds", "periodSeconds", "timeoutSeconds"),
    *("failureThreshold", "successThreshold", "terminationGracePeriodSeconds"),
)

# The schemas that cannot be inferred from a default, by the last key in the value's path.
SPECIAL = {
    "global": OPEN,  # As a subchart, it is given all of its parent's global values.
    "labels": OPEN,
    "securityContext": OPEN,
    "containerSecurityContext": OPEN,
    "affinity": only("nodeAffinity", "podAffinity", "podAntiAffinity"),
    "resources": only("requests", "limits", "claims"),
    **dict.fromkeys(("startupProbe", "livenessProbe", "readinessProbe"), PROBE),
    **dict.fromkeys(("namespaces", "namespacesDenylist", "lifecycleTaints"), NAMES),
    **dict.fromkeys(("labelsAllowlist", "workloadLabels"), NAMES),
    **dict.fromkeys(("externalUrl", "grafanaUrl"), ADDRESS),
    **dict.fromkeys(("overdueAfter", "resyncPeriod"), DURATION),
    **dict.fromkeys(("for", "keepFiringFor", "interval", "scrapeTimeout"), OPTIONAL_DURATION),
    **dict.fromkeys(("minAvailable", "maxUnavailable"), NUMBER_OR_PERCENT),
    **dict.fromkeys(("jobSelector", "muteSelector"), SELECTOR),
    "statusNamespace": {"type": "string", "pattern": "^[a-z0-9]([a-z0-9-]*[a-z0-9])?$"},
    "statusConfigMap": {"type": "string", "pattern": "^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$"},
    "open": {"type": "boolean"},
    "tag": {"type": ["string", "integer"]},
    "pullPolicy": {"enum": ["Always", "IfNotPresent", "Never"]},
    "logLevel": {"enum": ["debug", "info", "warning", "error"]},
    "pathType": {"enum": ["Prefix", "Exact", "ImplementationSpecific"]},
    "type": {"enum": ["ClusterIP", "NodePort", "LoadBalancer"]},
}
PLAIN = {
    bool: {"type": "boolean"},
    int: {"type": "integer", "minimum": 0},
    str: {"type": "string"},
    list: {"type": "array"},
}


def _describe(value):
    if not isinstance(value, dict):
        return PLAIN[type(value)]
    if not value:
        return OPEN
    properties = {key: _or_null(SPECIAL.get(key) or _describe(item)) for key, item in value.items()}
    return only() | {"properties": properties}


def _or_null(described):
    """A user removes a default by setting it to null. Helm usually drops such a key before it validates the
    values, but under `--reuse-values` it leaves the null in place."""
    if "enum" in described:
        return {"enum": [*described["enum"], None]}
    types = described["type"]
    return described | {"type": [*([types] if isinstance(types, str) else types), "null"]}


def schema(values):
    described = _describe(values)
    # A parent chart switches a subchart on with `condition: NAME.enabled`, which Helm passes on as a value.
    described["properties"]["enabled"] = PLAIN[bool]
    return {"$schema": "http://json-schema.org/draft-07/schema#", **described}


def paths(values, prefix=""):
    """The dotted path of each value that the templates may rely on, a section before the keys inside it.

    What is inside a section in SPECIAL, such as `resources`, is the user's to choose.
    """
    for key, value in values.items():
        if value is not None:
            yield prefix + key
        if isinstance(value, dict) and key not in SPECIAL:
            yield from paths(value, f"{prefix}{key}.")
