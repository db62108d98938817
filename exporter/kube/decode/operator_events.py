"""Finds the API server's refusal of a pod in an operator's event.

Each operator has a reason and a wording of its own, but all of them quote the API server's error. Anyone may
write an event, so every repetition in a pattern is bounded or cannot backtrack.
"""

import re
from typing import NamedTuple

OTHER_KINDS = (
    *("Pod", "Node", "PersistentVolumeClaim", "PersistentVolume", "Service", "Endpoints", "Ingress"),
    *("Deployment", "CronJob", "HorizontalPodAutoscaler", "PodDisruptionBudget", "ConfigMap"),
    *("Workload", "PodGroup", "NodeClaim", "NodePool"),
)
"""Kinds that often have warnings, and create no pods themselves."""
OTHER_REASONS = (
    *("BackoffLimitExceeded", "DeadlineExceeded", "FailedDaemonPod", "FailedPlacement", "FailedDelete"),
    *("RecreatingFailedPod", "PolicyViolation"),
    # A run of Tekton, Argo or Spark has ended, so it waits for nothing.
    *("Failed", "WorkflowFailed", "WorkflowNodeError", "WorkflowNodeFailed", "SparkApplicationFailed"),
)
TEKTON_REASON = "ExceededResourceQuota"
"""The only refusal whose event has the type Normal."""
LONGEST_SILENCE = 1000 + 80
"""Operators double their delay at each failure, up to 1,000 s."""

_BUILT_IN = {"ReplicaSet", "ReplicationController", "StatefulSet", "DaemonSet", "Job", *OTHER_KINDS}
_LONGEST_WRAPPER, _LONGEST_ERROR, _MOST_PODS = 16 << 10, 2000, 9999

# The errors of webhooks name no resource.
_ERROR = (
    r'(?<![\w.-])(?P<resource>[\w.-]{1,100}+)(?: \\?"[^"\\\s]{0,253}+\\?")? is (?:forbidden|invalid): '
    r"|(?:Internal error occurred: )?failed calling (?:admission )?webhook |admission webhook "
    r"|exceeded quota: |failed quota: |violates PodSecurity |ValidatingAdmissionPolicy '"
)
# What follows the error: OpenKruise's copy of the pod, Java's copy of the status, and its stack.
_AFTER_THE_ERROR = r", pod: \{|\.? Received status: |\n\s{1,8}at | failed to create pod \S{1,253}, err: "
_NO_REFUSAL = (
    r'[^:]*+: (?:User "[^"]*+" cannot (?!create resource "pods")|spec: Forbidden: pod updates '
    r"|(?:error looking up service account \S++ )?(?:etcdserver: |context |Timeout: |not yet ready ))"
)
_CREATES = r"(?i)(?<![\w-])creat(?:e|ing)(?![\w-])"
_A_POD = (
    r"(?i)(?: (?!claim|pvc|for)[a-z0-9]{1,20}){0,3}? pods?"
    r"(?![\w-]| ?(?:group|disruption|monitor|template|security))"
)
_OTHER_VERB = r"(?i)(?<![\w-])(?:updat|patch|resiz|delet|evict)(?:e|ing)?(?![\w-])"


class PodRefusal(NamedTuple):
    error: str
    """The API server's, without the operator's words around it."""
    pods: int

    @property
    def message(self) -> str:
        """A short message that says the same. The operator's own may hold a whole pod."""
        return f"Error creating {self.pods} pods: {self.error}"


def is_custom(api_version: str, kind: str) -> bool:
    """The group of a CRD has a dot in its name, and those of the built-in controllers have none."""
    return "." in api_version or (not api_version and kind not in _BUILT_IN)


def refusal_in(kind: str, event_type: str, reason: str, message: str) -> PodRefusal | None:
    """For an event about a custom resource. `None` unless it says that admission refused to create a pod."""
    if kind in OTHER_KINDS or reason in OTHER_REASONS or (event_type == "Normal" and reason != TEKTON_REASON):
        return None
    if not (found := re.search(_ERROR, message[:_LONGEST_WRAPPER])):
        return None
    wrapper, error = message[: found.start()], _error_at(found.start(), message)
    if found["resource"]:
        is_refusal = found["resource"] in {"pods", "Pod"} and not _is_of_another_verb(reason, wrapper)
    else:
        is_refusal = _creates_a_pod(reason, wrapper)
    if not is_refusal or re.match(_NO_REFUSAL, error):
        return None
    return PodRefusal(error, _pods_in(wrapper, message))


def _error_at(start: int, message: str) -> str:
    error = message[start : start + _LONGEST_ERROR]
    if 'Message:"' in message[max(0, start - 40) : start]:  # Volcano prints the error as a Go value.
        quoted = re.split(r'(?<!\\)"', error, maxsplit=1)[0]
        error = re.sub(r"\\(.)", lambda escape: " " if escape[1] in "nt" else escape[1], quoted)
    return re.split(_AFTER_THE_ERROR, error, maxsplit=1)[0].rstrip()


def _is_of_another_verb(reason: str, wrapper: str) -> bool:
    words = f"{re.sub('(?=[A-Z])', ' ', reason[:200])} {wrapper}"
    return bool(re.search(_OTHER_VERB, words)) and not re.search(_CREATES, words)


def _creates_a_pod(reason: str, wrapper: str) -> bool:
    """Errors are wrapped from the inside out, so the last thing that was to be created is what failed."""
    if re.search(r"POST at: \S{1,400}/pods\. ", wrapper):  # The Java client, as Spark uses it.
        return True
    _, *objects = re.split(_CREATES, wrapper)
    if objects and not objects[-1].startswith(":"):
        return bool(re.match(_A_POD, objects[-1]))
    # Kubernetes' own code for creating pods, which operators import, says only "Error creating".
    is_imported = reason == "FailedCreate" and wrapper.endswith("Error creating: ")
    return is_imported or bool(re.search(r"Create[A-Za-z]{0,20}Pods?$", reason[:200]))


def _pods_in(wrapper: str, message: str) -> int:
    """Volcano lists each pod that failed, and some may have failed for a passing reason."""
    if stated := re.search(r"creat(?:e|ing) ([1-9]\d{0,3}) pods: $", wrapper):
        return int(stated[1])
    each_pod = re.split(r"failed to create pod (\S{1,253}), err: ", message, maxsplit=_MOST_PODS)[1:]
    errors = zip(each_pod[::2], each_pod[1::2], strict=True)
    signs = " is forbidden: ", " is invalid: ", "webhook "
    return len({pod for pod, error in errors if any(sign in error for sign in signs)}) or 1
