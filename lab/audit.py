"""The API server's own record of who read pods, and of who wrote anything."""

import json


class Audit:
    def __init__(self, folder):
        policy, self._log = folder / "audit-policy.json", folder / "audit.log"
        rule = {"level": "Metadata", "verbs": ["list", "watch"], "resources": [{"resources": ["pods"]}]}
        writes = {"level": "Metadata", "verbs": ["create", "update", "patch", "delete", "deletecollection"]}
        content = {"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "omitStages": ["RequestReceived"]}
        policy.write_text(json.dumps(content | {"rules": [rule, writes]}))
        self.api_flags = [f"--audit-policy-file={policy}", f"--audit-log-path={self._log}"]

    def from_now(self, program):
        """A function that gives the reads which that program has been granted since this call."""
        requests = self.requests_from_now(program)
        return lambda: [each for each in requests() if each["responseStatus"]["code"] == 200]

    def requests_from_now(self, program):
        start = len(self._lines())

        def requests():
            events = map(json.loads, self._lines()[start:])
            return [event for event in events if event.get("userAgent", "").startswith(f"{program}/")]

        return requests

    def _lines(self):
        return self._log.read_text().split("\n")[:-1]  # The last may be half written.
