"""`make demo`: the exporter on a local control plane with stuck pods of every reason."""

import signal
import sys
from contextlib import ExitStack, suppress

from lab import programs, scenario
from lab.control_plane import control_plane
from lab.custom_resources import CustomResources
from lab.exporter import COMMAND, Exporter
from lab.monitoring import Alertmanager, Prometheus, quick_rules
from lab.processes import assert_becomes

_STARTS_AND_STOPS_IN = 6
"""Longer than the page takes to refresh, so that it shows a workload recovering."""


def run(stack):
    print("Starting etcd, kube-apiserver, kube-scheduler and kube-controller-manager on loopback")
    plane = stack.enter_context(control_plane())
    print("Creating nodes and stuck pods")
    scenario.populate(plane.client)
    scenario.populate_beyond_the_scheduler(plane.client, CustomResources(plane.client))
    stack.enter_context(scenario.kubelet(plane.client, _STARTS_AND_STOPS_IN))
    flags = ["--kubeconfig", plane.kubeconfig, "--overdue-after=20s"]
    exporter = stack.enter_context(Exporter(plane.folder, *flags)).ready()
    print("Starting Prometheus and Alertmanager")
    alertmanager = stack.enter_context(Alertmanager(plane.folder))
    rules = quick_rules(externalUrl=exporter.url)
    prometheus = stack.enter_context(Prometheus(plane.folder, [exporter], rules, alertmanager))
    assert_becomes(
        lambda: exporter.by(*scenario.LABELS), scenario.EXPECTED | scenario.EXPECTED_BEYOND, timeout=90
    )

    print(f"\n{'REASON':12}{'CAUSE':23}{'DETAIL':26}{'WORKLOAD':18}PODS")
    for sample in sorted(exporter.samples("pending_pods_by_workload"), key=lambda s: s.labels["reason"]):
        namespace, workload, reason, cause, detail = (sample.labels[name] for name in scenario.LABELS)
        print(f"{reason:12}{cause:23}{detail:26}{f'{namespace}/{workload}':18}{sample.value:.0f}")
    print(f"\nPage          {exporter.url}/")
    print(f"Metrics       {exporter.url}/metrics")
    print(f"Prometheus    {prometheus.url}/")
    print(f"Alertmanager  {alertmanager.url}/api/v2/alerts   (alerts fire within a minute)")
    print(f"Kubeconfig    {plane.kubeconfig}")
    print(f"\nIn another terminal:\n  .venv/bin/{COMMAND.name} explain -A --kubeconfig {plane.kubeconfig}")
    print("\nPaste a fix, and the demo starts and stops its pods as a kubelet would.")
    print("No Karpenter or Kueue runs, so nothing acts on a fix for a pool or a queue.")
    print(f"Without a kubectl of your own, first run:\n  export PATH={programs.kubectl().parent}:$PATH")
    print("\nPress Ctrl-C to stop.")
    signal.pause()


def main():
    sys.stdout.reconfigure(line_buffering=True)
    stop_signals = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)

    def stop(*_):
        for number in stop_signals:  # A second Ctrl-C must not interrupt the clean-up.
            signal.signal(number, signal.SIG_IGN)
        raise KeyboardInterrupt

    for number in stop_signals:
        signal.signal(number, stop)
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        run(stack)
    print("\nStopped, and removed the cluster.")


if __name__ == "__main__":
    main()
