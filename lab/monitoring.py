"""Prometheus, Alertmanager and a webhook that receives their pages."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import urlencode

import yaml
from prometheus_client import generate_latest

from lab import ROOT, chart, programs
from lab.processes import Process, fetch, free_port


def quick_rules(**values):
    """The shipped rules, with seconds for minutes."""
    quick = {"for": "2s", "keepFiringFor": "2s"}
    alerts = dict.fromkeys(("PendingPodsStuck", "PendingPodsWidespread", "PendingPodsQueueBlocked"), quick)
    alerts["PendingPodsExporterBlind"] = {"for": "30s"}  # A new Prometheus takes 5 s to find its targets.
    return chart.rules(
        {"alerts": alerts | {"PendingPodsSchedulerSilent": quick | {"silentSeconds": 10}}}, **values
    )


class Alertmanager(Process):
    """Runs the shipped example, with a webhook for each receiver and without its waits."""

    def __init__(self, folder, webhook_url=None):
        config = yaml.safe_load((ROOT / "deploy/alertmanager.yaml").read_text())
        config["route"] |= {"group_wait": "1s", "group_interval": "1s"}
        for receiver in config["receivers"] if webhook_url else ():
            receiver["webhook_configs"] = [{"url": webhook_url}]
        (folder / "alertmanager.yaml").write_text(yaml.safe_dump(config))
        self.address = f"127.0.0.1:{free_port()}"
        self.url = f"http://{self.address}"
        command = [
            programs.monitoring("alertmanager"),
            f"--config.file={folder}/alertmanager.yaml",
            f"--storage.path={folder}/alertmanager",
            f"--web.listen-address={self.address}",
            "--cluster.listen-address=",
        ]
        super().__init__(command, folder / "alertmanager.log", cwd=command[0].parent)
        self.wait_until(lambda: fetch(f"{self.url}/-/ready")[0] == 200)

    def alerts(self):
        return json.loads(fetch(f"{self.url}/api/v2/alerts")[1])


class Prometheus(Process):
    """Scrapes the exporters as the ServiceMonitor would, with the exporter's own namespace on the target."""

    def __init__(self, folder, exporters, rules="", alertmanager=None, labels=None):
        (folder / "rules.yaml").write_text(rules)
        targets = [
            {
                "targets": [f"127.0.0.1:{exporter.port}"],
                "labels": {"namespace": "monitoring", "pod": f"exporter-{exporter.port}", **(labels or {})},
            }
            for exporter in exporters
        ]
        config = {
            "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
            "rule_files": ["rules.yaml"],
            "scrape_configs": [
                {"job_name": "pending-pods-exporter", "honor_labels": True, "static_configs": targets}
            ],
        }
        if alertmanager:
            config["alerting"] = {
                "alertmanagers": [{"static_configs": [{"targets": [alertmanager.address]}]}]
            }
        (folder / "prometheus.yaml").write_text(yaml.safe_dump(config))
        address = f"127.0.0.1:{free_port()}"
        self.url = f"http://{address}"
        program = programs.monitoring("prometheus")
        assets = program.parents[1] / "share/prometheus/web"  # Debian's build keeps its UI on disk.
        command = [
            program,
            *([f"--web.local-assets={assets}"] if assets.exists() else []),
            f"--config.file={folder}/prometheus.yaml",
            f"--storage.tsdb.path={folder}/prometheus",
            f"--web.listen-address={address}",
            "--rules.alert.resend-delay=1s",
        ]
        super().__init__(command, folder / "prometheus.log")
        self.wait_until(lambda: fetch(f"{self.url}/-/ready")[0] == 200)

    def api(self, route, **query):
        status, text = fetch(f"{self.url}/api/v1/{route}?{urlencode(query)}")
        assert status == 200, f"{query}: {text}"
        return json.loads(text)["data"]

    def query(self, expression):
        """Values, keyed by their labels' values in the order of the labels' names."""
        results = self.api("query", query=expression)["result"]
        return {"/".join(v for _, v in sorted(r["metric"].items())): float(r["value"][1]) for r in results}


class _QuietHandler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass


@contextmanager
def _serving(handler):
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()


@contextmanager
def fixed_shard(families):
    """A target for `Prometheus` that serves these metric families as a fresh shard of its own."""
    text = generate_latest(SimpleNamespace(collect=lambda: families))
    text += b'pending_pods_exporter_fresh 1\npending_pods_exporter_shard_info{shard="fixed"} 1\n'

    class Handler(_QuietHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "text/plain; version=0.0.4")
            self.end_headers()
            self.wfile.write(text)

    with _serving(Handler) as port:
        yield SimpleNamespace(port=port)


@contextmanager
def webhook():
    """Its address, and the list of the alerts that it has received."""
    received = []

    class Handler(_QuietHandler):
        def do_POST(self):
            message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            received.extend(alert | {"receiver": message["receiver"]} for alert in message["alerts"])
            self.send_response(200)
            self.end_headers()

    with _serving(Handler) as port:
        yield f"http://127.0.0.1:{port}", received
