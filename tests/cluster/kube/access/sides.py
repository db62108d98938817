"""Runs kubectl and `explain` alike, and asks the API server what it saw of each."""

import os
import subprocess
import sys
from contextlib import chdir
from dataclasses import dataclass, field
from unittest import mock

from exporter.cli import main as cli
from lab import programs
from lab.exporter import environment
from lab.processes import wait_for

ROUTES = {"direct": "127.0.0.1", "dev": "127.0.0.2", "proxy": "127.0.0.3"}


@dataclass
class Seen:
    user: str
    namespace: str = "default"
    route: str = "direct"
    acting_as: dict | None = None
    stderr: str = field(default="", compare=False)

    @classmethod
    def of(cls, event, stderr=""):
        route = next(name for name, source in ROUTES.items() if source in event["sourceIPs"])
        user = event["user"]["username"].removeprefix("system:serviceaccount:default:")
        return cls(
            user, event["objectRef"].get("namespace", ""), route, event.get("impersonatedUser"), stderr
        )


@dataclass
class Failed:
    stderr: str


class Sides:
    def __init__(self, audit, home, capfd, cache, nowhere):
        self._audit, self._home, self._capfd, self._cache = audit, home, capfd, cache
        # Without a cluster, kubectl would try localhost:8080, which is not the lab's.
        self._variables = {"HOME": str(home), "KUBECONFIG": "", "KUBERNETES_MASTER": f"http://{nowhere}"}

    def kubectl(self, *flags, **variables):
        reads = self._audit.from_now("kubectl")
        result = subprocess.run(
            [programs.kubectl(), "get", "pods", f"--cache-dir={self._cache}", *flags],
            input="",
            capture_output=True,
            text=True,
            timeout=120,
            cwd=self._home,
            env=environment(**self._variables | variables),
        )
        return _outcome(result.returncode, result.stderr, reads)

    def explain(self, *flags, **variables):
        """In this process, because a new one spends ten times as long on its imports."""
        reads = self._audit.from_now(cli.PROGRAM)
        self._capfd.readouterr()
        with (
            chdir(self._home),
            mock.patch.dict(os.environ, environment(**self._variables | variables), clear=True),
            mock.patch.object(sys, "argv", [cli.PROGRAM, "explain", *flags]),
            mock.patch("exporter.cli.logs.configure"),  # It would outlast the test.
        ):
            status = cli.main()
        return _outcome(status, self._capfd.readouterr().err, reads)

    def reach(self, *flags, **variables):
        """What the API server saw, which must be the same of both."""
        theirs, ours = self.kubectl(*flags, **variables), self.explain(*flags, **variables)
        assert isinstance(theirs, Seen), f"kubectl: {theirs}"
        assert ours == theirs, f"explain: {ours}, kubectl: {theirs}"
        return ours

    def fail(self, *flags, **variables):
        """Our message."""
        theirs, ours = self.kubectl(*flags, **variables), self.explain(*flags, **variables)
        assert isinstance(theirs, Failed), f"kubectl: {theirs}"
        assert isinstance(ours, Failed), f"explain: {ours}"
        return ours.stderr


def _outcome(status, stderr, reads):
    if status:
        return Failed(stderr)
    lists = wait_for(lambda: [event for event in reads() if event["verb"] == "list"], what="the audit log")
    return Seen.of(lists[0], stderr)
