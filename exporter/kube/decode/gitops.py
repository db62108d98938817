"""The GitOps tools and package managers that apply an object, and so would undo a patch to it."""

from exporter.kube.decode.common import FullMetadata

_TOOL_BY_MARK = {
    "argocd.argoproj.io/tracking-id": "Argo CD",
    "argocd.argoproj.io/instance": "Argo CD",
    "kustomize.toolkit.fluxcd.io/name": "Flux",
    "helm.toolkit.fluxcd.io/name": "Flux",
    "argocd.argoproj.io/hook": "Argo CD",
    "meta.helm.sh/release-name": "Helm",
    "helm.sh/hook": "Helm",
    "objectset.rio.cattle.io/id": "Fleet",
    "kapp.k14s.io/app": "kapp",
    "configmanagement.gke.io/managed": "Config Sync",
    "addonmanager.kubernetes.io/mode": "the addon manager",
}
_TOOL_BY_NAME = {
    "argocd": "Argo CD",
    "kustomize-controller": "Flux",
    "helm-controller": "Flux",
    "helm": "Helm",
    "terraform": "Terraform",
    "pulumi": "Pulumi",
}


def tools_that_apply(metadata: FullMetadata) -> tuple[str, ...]:
    marks = (metadata.labels or {}) | (metadata.annotations or {})
    tools = [tool for key, tool in _TOOL_BY_MARK.items() if key in marks]
    managers = (each.manager for each in metadata.managed_fields)
    for name in (marks.get("app.kubernetes.io/managed-by", ""), *managers):
        tools += [tool for start, tool in _TOOL_BY_NAME.items() if name.lower().startswith(start)][:1]
    return tuple(dict.fromkeys(tools))
