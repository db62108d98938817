"""Builds a situation with a workload named `stuck`, and has the judge follow its fixes."""

from itertools import count

from accuracy.harm.report import attempt_in_words
from accuracy.harm.suite import counterpart
from accuracy.harm.workload import Workload

_namespaces = (f"harm-{number}" for number in count())


class Stage:
    """A situation is a function that takes the stage, and returns the kind of its stuck workload."""

    def __init__(self, judge):
        self.judge = judge

    def build(self, situation):
        self.judge.plane.clear()
        self.kube = self.judge.plane.client.within(next(_namespaces))
        self.workload = Workload(situation(self), self.kube.namespace, "stuck")
        assert self.judge.is_stuck(self.workload)

    def create(self, *objects):
        """Waits until the scheduler and the admission plugins have seen them."""
        self.kube.create(*objects)
        assert self.judge.settle(quiet=0.15)

    def bring_up(self, manifest):
        self.kube.create(manifest)
        self.await_running(manifest["kind"], manifest["metadata"]["name"])

    def await_running(self, kind, name="stuck"):
        assert self.judge.runs(Workload(kind, self.kube.namespace, name), patience=20, quiet=0.1)

    def fixes(self, situation):
        """Those on offer. Each that is checked has been followed from the start, works, and harms nothing."""
        fixes = self._offered(situation)
        for turn, offered in enumerate(fix for fix in fixes if fix["checked"]):
            fix = counterpart(offered, self._offered(situation)) if turn else offered
            assert fix, f"not offered again: {offered['summary']}"
            attempt = self.judge.follow(self.workload, fix, hasty=True)
            assert (attempt.harm, attempt.failure) == ([], ""), attempt_in_words(attempt)
        return fixes

    def _offered(self, situation):
        self.build(situation)
        answer = self.judge.ask(self.workload)
        assert any(fix["steps"] for fix in answer["fixes"]), answer
        return answer["fixes"]


def commands(fixes):
    return "\n".join(step["command"] for fix in fixes for step in fix["steps"] if step["command"])


def words(fix):
    return " ".join([fix["cost"], *(step["text"] for step in fix["steps"])])
