"""Every rule, in the order in which they run."""

from exporter.rules import (
    dynamic_resources,
    extended_resources,
    inter_pod_affinity,
    inter_pod_anti_affinity,
    node_affinity,
    node_allocatable,
    node_ports,
    node_resources_fit,
    node_unschedulable,
    node_volume_limits,
    pod_topology_spread,
    scheduling_gates,
    taint_toleration,
    topology_key,
    volume_binding,
    volume_provisioning,
    volume_restrictions,
    volume_zone,
)
from exporter.rules.framework.rule import Phase

RULES = (
    # Phase.POD
    scheduling_gates.RULE,
    volume_binding.RULE,
    dynamic_resources.CLAIMS,
    # Phase.NODES. This is not the scheduler's order: the rules that tell which nodes the pod is meant for
    # come first, so that the other filters run on those nodes.
    node_affinity.RULE,
    volume_zone.RULE,
    extended_resources.RULE,
    dynamic_resources.PUBLISHED,
    volume_provisioning.PREFERENCE,
    taint_toleration.RULE,
    node_allocatable.RULE,
    topology_key.PREFERENCE,
    node_unschedulable.RULE,
    topology_key.RULE,
    volume_provisioning.RULE,
    # Phase.OTHER_PODS
    inter_pod_affinity.RULE,
    volume_restrictions.RULE,
    node_resources_fit.RULE,
    node_ports.RULE,
    node_volume_limits.RULE,
    inter_pod_anti_affinity.RULE,
    pod_topology_spread.RULE,
    dynamic_resources.FREE,
)
RULES_BY_PHASE = {phase: [rule for rule in RULES if rule.phase is phase] for phase in Phase}
RULE_BY_CAUSE = {rule.cause: rule for rule in RULES if rule.cause}
READ_BY_RULES = [kind for rule in RULES for kind in rule.reads]
