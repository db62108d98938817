"""The Pod Security Standards, in their latest version, which is the strictest."""

from collections.abc import Iterator

from exporter.model.controllers import PodTemplate
from exporter.model.pod_spec import Spec, containers
from exporter.model.policies import Namespace

_USUAL_CAPABILITIES = {
    *("AUDIT_WRITE", "CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "MKNOD", "NET_BIND_SERVICE"),
    *("SETFCAP", "SETGID", "SETPCAP", "SETUID", "SYS_CHROOT"),
}
_SELINUX_TYPES = {"", "container_t", "container_init_t", "container_kvm_t", "container_engine_t"}
_SAFE_SYSCTLS = {
    "kernel.shm_rmid_forced",
    *(
        f"net.ipv4.ip_{name}"
        for name in ("local_port_range", "local_reserved_ports", "unprivileged_port_start")
    ),
    *(f"net.ipv4.tcp_{name}" for name in ("syncookies", "fin_timeout", "rmem", "wmem")),
    *(f"net.ipv4.tcp_keepalive_{name}" for name in ("time", "intvl", "probes")),
    "net.ipv4.ping_group_range",
}
_RESTRICTED_VOLUMES = {
    *("name", "configMap", "csi", "downwardAPI", "emptyDir", "ephemeral", "image"),
    *("persistentVolumeClaim", "projected", "secret"),
}
_CONFINED = {"RuntimeDefault", "Localhost"}


def level_of(namespace: Namespace) -> str:
    return dict(namespace.labels).get("pod-security.kubernetes.io/enforce", "privileged")


def violations(spec: Spec, template: PodTemplate, level: str) -> list[str]:
    """What the level forbids and the pod has."""
    if level == "privileged":
        return []
    broken = _baseline(spec, template) | ({} if level == "baseline" else _restricted(spec))
    return [name for name, is_broken in broken.items() if is_broken]


def _context(owner: Spec) -> Spec:
    return owner.get("securityContext") or {}


def _inside(context: Spec, name: str) -> Spec:
    return context.get(name) or {}


def _handlers(container: Spec) -> Iterator[Spec]:
    probes = (_inside(container, f"{name}Probe") for name in ("liveness", "readiness", "startup"))
    hooks = (_inside(_inside(container, "lifecycle"), name) for name in ("postStart", "preStop"))
    return (_inside(each, how) for each in (*probes, *hooks) for how in ("httpGet", "tcpSocket"))


def _baseline(spec: Spec, template: PodTemplate) -> dict[str, object]:
    everyone = containers(spec)
    contexts = [_context(each) for each in (spec, *everyone)]
    profiles = (_inside(each, name) for each in contexts for name in ("seccompProfile", "appArmorProfile"))
    selinux = (_inside(each, "seLinuxOptions") for each in contexts)
    added = {name for each in contexts for name in _inside(each, "capabilities").get("add") or ()}
    return {
        "host namespaces": any(spec.get(name) for name in ("hostNetwork", "hostPID", "hostIPC")),
        "hostPath volumes": any("hostPath" in volume for volume in spec.get("volumes") or ()),
        "host ports": any(port.get("hostPort") for each in everyone for port in each.get("ports") or ()),
        "privileged containers": any(
            each.get("privileged") or _inside(each, "windowsOptions").get("hostProcess") for each in contexts
        ),
        "added capabilities": added - _USUAL_CAPABILITIES,
        "unconfined profiles": any(each.get("type") == "Unconfined" for each in profiles)
        or "unconfined" in template.apparmor_profiles,
        "SELinux options": any(
            each.get("user") or each.get("role") or each.get("type", "") not in _SELINUX_TYPES
            for each in selinux
        ),
        "an unmasked /proc": any(each.get("procMount", "Default") != "Default" for each in contexts),
        "unsafe sysctls": {each.get("name") for each in contexts[0].get("sysctls") or ()} - _SAFE_SYSCTLS,
        "probes of other hosts": any(handler.get("host") for each in everyone for handler in _handlers(each)),
    }


def _restricted(spec: Spec) -> dict[str, object]:
    pod, contexts = _context(spec), [_context(each) for each in containers(spec)]
    on_linux = _inside(spec, "os").get("name") != "windows"
    capabilities = [_inside(each, "capabilities") for each in contexts]
    inherited = [pod | each for each in contexts]
    return {
        "its kinds of volume": any(each.keys() - _RESTRICTED_VOLUMES for each in spec.get("volumes") or ()),
        "running as root": pod.get("runAsNonRoot") is False
        or any(not each.get("runAsNonRoot") for each in inherited)
        or any(each.get("runAsUser") == 0 for each in (pod, *contexts)),
        "privilege escalation": on_linux
        and any(each.get("allowPrivilegeEscalation") is not False for each in contexts),
        "keeping capabilities": on_linux
        and any(
            "ALL" not in (each.get("drop") or ()) or set(each.get("add") or ()) - {"NET_BIND_SERVICE"}
            for each in capabilities
        ),
        "running without a seccomp profile": on_linux
        and any(_inside(each, "seccompProfile").get("type") not in _CONFINED for each in inherited),
    }
