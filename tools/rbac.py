"""The chart's RBAC rules, from the table of kinds."""

from collections import defaultdict

from exporter.kube.kinds import KINDS, Read

_GRANTS = {
    Read.WATCH: ("list, watch", "", "Watched."),
    Read.GET_IF_NAMESPACED: ("get", "not .Values.rbac.useClusterRole", "The Role's own, for its annotation."),
    Read.GET: ("get", "", "Read one at a time, and only for a pod that is stuck or refused."),
    Read.GET_ON_DEMAND: ("get", ".Values.page.enabled", "Read when someone opens a workload's page."),
    Read.LIST_ON_DEMAND: ("list", ".Values.page.enabled", "Listed when someone opens a workload's page."),
}
"""The verbs, the chart value that asks for them, and why."""


def rules():
    lines = []
    for read, (verbs, condition, why) in _GRANTS.items():
        kinds = [kind for kind in KINDS if read in kind.read]
        local = [
            kind for kind in kinds if kind.is_read_by_namespace or read in Read.GET | Read.GET_IF_NAMESPACED
        ]
        in_a_role, cluster_wide = _rules(local, verbs), _rules([k for k in kinds if k not in local], verbs)
        lines += _only_if(
            condition, [f"# {why}", *in_a_role, *_only_if(".Values.rbac.useClusterRole", cluster_wide)]
        )
    return "\n".join(lines)


def _rules(kinds, verbs):
    plurals = defaultdict(list)
    for kind in kinds:
        plurals[kind.group or '""'].append(kind.plural)
    return [
        f"- apiGroups: [{group}]\n  resources: [{', '.join(names)}]\n  verbs: [{verbs}]"
        for group, names in plurals.items()
    ]


def _only_if(condition, lines):
    return ["{{- if " + condition + " }}", *lines, "{{- end }}"] if condition and lines else lines
