"""The API server's own record of who read pods."""

import json


class Audit:
    def __init__(self, folder):
        policy, self._log = folder / "audit-policy.json", folder / "audit.log"
        rule = {"level": "Metadata", "verbs": ["list", "watch"], "resources": [{"resources": ["pods"]}]}
        content = {"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "omitStages": ["RequestReceived"]}
        policy.write_text(json.dumps(content | {"rules": [rule]}))
        self.api_flags = [f"--audit-policy-file={policy}", f"--audit-log-path={self._log}"]

    def from_now(self, program):
        """A function that gives the reads which that program has been granted since this call."""
        start = len(self._lines())

        def reads():
            events = map(json.loads, self._lines()[start:])
            own = (event for event in events if event.get("userAgent", "").startswith(f"{program}/"))
            return [event for event in own if event["responseStatus"]["code"] == 200]

        return reads

    def _lines(self):
        return self._log.read_text().split("\n")[:-1]  # The last may be half written.
