"""The pages of docs/ that are made from the catalogue of causes."""

from exporter.diagnose.causes import CAUSES, MORE_NODES, REASONS, RUNBOOK

BANNER = "<!-- Made by `make generate` from exporter/diagnose/causes.py. Edit that, not this. -->"


def reasons():
    lines = [
        BANNER,
        "# Reasons and causes",
        "",
        "Every Pending pod has one `reason`, one `cause` within it, and a `detail`, which may be empty.",
        "A detail is a name from configuration: never a message, a taint's value or a generated name.",
        '"More nodes" says whether more nodes of the same kind would help. Each cause links to its runbook.',
    ]
    for reason, meaning in REASONS.items():
        lines += [
            "",
            f"## {reason}",
            "",
            meaning,
            "",
            "| Cause | Meaning | Detail | More nodes |",
            "|---" * 4 + "|",
        ]
        lines += [
            f"| [`{c.name}`](runbooks.md#{c.name}) | {c.meaning} | {c.detail} | {c.more_nodes_help} |"
            for c in CAUSES
            if c.reason == reason
        ]
    return "\n".join(lines) + "\n"


def runbooks():
    lines = [
        BANNER,
        "# Runbooks",
        "",
        "Start with `pending-pods-exporter explain -n $NS $POD`, which does these checks for one pod.",
        "In the commands, set `$NS`, `$POD`, `$NODE` and the like to your own names.",
    ]
    for reason, causes in RUNBOOK.items():
        lines += ["", f"## {reason}"]
        for cause in causes:
            verdict = f" {MORE_NODES[cause.more_nodes_help]}" if cause in CAUSES else ""
            lines += ["", f"### {cause.name}", "", cause.meaning + verdict, "", "Confirm it:", ""]
            lines += ["```sh", *cause.confirm, "```", "", f"**Fix.** {cause.fix}"]
    return "\n".join(lines) + "\n"
