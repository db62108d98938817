"""One round of `check`: ask, apply, and see which workloads run."""

from random import Random

from accuracy.predictions.apply import apply, as_yaml, kubectl
from accuracy.predictions.changes import objects_of, plan_input
from accuracy.predictions.cluster import Size, build, plan_cluster
from accuracy.predictions.outcome import FITS, NO_ANSWER, STUCK, Outcome, Round, dump, evidence, predict
from accuracy.predictions.stage import Stage
from accuracy.predictions.workload import KINDS, Manifest, Workload


def play(stage: Stage, seed: int, number: int, size: Size) -> Round:
    plan = plan_cluster(Random(f"check/{seed}/{number}"), number, size)
    chosen = plan_input(plan)
    build(stage, plan)
    return grade(stage, str(number), objects_of(chosen), {each.workload: each.traits for each in chosen})


def grade(stage: Stage, name: str, items: list[Manifest], traits: dict[Workload, list[str]]) -> Round:
    path = stage.plane.folder / "input.yaml"
    path.write_text(as_yaml(items))
    before = dump(stage)
    prediction = predict(stage, "check", "-f", str(path))
    refusals = apply(stage, items)
    stage.finish()

    def outcome(workload: Workload) -> Outcome:
        real = FITS if workload.runs(stage.observer) else STUCK
        seen = evidence(stage, workload) + [each for each in refusals if f'"{workload.name}"' in each]
        return Outcome(workload, traits.get(workload, []), prediction.about(workload, NO_ANSWER), real, seen)

    workloads = [Workload.of(each) for each in items if each["kind"] in KINDS]
    outcomes = [outcome(each) for each in workloads if each.kind != "CronJob"]
    for each in (each for each in workloads if each.kind == "CronJob"):
        run = ("job", f"{each.name}-next", f"--namespace={each.namespace}")
        kubectl(stage, "create", *run, f"--from=cronjob/{each.name}")
        stage.finish()
        outcomes.append(outcome(each))
        kubectl(stage, "delete", *run)
    files = {"input.yaml": path.read_text(), "before.json": before, "prediction.json": prediction.output}
    return Round(name, "check -f input.yaml", outcomes, files)
