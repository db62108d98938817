"""The shipped rules under `promtool test rules`. Series have one sample a minute."""

import subprocess

import pytest
import yaml

from exporter.model import causes
from exporter.model.causes import CAUSES
from lab import ROOT, chart, programs
from tests.situations import queued

SHIPPED = (ROOT / "deploy/prometheus-rules.yaml").read_text()
SHORT_OF_CPU = "pending for too long: resource/insufficient (cpu). Adding nodes would help."
EXPORTER = "http://127.0.0.1:10742"
PORT_FORWARD = (
    " To open the links, run: kubectl -n pending-pods port-forward service/pending-pods-exporter 10742:10742"
)
WEB = "?namespace=shop&workload_type=deployment&workload=web"
END = 60
ALWAYS = range(END)
STUCK, WIDESPREAD = "PendingPodsStuck", "PendingPodsWidespread"
SILENT, BLIND = "PendingPodsSchedulerSilent", "PendingPodsExporterBlind"
QUEUE = "PendingPodsQueueBlocked"


def selector(name, labels):
    return name + "{" + ",".join(f'{key}="{value}"' for key, value in labels.items() if value) + "}"


class Replica:
    """The series of one exporter, as Prometheus would have scraped them."""

    def __init__(self, instance="a", *, up=ALWAYS, stale=(), shard="*", job="ppe", cluster=""):
        self._target, self._up, self._stale = (
            {"cluster": cluster, "job": job, "instance": instance},
            up,
            stale,
        )
        self._samples = {}
        own = {"namespace": "monitoring"}
        self._add("pending_pods_exporter_fresh", own, {m: int(m not in stale) for m in up})
        self._add("pending_pods_exporter_shard_info", own | {"shard": shard}, dict.fromkeys(up, 1))

    def pods(
        self,
        minutes,
        why="resource/insufficient/cpu",
        *,
        count=3,
        since=None,
        helps=None,
        whose=None,
        after=15,
        kind=None,
        **labels,
    ):
        """`since` gives, for a minute, the minute at which the oldest pod began to wait.

        `helps` gives the minutes of each value of `more_nodes_help`, and `whose` is `responsible`.
        Both default to the cause's usual answer. `after` is the annotation's minutes, and `kind` the queue's.
        """
        reason, cause, detail = [*why.split("/"), ""][:3]
        labels = {
            "namespace": "shop",
            "workload_type": "deployment",
            "workload": "web",
            "autoscaler": "none",
            **labels,
        }
        labels |= {"reason": reason, "cause": cause, "detail": detail}
        began = {m: since(m) if since else minutes[0] for m in minutes if m in self._up}
        self._add("pending_pods_by_workload", labels, dict.fromkeys(began, count))
        self._add(
            "pending_pods_since_timestamp_seconds", labels, {m: 60 * start for m, start in began.items()}
        )
        own, default = ({m: count for m, start in began.items() if m - start >= n} for n in (after, 15))
        self._add("pending_pods_overdue", labels, own)
        if differing := own.keys() ^ default.keys():
            self._add("pending_pods_overdue_by_default", labels, {m: default.get(m, 0) for m in differing})
        if kind:
            about = {"namespace": labels["namespace"], "cause": cause, "detail": detail, "queue_kind": kind}
            self._add("pending_pods_blocked_queue_info", about, dict.fromkeys(began, 1))
        usual = next((each for each in CAUSES if (each.reason, each.name) == (reason, cause)), None)
        for answer, when in (helps or {usual.more_nodes_help: began}).items():
            advice = {"more_nodes_help": answer, "responsible": whose or usual.responsible}
            self._add("pending_pods_advice_info", labels | advice, dict.fromkeys(when, 1))
        return self

    def also(self, name, value, **labels):
        self._add(name, {"namespace": "monitoring", **labels}, dict.fromkeys(self._up, value))
        return self

    def _add(self, name, labels, by_minute):
        self._samples.setdefault(selector(name, self._target | labels), {}).update(by_minute)

    @property
    def series(self):
        for name, by_minute in self._samples.items():
            values = [by_minute.get(m, "stale" if m - 1 in by_minute else "_") for m in ALWAYS]
            yield {"series": name, "values": " ".join(map(str, values))}


def alert(name, severity, **labels):
    state = {"alertname": name, "alertstate": "firing", "severity": severity, "responsible": "platform"}
    return selector("ALERTS", state | labels)


def stuck(severity="warning", **labels):
    return alert(
        STUCK, severity, **{"namespace": "shop", "workload_type": "deployment", "workload": "web", **labels}
    )


@pytest.fixture
def promtool(tmp_path):
    def check(replicas, firing, *, rules=SHIPPED, texts=()):
        """`firing` gives each alert's minutes. No other alert may fire at any minute."""
        every_minute = [
            {
                "expr": 'ALERTS{alertstate="firing"}',
                "eval_time": f"{minute}m",
                "exp_samples": [
                    {"labels": name, "value": 1} for name, when in firing.items() if minute in when
                ],
            }
            for minute in ALWAYS
        ]
        test = {
            "interval": "1m",
            "input_series": [series for replica in replicas for series in replica.series],
        }
        test |= {"promql_expr_test": every_minute, "alert_rule_test": list(texts)}
        (tmp_path / "rules.yaml").write_text(rules)
        (tmp_path / "test.yaml").write_text(yaml.safe_dump({"rule_files": ["rules.yaml"], "tests": [test]}))
        command = [programs.monitoring("promtool"), "test", "rules", tmp_path / "test.yaml"]
        result = subprocess.run(command, capture_output=True, text=True)
        assert result.returncode == 0, (result.stdout + result.stderr)[:3000]

    return check


def test_no_alert_for_a_three_minute_scale_up(promtool):
    promtool([Replica().pods(range(5, 8), count=200)], {})


def test_no_alert_for_a_stream_of_short_lived_pods(promtool):
    replica = Replica().pods(ALWAYS, since=lambda minute: minute - 2)
    promtool([replica.pods(ALWAYS, "scheduler/waiting/default-scheduler", since=lambda minute: minute)], {})


@pytest.mark.parametrize(
    "why", ["gated/scheduling_gate/x", "gated/gang", "gated/queued/q", "quota/queue", "startup/image_pull"]
)
def test_no_alert_for_pods_that_are_held_or_starting(promtool, why):
    promtool([Replica().pods(ALWAYS, why)], {})


def test_no_alert_for_muted_placeholders(promtool):
    replica = Replica().pods(ALWAYS, workload="spare", priority_class="placeholder").pods(ALWAYS)
    rules = chart.rules({"muteSelector": '{priority_class="placeholder"}'})

    promtool([replica], {stuck(): range(17, END)}, rules=rules)


def test_it_fires_when_overdue_and_resolves_once_scheduled(promtool):
    promtool([Replica().pods(range(30))], {stuck(): range(17, 35)})


def test_listed_priority_classes_are_critical(promtool):
    replica = (
        Replica()
        .pods(ALWAYS, priority_class="system-node-critical")
        .pods(ALWAYS, workload="b", priority_class="a.b")
    )
    promtool([replica], {stuck("critical"): range(17, END), stuck(workload="b"): range(17, END)})
    promtool(
        [replica],
        {stuck(): range(17, END), stuck("critical", workload="b"): range(17, END)},
        rules=chart.rules({"criticalPriorityClasses": ["a.b"]}),
    )


def page(minute, why, text, more_nodes_help, autoscaler="none", relabelled=None, **others):
    reason, cause, detail = [*why.split("/"), ""][:3]
    labels = {"namespace": "shop", "workload_type": "deployment", "workload": "web", "severity": "warning"}
    annotations = {
        "summary": "A workload's pods have been pending for too long.",
        "description": text + PORT_FORWARD,
        "reason": reason,
        "cause": cause,
        "detail": detail,
        "more_nodes_help": more_nodes_help,
        "autoscaler": autoscaler,
        "node_pool": "",
        "nodes_needed": "",
        "runbook_url": f"{EXPORTER}/runbook{WEB}#{cause}",
        "workload_url": f"{EXPORTER}/workload/shop/deployment/web",
        "explain_command": "pending-pods-exporter explain -n shop deployment/web",
        "dashboard_url": "/d/pending-pods-workload?var-namespace=shop&var-workload=web",
    }
    labels |= {"responsible": "platform"} | (relabelled or {})
    expected = [{"exp_labels": labels, "exp_annotations": annotations | others}]
    return {"eval_time": f"{minute}m", "alertname": STUCK, "exp_alerts": expected}


def test_two_replicas_that_differ_give_one_alert_and_count_once(promtool):
    why = "resource/insufficient/cpu"
    replicas = [
        Replica("a", stale=ALWAYS).pods(ALWAYS, "taint/untolerated/x"),
        Replica("b").pods(ALWAYS, why),
    ]
    replicas.append(Replica("c").pods(ALWAYS, why))
    text = (
        "deployment shop/web has 3 pods pending for too long: resource/insufficient (cpu). "
        "Adding nodes would help."
    )

    promtool(replicas, {stuck(): range(17, END)}, texts=[page(20, why, text, "yes")])


def test_a_new_cause_changes_the_text_and_not_the_alert(promtool):
    why, from_zero = "affinity/no_matching_node/pool", lambda _: 0
    replica = Replica().pods(range(25), count=1)
    for minutes, word in ((range(25, 40), "cannot_help"), (range(40, END), "scaling_up")):
        replica.pods(minutes, why, count=1, since=from_zero, autoscaler=word, whose="platform")
    start = "deployment shop/web has 1 pod pending for too long: affinity/no_matching_node (pool). "
    texts = [
        page(
            25,
            why,
            f"{start}Adding nodes would not help. The autoscaler says that it cannot help.",
            "no",
            "cannot_help",
        ),
        page(40, why, f"{start}The autoscaler is already adding nodes for it.", "no", "scaling_up"),
    ]

    promtool([replica], {stuck(): range(17, END)}, texts=texts)


def test_the_advice_is_the_series_own_and_may_change_within_one_alert(promtool):
    why, start = "resource/insufficient/cpu", "deployment shop/web has 3 pods pending for too long: "
    changing = {"no": range(30), "maybe": range(30, END)}
    replicas = [
        Replica("a", stale=ALWAYS).pods(ALWAYS, helps={"yes": ALWAYS}),
        Replica("b").pods(ALWAYS, helps=changing),
    ]
    texts = [
        page(20, why, f"{start}resource/insufficient (cpu). Adding nodes would not help.", "no"),
        page(30, why, f"{start}resource/insufficient (cpu). Adding nodes may help.", "maybe"),
    ]

    promtool(replicas, {stuck(): range(17, END)}, texts=texts)


def test_a_restart_of_the_exporter_does_not_resolve_it(promtool):
    replicas = [Replica("old", up=range(25)).pods(ALWAYS), Replica("new", up=range(29, END)).pods(ALWAYS)]
    promtool(replicas, {stuck(): range(17, END)})


def test_a_stale_replica_keeps_an_alert_and_starts_none(promtool):
    replica = Replica(stale=range(20, END)).pods(ALWAYS).pods(range(4, END), workload="later")
    promtool([replica], {stuck(): range(17, END), alert(BLIND, "warning"): range(25, END)})


def blind(minute, summary, description):
    annotations = {
        "summary": summary,
        "description": description + PORT_FORWARD,
        "runbook_url": f"{EXPORTER}/runbook#blind",
    }
    expected = {
        "exp_labels": {"severity": "warning", "responsible": "platform"},
        "exp_annotations": annotations,
    }
    return {"eval_time": f"{minute}m", "alertname": BLIND, "exp_alerts": [expected]}


def test_what_can_be_read_still_alerts_and_blind_names_the_rest(promtool):
    partial = Replica("b", stale=ALWAYS).pods(ALWAYS).also("pending_pods_exporter_counting", 1)
    partial.also("pending_pods_exporter_missing", 1, kind="pods", in_namespace="ml")
    partial.also("pending_pods_exporter_missing", 1, kind="nodes")
    frozen = Replica("a", stale=ALWAYS).pods(ALWAYS, workload="old").also("pending_pods_exporter_counting", 0)
    frozen.also("pending_pods_exporter_missing", 1, kind="pods")
    text = blind(
        10,
        "Part of the cluster is not watched for pending pods.",
        "pending-pods-exporter cannot read nodes, pods in ml. The rest is still counted, and alerts.",
    )

    firing = {stuck(): range(17, END), alert(BLIND, "warning"): range(5, END)}
    promtool([frozen, partial], firing, texts=[text])


def test_blind_says_so_when_nothing_can_be_read(promtool):
    replica = Replica(stale=ALWAYS).pods(ALWAYS).also("pending_pods_exporter_counting", 0)
    text = blind(
        10,
        "Nothing is watching for pending pods.",
        "pending-pods-exporter is gone or cannot read the Kubernetes API, for all or some namespaces. "
        "Stuck pods will alert nobody until it is back.",
    )

    replica.also("pending_pods_exporter_missing", 1, kind="pods")
    promtool([replica], {alert(BLIND, "warning"): range(5, END)}, texts=[text])


def test_blind_when_the_exporter_is_gone_or_never_came(promtool):
    promtool([Replica(up=range(10))], {alert(BLIND, "warning"): range(15, END)})
    promtool([Replica(up=())], {alert(BLIND, "warning"): range(5, END)})


def test_blind_goes_by_the_job_selector(promtool):
    rules = chart.rules({"jobSelector": 'job="ours"'})
    promtool([Replica(job="theirs").pods(ALWAYS)], {alert(BLIND, "warning"): range(5, END)}, rules=rules)
    promtool([Replica(job="ours")], {}, rules=rules)


def test_clusters_are_judged_apart(promtool):
    replicas = [Replica(cluster="east").pods(ALWAYS), Replica(cluster="west").pods(ALWAYS)]
    replicas.append(Replica(cluster="north", up=range(10)))
    firing = {stuck(cluster=name): range(17, END) for name in ("east", "west")}

    promtool(replicas, firing | {alert(BLIND, "warning", cluster="north"): range(15, END)})


def widespread(why):
    return alert(
        WIDESPREAD, "critical", **dict(zip(("reason", "cause", "detail"), why.split("/", 2), strict=False))
    )


def in_each(replica, namespaces, why, whose="platform", **options):
    """Adds a stuck workload to each namespace, and returns the Stuck alerts that should fire."""
    workload = options.pop("workload", "web")
    for name in namespaces:
        replica.pods(
            ALWAYS, why, namespace=name, workload=workload, helps={"no": ALWAYS}, whose=whose, **options
        )
    return {
        stuck(namespace=name, workload=workload, responsible=whose): range(17, END) for name in namespaces
    }


def test_shards_add_up_to_widespread_which_names_its_fault_beside_a_larger_one(promtool):
    why = "node-state/not_ready"
    first = Replica("a", shard="shop,ml", job="one").pods(ALWAYS, count=400, workload="large")
    first.pods(ALWAYS, why, count=1).pods(ALWAYS, why, namespace="ml", count=3)
    second = Replica("b", shard="data", job="two").pods(range(10, END), why, namespace="data", count=2)
    text = page(
        30,
        why,
        "6 pods in 3 namespaces are pending for too long on one fault: node-state/not_ready, "
        "as in deployment ml/web. Adding nodes may help.",
        "maybe",
        summary="One fault of the platform keeps pods pending in several namespaces: node-state/not_ready.",
        runbook_url=f"{EXPORTER}/runbook?namespace=ml&workload_type=deployment&workload=web#not_ready",
        workload_url=f"{EXPORTER}/workload/ml/deployment/web",
        explain_command="pending-pods-exporter explain -n ml deployment/web",
        dashboard_url="/d/pending-pods-overview",
    )
    labels = {"severity": "critical", "responsible": "platform", "reason": "node-state", "cause": "not_ready"}
    text["alertname"], text["exp_alerts"][0]["exp_labels"] = WIDESPREAD, labels
    firing = dict.fromkeys([stuck(), stuck(namespace="ml"), stuck(workload="large")], range(17, END))
    firing |= dict.fromkeys([stuck(namespace="data"), widespread(why)], range(27, END))

    promtool([first, second], firing, texts=[text])


def test_mistakes_and_unrelated_faults_are_not_widespread(promtool):
    replica = Replica()
    firing = in_each(replica, "abc", "affinity/no_matching_node/pool", "application")
    firing |= in_each(replica, "de", "resource/insufficient/cpu")
    firing |= in_each(replica, "f", "resource/insufficient/memory")

    promtool([replica], firing)


def test_two_faults_are_two_alerts_and_folded_series_make_no_third(promtool):
    replica, faults = Replica(), ("resource/insufficient/cpu", "admission/webhook_unreachable/policy.example")
    firing = in_each(replica, "abc", faults[0]) | in_each(replica, "def", faults[1])
    firing |= in_each(replica, "ghi", "resource/insufficient", workload="(other)")

    promtool([replica], firing | {widespread(why): range(17, END) for why in faults})


def test_a_silent_scheduler_is_not_widespread_too(promtool):
    replica = Replica()
    firing = in_each(replica, "abc", "scheduler/waiting/default-scheduler")

    promtool([replica], firing | {alert(SILENT, "critical"): range(6, END)})


def test_the_commonest_cause_is_summed_over_its_series(promtool):
    replica = Replica().pods(ALWAYS, "resource/insufficient/memory", count=4)
    replica.pods(ALWAYS, count=3).pods(ALWAYS, count=2, autoscaler="scaling_up")
    text = f"deployment shop/web has 9 pods {SHORT_OF_CPU}"

    promtool([replica], {stuck(): range(17, END)}, texts=[page(20, "resource/insufficient/cpu", text, "yes")])


@pytest.mark.parametrize("values", [{}, {"labelsAllowlist": ["team", "example.com/costCentre"]}])
def test_owners_labels_reach_the_alert_and_outlast_a_restart(promtool, values):
    owners = {"label_team": "payments", "label_example_com_cost_centre": "7"}
    names = {"namespace": "shop", "workload_type": "deployment", "workload": "web"}
    replicas = [
        Replica(name, up=up)
        .pods(ALWAYS)
        .pods(ALWAYS, "taint/untolerated/x")
        .pods(ALWAYS, workload="unowned")
        .also("pending_pods_workload_labels", 1, pod=name, **names, **owners)
        for name, up in (("old", range(25)), ("new", range(28, END)))
    ]
    firing = [stuck(**owners), stuck(responsible="application", **owners), stuck(workload="unowned")]

    promtool(replicas, dict.fromkeys(firing, range(17, END)), rules=chart.rules(**values))


def test_the_text_says_how_many_nodes_and_links_follow_the_charts_addresses(promtool):
    replicas = [
        Replica(name, cluster="east")
        .pods(ALWAYS, node_pool="web")
        .also("pending_pods_nodes_needed", 5, node_pool="web")
        for name in "ab"
    ]
    description = (
        f"deployment shop/web has 3 pods {SHORT_OF_CPU} "
        "About 5 more nodes in pool web would hold all the pods that wait for that pool."
    )
    text = page(
        20,
        "resource/insufficient/cpu",
        "",
        "yes",
        description=description,
        relabelled={"cluster": "east"},
        node_pool="web",
        nodes_needed="5",
        runbook_url=f"https://p.example/runbook{WEB}#insufficient",
        workload_url="https://p.example/workload/shop/deployment/web",
        dashboard_url="https://g.example/d/pending-pods-workload?var-namespace=shop&var-workload=web&var-cluster=east",
    )
    rules = chart.rules(externalUrl="https://p.example/", grafanaUrl="https://g.example/")

    promtool(replicas, {stuck(cluster="east"): range(17, END)}, rules=rules, texts=[text])


def test_an_odd_name_reaches_no_shell_and_no_path(promtool):
    name = "a/../b; $(id)&x"
    text = page(
        20,
        "resource/insufficient/cpu",
        f"deployment shop/{name} has 3 pods {SHORT_OF_CPU}",
        "yes",
        relabelled={"workload": name},
        runbook_url=f"{EXPORTER}/runbook?namespace=shop#insufficient",
        workload_url=f"{EXPORTER}/?namespace=shop",
        explain_command="pending-pods-exporter explain -n shop",
        dashboard_url="/d/pending-pods-workload?var-namespace=shop&var-workload=a%2F..%2Fb%3B+%24%28id%29%26x",
    )

    promtool([Replica().pods(ALWAYS, workload=name)], {stuck(workload=name): range(17, END)}, texts=[text])


def test_a_shard_that_vanishes_is_blind_and_one_that_is_renamed_is_not(promtool):
    first, second = Replica("a", shard="shop", job="one"), Replica("b", shard="ml", job="two", up=range(10))
    promtool([first, second], {alert(BLIND, "warning"): range(15, END)})
    promtool([first, second, Replica("c", shard="ml,data", job="two", up=range(11, END))], {})


def test_the_default_scheduler_is_silent(promtool):
    replica = Replica().pods(range(10, 22), "scheduler/waiting/default-scheduler")
    replica.pods(range(30, 42), "scheduler/waiting/volcano")

    annotations = {
        "summary": "The default scheduler is not answering.",
        "description": "The default scheduler has given no verdict for minutes on 3 pods, as in deployment "
        f"shop/web: scheduler/waiting. Adding nodes would not help.{PORT_FORWARD}",
        "runbook_url": f"{EXPORTER}/runbook{WEB}#waiting",
        "dashboard_url": "/d/pending-pods-overview",
    }
    expected = {
        "exp_labels": {"severity": "critical", "responsible": "platform"},
        "exp_annotations": annotations,
    }
    text = {"eval_time": "20m", "alertname": SILENT, "exp_alerts": [expected]}

    promtool([replica], {alert(SILENT, "critical"): range(16, 27)}, texts=[text])


def test_an_old_pod_between_two_verdicts_is_not_a_silent_scheduler(promtool):
    replica = (
        Replica()
        .pods(range(10))
        .pods(range(10, 13), "scheduler/waiting/default-scheduler", since=lambda _: 0)
    )
    promtool([replica], {})


def test_an_annotation_moves_its_own_alert_and_not_the_platforms(promtool):
    replica, firing = Replica(), {}
    for why, names, after in (("node-state/not_ready", "abc", 1), ("resource/insufficient/cpu", "def", 40)):
        for name in names:
            replica.pods(ALWAYS, why, namespace=name, after=after)
        firing |= {stuck(namespace=name): range(after + 2, END) for name in names}
        firing[widespread(why)] = range(17, END)
    replica.pods(ALWAYS, "scheduler/waiting/default-scheduler", after=1000)
    replica.pods(ALWAYS, "node-state/cordoned", namespace="(other)", workload="(other)", after=1)
    firing[stuck(namespace="(other)", workload="(other)")] = range(17, END)

    promtool([replica], firing | {alert(SILENT, "critical"): range(6, END)})


def test_an_annotation_does_not_decide_what_a_stale_replica_keeps_or_starts(promtool):
    replica, kept = Replica(stale=range(20, END)), "node-state/not_ready"
    for name in "abc":
        replica.pods(ALWAYS, kept, namespace=name, after=1000)
        replica.pods(range(10, END), namespace=name, workload="hasty", after=1)
    firing = {stuck(namespace=name, workload="hasty"): range(13, END) for name in "abc"}

    promtool([replica], firing | {widespread(kept): range(17, END), alert(BLIND, "warning"): range(25, END)})


def test_no_nodes_are_advised_against_a_pool_that_gives_none(promtool):
    said = {
        "resource/pool_limit": "The autoscaler adds no node while the pool is at its limit.",
        "affinity/pool_mismatch": "The autoscaler has no kind of node that suits it.",
        "node-state/pool_not_ready": "The autoscaler's pool gives no working node: "
        "find out why before you add any.",
    }
    replica, texts = Replica(), []
    for start, (cause, advice) in zip((0, 20, 40), said.items(), strict=True):
        why, minutes = f"{cause}/gpu", range(start, start + 20)
        about = {"helps": {"yes": minutes}, "whose": "platform", "autoscaler": "cannot_help"}
        replica.pods(minutes, why, since=lambda _: 0, **about)
        text = f"deployment shop/web has 3 pods pending for too long: {cause} (gpu). {advice}"
        texts.append(page(start + 18, why, text, "yes", "cannot_help"))

    promtool([replica], {stuck(): range(17, END)}, texts=texts)


STOPPED = {"why": "quota/queue_inactive/gpus", "kind": "ClusterQueue"}
TOO_SMALL = {"why": "quota/queue_too_small/gpus", "kind": "ClusterQueue"}
NO_QUEUE = {"why": "quota/queue_missing/main", "kind": "LocalQueue"}


def queue_labels(why, kind, namespace="", responsible=None, **others):
    _, cause, name = why.split("/")
    labels = {"severity": "warning", "cause": cause, "queue": name, "queue_kind": kind, **others}
    labels["responsible"] = responsible or ("application" if namespace else "platform")
    return labels | ({"namespace": namespace} if namespace else {})


def blocked(queue, **labels):
    return alert(QUEUE, **queue_labels(**queue, **labels))


def queue_page(labels, text, namespace, workload, nodes="would not help"):
    names = f"?namespace={namespace}&workload_type=deployment&workload={workload}"
    annotations = {
        "summary": "A queue will never admit the jobs that wait for it.",
        "description": f"{text}, as in deployment {namespace}/{workload}: quota/{labels['cause']}. "
        f"Adding nodes {nodes}.{PORT_FORWARD}",
        "runbook_url": f"{EXPORTER}/runbook{names}#{labels['cause']}",
        "workload_url": f"{EXPORTER}/workload/{namespace}/deployment/{workload}",
        "explain_command": f"pending-pods-exporter explain -n {namespace} deployment/{workload}",
        "dashboard_url": "/d/pending-pods-overview",
    }
    return {"exp_labels": labels, "exp_annotations": annotations}


def test_a_clusters_queue_is_one_steady_alert_across_namespaces_replicas_and_shards(promtool):
    replicas = [Replica(name, shard="a,b", job="one") for name in "xy"]
    for replica in replicas:
        replica.pods(range(25), namespace="a", after=1, count=9, **STOPPED)
        replica.pods(range(25), namespace="b", after=1000, **STOPPED)
        replica.pods(range(24, 35), namespace="b", workload="next", **STOPPED)
    replicas.append(Replica("z", shard="c", job="two").pods(range(22), namespace="c", **STOPPED))
    replicas[-1].pods(range(37, 45), namespace="c", workload="last", **STOPPED)
    text = "ClusterQueue gpus is inactive, and so does not admit 15 pods in 3 namespaces"
    said = [queue_page(queue_labels(**STOPPED), text, "a", "web")]

    texts = [{"eval_time": "20m", "alertname": QUEUE, "exp_alerts": said}]
    promtool(replicas, {blocked(STOPPED): range(17, 50)}, texts=texts)


def test_jobs_that_give_up_before_they_are_overdue_still_show_a_blocked_queue(promtool):
    replica = Replica().also("pending_pods_exporter_overdue_after_seconds", 900)
    for start in (0, 20, 30, 40, 50):
        replica.pods(range(start, start + 8), workload=f"run-{start}", **STOPPED)

    promtool([replica], {blocked(STOPPED): range(37, END)})


def test_a_namespaces_queue_is_its_teams_alert_by_its_teams_clock(promtool):
    replica = Replica().pods(range(20), namespace="a", workload="first", after=5, count=1, **NO_QUEUE)
    replica.pods(range(18, END), namespace="a", workload="second", **NO_QUEUE)
    replica.pods(ALWAYS, namespace="b", workload="both", after=30, **NO_QUEUE)
    replica.pods(ALWAYS, namespace="b", workload="both", after=30, **TOO_SMALL | {"count": 1})
    for namespace, workload, team in (("a", "first", "x"), ("a", "second", "y"), ("b", "both", "z")):
        names = {"namespace": namespace, "workload_type": "deployment", "workload": workload}
        replica.also("pending_pods_workload_labels", 1, label_team=team, **names)
    labels = queue_labels(**NO_QUEUE, namespace="a", label_team="x")
    said = [queue_page(labels, "LocalQueue a/main does not exist, and so never admits 1 pod", "a", "first")]
    firing = {
        alert(QUEUE, **labels): range(7, END),
        blocked(NO_QUEUE, namespace="b", label_team="z"): range(32, END),
        blocked(TOO_SMALL, namespace="b", label_team="z"): range(33, END),
    }

    texts = [{"eval_time": "10m", "alertname": QUEUE, "exp_alerts": said}]
    promtool([replica], firing, texts=texts)


def test_a_queue_that_is_too_small_for_several_namespaces_is_the_platforms(promtool):
    replica = Replica().pods(range(40), namespace="a", **TOO_SMALL)
    replica.pods(range(10, END), namespace="b", after=1000, helps={"yes": range(10, END)}, **TOO_SMALL)
    replica.pods(range(20), namespace="c", whose="platform", after=1, **NO_QUEUE)
    firing = {blocked(TOO_SMALL, namespace="a"): range(17, 30), blocked(TOO_SMALL): range(27, END)}
    firing[blocked(NO_QUEUE, namespace="c", responsible="platform")] = range(17, 25)
    text = "ClusterQueue gpus could not, even when empty, admit 3 pods"
    said = [queue_page(queue_labels(**TOO_SMALL), text, "b", "web", "would help")]

    promtool([replica], firing, texts=[{"eval_time": "50m", "alertname": QUEUE, "exp_alerts": said}])


def test_muted_jobs_and_a_stale_replica_start_no_queue_alert(promtool):
    replica = Replica(stale=range(20, END)).pods(ALWAYS, priority_class="spare", **STOPPED)
    replica.pods(ALWAYS, **NO_QUEUE).pods(range(10, END), namespace="late", **NO_QUEUE)
    firing = {blocked(NO_QUEUE, namespace="shop"): range(17, END), alert(BLIND, "warning"): range(25, END)}

    promtool([replica], firing, rules=chart.rules({"muteSelector": 'priority_class="spare"'}))


def test_without_the_queue_alert_the_others_cover_its_jobs(promtool):
    replica, rules = Replica(), chart.rules({"alerts": {QUEUE: {"enabled": False}}})
    firing = in_each(replica, "abc", **STOPPED)

    promtool([replica], firing | {widespread(STOPPED["why"]): range(17, END)}, rules=rules)


def test_the_exporters_folded_series_fire_one_alert_for_each_queue(promtool):
    jobs = [queued.job(f"j{n}", f"n{n % 40}", cause=causes.QUEUE_INACTIVE) for n in range(300)]
    jobs += [queued.job(f"j{n}", "typo", cluster_queue="", cause=causes.QUEUE_MISSING) for n in range(50)]
    jobs += [queued.job(f"j{n}", "patient") for n in range(50)]
    replica = Replica()
    for family in queued.families(jobs, max_workload_series=12):
        for sample in family.samples:
            replica.also(sample.name, float(sample.value), **sample.labels)

    promtool([replica], dict.fromkeys([blocked(STOPPED), blocked(NO_QUEUE, namespace="typo")], range(2, END)))
