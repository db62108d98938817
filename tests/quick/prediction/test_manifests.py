"""What `check -f` takes, and what it says of input that is not valid."""

import json
from random import Random

import pytest
import yaml

from exporter.kube.manifests.files import manifests_in
from exporter.model.manifests import at
from lab import objects as o
from tests.situations.predicting import as_yaml, run

WEB = """\
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: 2
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
        - name: app
          image: example.invalid/app
          resources:
            requests:
              cpu: 500m
"""
RESOURCES = "Deployment web: spec.template.spec.containers[0].resources"
SERVICE = "apiVersion: v1\nkind: Service\nmetadata: {name: web}\n"
OBJECTS = [
    yaml.safe_load(WEB),
    yaml.safe_load(SERVICE),
    *yaml.safe_load_all(as_yaml(o.job("large", cpu="9"))),
]
YAML, LIST = yaml.safe_dump_all(OBJECTS), {"apiVersion": "v1", "kind": "List", "items": OBJECTS}
FORMS = {
    "as Helm writes it": "---\n# Source: empty.yaml\n---\n" + YAML + "---\n",
    "a List": yaml.safe_dump(LIST),
    "a List in a List": json.dumps(LIST | {"items": [LIST]}),
    "a DeploymentList": json.dumps(
        {
            "apiVersion": "apps/v1",
            "kind": "DeploymentList",
            "items": [{k: OBJECTS[0][k] for k in ("metadata", "spec")}],
        }
    )
    + json.dumps(OBJECTS[2]),
    "JSON with tabs, one after another": "\n".join(json.dumps(each, indent="\t") for each in OBJECTS),
    "JSON with --- between": "\n---\n".join(map(json.dumps, OBJECTS)),
    "jq's array": json.dumps(OBJECTS),
    "with CRLF and a byte order mark": YAML.replace("\n", "\r\n").encode("utf-8-sig"),
    "from Windows PowerShell": YAML.replace("\n", "\r\n").encode("utf-16"),
    "pasted from a page": f"```yaml\n{YAML}```\n".replace(": ", ":\xa0"),
    "with what only looks like a number or a quantity": YAML.replace(
        "  name: web\nspec:\n  replicas: 2",
        "  name: web\n  labels: {capacity: spot}\n  annotations: {at: 12:30:00, arrow: <<}\n"
        "spec:\n  replicas: 2.0\n  minReadySeconds: 0o17",
    ).replace("500m", "' 500m '"),
    "everything twice": f"{YAML}---\n{YAML}",
    "with empty fields": YAML.replace("  replicas: 2", "  replicas: 2\n  strategy:").replace(
        "  name: web\n", "  name: web\n  labels:\n"
    ),
    "from kubectl get": YAML.replace(
        "  name: web\nspec:",
        "  name: web\n  uid: abc\n  creationTimestamp: 2026-01-01T00:00:00Z\nstatus: {replicas: 9}\nspec:",
    ),
}


@pytest.fixture
def check(cluster):
    dump = cluster(o.node("only")).dump
    return lambda *flags, stdin="": run("check", "-n", "shop", "--dump", dump, "-ojson", *flags, stdin=stdin)


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_verdicts(check, form):
    assert check("-f", "-", stdin=FORMS[form]).verdicts == {"web": "fits", "large": "stuck"}


def test_files_folders_and_standard_input_are_taken_together(check, tmp_path):
    (folder := tmp_path / "app" / "jobs").mkdir(parents=True)
    (folder.parent / "web.yml").write_text(WEB)
    (folder.parent / "README.md").write_text("not: [yaml")
    (folder / "job.json").write_text(json.dumps(OBJECTS[2]))
    piped = as_yaml(o.deployment("piped", 1))

    assert check("-f", folder.parent).verdicts.keys() == {"web"}
    assert check("-R", "-f", folder.parent).verdicts.keys() == {"web", "large"}
    assert check("-f", folder.parent, "-f", "-", "-f", folder / "job.json", stdin=piped).verdicts.keys() == {
        "web",
        "piped",
        "large",
    }


@pytest.mark.parametrize(
    ("marker", "hint"), [("Chart.yaml", "helm template"), ("kustomization.yaml", "kubectl kustomize")]
)
def test_a_folder_that_is_yet_to_be_rendered_is_refused(check, tmp_path, marker, hint):
    (tmp_path / marker).write_text("name: shop")

    assert hint in check("-f", tmp_path).errors


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("replicas: 2", "replicas: two", "6: Deployment web: spec.replicas: expected a whole number"),
        ("replicas: 2", "replicas: -1", "6: Deployment web: spec.replicas: must not be negative"),
        (
            "replicas: 2",
            "replica: 2",
            "6: Deployment web: spec.replica: unknown field: did you mean replicas?",
        ),
        ("replicas: 2", "nodeSelector: {}", "6: Deployment web: spec.nodeSelector: unknown field"),
        ("replicas: 2", "strategy: {type: Rolling}", "6: Deployment web: spec.strategy.type: must be one of"),
        (
            "replicas: 2",
            "strategy: {rollingUpdate: {maxSurge: 0, maxUnavailable: 0%}}",
            "6: Deployment web: spec.strategy.rollingUpdate.maxUnavailable: may not be 0",
        ),
        (
            "replicas: 2",
            "strategy: {rollingUpdate: {maxSurge: lots}}",
            "6: Deployment web: spec.strategy.rollingUpdate.maxSurge: expected",
        ),
        (
            "500m",
            "half",
            f"18: {RESOURCES}.requests.cpu: expected a quantity",
        ),
        (
            "cpu: 500m",
            "memory: 1GB",
            f"18: {RESOURCES}.requests.memory: expected a quantity",
        ),
        (
            "cpu: 500m",
            "a.io/gpu: 1",
            f"18: {RESOURCES}.requests[a.io/gpu]: an extended",
        ),
        (
            "cpu: 500m",
            "cpu: 2\n            limits: {cpu: 1}",
            f"18: {RESOURCES}.requests.cpu: is above its limit",
        ),
        (
            "          image: example.invalid/app\n",
            "",
            "14: Deployment web: spec.template.spec.containers[0].image: is required",
        ),
        (
            "        - name",
            "          name",
            "13: Deployment web: spec.template.spec.containers: expected a list",
        ),
        (
            "labels: {app: web}",
            "labels: {app: wbe}",
            "11: Deployment web: spec.template.metadata.labels: spec.selector does not match",
        ),
        (
            "labels: {app: web}",
            "labels: {app: web, tier: 1}",
            "11: Deployment web: spec.template.metadata.labels.tier: expected a string",
        ),
        ("apps/v1", "extensions/v1beta1", "1: Deployment web: apiVersion: must be apps/v1"),
        ("apps/v1", "v1", "1: Deployment web: apiVersion: must be apps/v1"),
        ("Deployment", "deployment", "2: deployment web: kind: did you mean Deployment?"),
        ("apps/v1", "aps/v1", "1: Deployment web: apiVersion: must be apps/v1"),
        ("Deployment", "Deploy", "2: Deploy web: kind: Kubernetes has no such workload"),
        (
            "matchLabels: {app: web}",
            "matchExpressions: [{key: a, operator: in}]",
            "8: Deployment web: spec.selector.matchExpressions[0].operator",
        ),
        ("replicas: 2", "minReadySeconds: 700", "6: Deployment web: spec.minReadySeconds: must be below"),
        ("kind: Deployment\n", "", "1: kind: is required"),
        ("  name: web\n", "  labels: {}\n", "3: Deployment: metadata.name: is required"),
        ("  name: web\n", "  name: Web\n", "4: Deployment Web: metadata.name: may have only"),
        ("cpu: 500m\n", f"cpu: 500m\n{SERVICE}", "20: kind: a second one, so --- is missing"),
    ],
)
def test_a_manifest_that_is_not_valid_gets_its_file_line_and_field(check, tmp_path, old, new, said):
    (file := tmp_path / "app.yaml").write_text(WEB.replace(old, new))

    result = check("-f", file)

    assert (result.status, result.output) == (1, "")
    assert result.errors.startswith(f"pending-pods-exporter: {file}:{said}")


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "no objects in standard input"),
        ("# nothing\n---\n", "no objects in standard input"),
        ("Error: chart not found", "<stdin>:1: kind: is required"),
        ("just words", "<stdin>:1: expected an object"),
        (WEB.replace("  replicas", "\treplicas"), "<stdin> is not JSON or YAML at line 6"),
        (WEB.replace("2", "{{ .Values.replicas }}"), "yet to be rendered"),
        ("[" * 200 + "]" * 200, "nests or repeats"),
        (
            "a: &a ["
            + "x," * 99
            + "]\n"
            + "".join(f"{b}: &{b} [{f'*{a},' * 99}]\n" for a, b in zip("abcd", "bcde", strict=True)),
            "nests or repeats",
        ),
    ],
    ids=range(8),
)
def test_input_that_is_no_manifest_gets_a_message(check, text, said):
    result = check("-f", "-", stdin=text)

    assert result.status == 1
    assert said in result.errors


def test_no_message_quotes_a_secret(check):
    secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\nstringData:\n  key: hunter2: x\n"
    variable = WEB.replace(
        "          resources:", "          env: [{name: PIN, value: 424242}]\n          resources:"
    )

    errors = [check("-f", "-", stdin=text).errors for text in (secret, variable)]

    assert "at line 5" in errors[0]
    assert "env[0].value: expected a string" in errors[1]
    assert not any(word in each for each in errors for word in ("hunter2", "424242"))


def test_a_field_of_a_newer_release_can_be_let_through_and_is_not_modelled(check):
    newer = WEB.replace("      containers:", "      placement: somewhere\n      containers:")

    assert "--no-strict-fields" in check("-f", "-", stdin=newer).errors
    result = check("-f", "-", "--no-strict-fields", stdin=newer)
    assert (result.verdicts, "spec.placement is not modelled" in result.notes) == ({"web": "unknown"}, True)


@pytest.mark.parametrize(
    ("version", "kind", "spec", "is_listed"),
    [
        ("argoproj.io/v1alpha1", "Rollout", {"template": {}}, True),
        ("helm.toolkit.fluxcd.io/v2", "HelmRelease", {}, True),
        ("example.com/v1", "Widget", None, True),
        ("example.com/v1", "Deployment", {}, True),
        ("apps.openshift.io/v1", "DeploymentConfig", {"replicas": 1}, True),
        ("jobset.x-k8s.io/v1alpha2", "JobSet", {}, True),
        ("serving.knative.dev/v1", "Configuration", {"template": {"spec": {"containers": [{}]}}}, True),
        ("nvidia.com/v1", "ClusterPolicy", {}, True),
        ("kyverno.io/v1", "ClusterPolicy", {}, False),
        ("monitoring.coreos.com/v1", "ServiceMonitor", {}, False),
        ("cert-manager.io/v1", "Certificate", {}, False),
        ("networking.k8s.io/v1", "Ingress", {}, False),
    ],
)
def test_a_kind_that_may_make_pods_is_unknown_and_never_left_out(check, version, kind, spec, is_listed):
    text = json.dumps({"apiVersion": version, "kind": kind, "metadata": {"name": "it"}, "spec": spec})

    result = check("-f", "-", stdin=text)

    assert (result.status, result.verdicts) == (0, {"it": "unknown"} if is_listed else {})
    assert check("-f", "-", "--strict", stdin=text).status == 3 * is_listed


@pytest.mark.parametrize("flags", [[], ["-f", ""], ["-f", "-", "--dump", "-"]])
def test_flags_that_name_no_manifests_are_a_usage_error(flags):
    assert run("check", *flags).status == 2


def paths_in(value, path=()):
    items = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    return [path, *(each for step, inner in items for each in paths_in(inner, (*path, step)))]


def test_each_field_is_found_on_its_line_in_yaml_and_in_json():
    for text in YAML, json.dumps(LIST, indent=1), "\n\n".join(json.dumps(each, indent=2) for each in OBJECTS):
        lines = text.split("\n")
        for manifest in manifests_in(text, "app"):
            named = [path for path in paths_in(manifest.body) if path and isinstance(path[-1], str)]
            assert all(path[-1] in lines[manifest.line_of(path) - 1] for path in named)


def test_a_value_of_any_type_in_any_field_gives_a_verdict_or_a_message(check):
    random = Random(20261231)
    spec = {
        "cpu": "1",
        "port": 80,
        "affinity": o.apart_from("a"),
        "tolerations": o.tolerate("a"),
        "claim": "disk",
    }
    limits = {
        "kind": "LimitRange",
        "metadata": {"name": "l"},
        "spec": {"limits": [{"type": "Container", "max": {"cpu": "2"}}]},
    }
    workloads = (
        o.stateful_set("a", 1, claims=[o.claim("data")], **spec),
        o.cron_job("b"),
        o.pod("c", topologySpreadConstraints=o.spread("c")),
    )
    whole = list(
        yaml.safe_load_all(
            as_yaml(*workloads, o.quota({"pods": "5"}), o.claim("disk"), o.volume("v"), limits)
        )
    )
    for _ in range(120):
        objects = json.loads(json.dumps(whole))
        *around, step = random.choice(paths_in(objects)[1:])
        at(objects, *around)[step] = random.choice(
            [None, "", "\x1b[2J", -1, 1e99, True, [], {}, [None], [[]], {"a": {}}]
        )

        result = check("-f", "-", stdin=json.dumps(objects))

        assert result.status in {0, 1, 3}
        assert "\x1b" not in result.output + result.errors
