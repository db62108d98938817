"""The chart's values.schema.json, made from values.yaml so that the two cannot differ."""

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

# By the last part of a value's path, where the default does not tell all that is allowed.
SPECIAL = {
    "global": OPEN,  # A parent chart passes all of its own.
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
    "open": {"type": ["boolean", "null"]},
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
    return only() | {"properties": {key: SPECIAL.get(key) or _describe(item) for key, item in value.items()}}


def schema(values):
    described = _describe(values)
    described["properties"]["enabled"] = PLAIN[bool]  # A parent chart's condition lands here.
    return {"$schema": "http://json-schema.org/draft-07/schema#", **described}
