"""The pages of docs/ that are made from the catalogue of causes."""

from exporter.model.causes import CAUSES, REASONS, runbook

SOURCE = "the exporter's catalogue of causes"
BANNER = f"<!-- Made by `make generate` from {SOURCE}. Edit that, not this. -->"


def reasons():
    lines = [
        BANNER,
        "# Reasons and causes",
        "",
        "Every Pending pod has one `reason`, one `cause` within it, and a `detail`, which may be empty.",
        "A detail is a name from configuration: never a message, a taint's value or a generated name.",
        '"More nodes" and "Responsible" are the usual answers: each pod gets [its own](diagnosis.md#advice).',
        "Each cause links to its runbook.",
    ]
    for reason, meaning in REASONS.items():
        lines += [
            "",
            f"## {reason}",
            "",
            meaning,
            "",
            "| Cause | Meaning | Detail | More nodes | Responsible |",
            "|---" * 5 + "|",
        ]
        lines += [
            f"| [`{c.name}`](runbooks.md#{c.name}) | {c.meaning} | {c.detail} | {c.more_nodes_help} "
            f"| {c.responsible} |"
            for c in CAUSES
            if c.reason == reason
        ]
    return "\n".join(lines) + "\n"


def runbooks():
    lines = [
        BANNER,
        "# Runbooks",
        "",
        "Start with the [workload's page](troubleshooting.md#explain-a-workload) or",
        "`pending-pods-exporter explain`, which do these checks and give a fix.",
        "In the commands, set `NS` and `POD` to your own names.",
    ]
    for reason, causes in runbook().items():
        lines += ["", f"## {reason}"]
        for cause in causes:
            lines += ["", f"### {cause.name}", "", cause.meaning, "", "Confirm it:", ""]
            lines += ["```sh", *cause.confirm, "```", "", f"**Fix.** {cause.fix}"]
    return "\n".join(lines) + "\n"
