"""Recording a verdict, and telling it."""

import json
from typing import TYPE_CHECKING

from mixrformer import events
from mixrformer.files import write_text
from mixrformer.promotion.trial import State, Trial
from mixrformer.registry.runs import Run
from mixrformer.registry.standing import Standing, as_markdown, restate
from mixrformer.registry.versions import PASSED, PROMOTED, REJECTED, Registry, Version
from mixrformer.webhook import queue_alert
from mixrformer.workspace import Workspace

if TYPE_CHECKING:
    from mixrformer.evaluation.gate import Verdict

_TAG_LENGTH = 4000
_HEADLINE = {
    *(f"test_{name}" for name in ("psnr", "ssim", "uiqm", "uciqe", "scenes")),
    *(f"test_{rival}_psnr" for rival in ("champion", "starter", "input", "stretch")),
}


def settle(trial: Trial, run: Run, version: Version | None, verdict: Verdict) -> None:
    """Finishing the run comes last: until then, a rerun does all of this again."""
    registry, experiment = trial.registry, trial.workspace.settings.experiment
    outcome = (PASSED if experiment else PROMOTED) if verdict.passed else REJECTED
    lines = [*run.tags.get("notes", "").splitlines(), *verdict.reasons]
    reasons = reasons_text(lines)
    with run.artifacts() as folder:
        write_text(folder / "verdict.txt", "".join(f"{line}\n" for line in lines))
    run.tag(verdict=outcome, reasons=reasons, gate=trial.gate_key)
    if version:
        metrics = run.metrics
        scores = {
            n: f"{metrics[f'test_{n}']:.3f}" for n in ("psnr", "ssim") if f"test_{n}" in metrics
        }
        registry.tag(version, gate=outcome, reasons=reasons, **scores)
        run.tag(version=str(version.number))
        restate(registry, registry.version(version.number))
    else:
        run.tag(**{"mlflow.note.content": as_markdown(verdict_lines(run))})
    if not experiment:
        text = "\n".join(verdict_lines(run))
        queue_alert(trial.workspace, outcome, text, link(trial.workspace, run))
    run.set_status("FINISHED")


def reasons_text(lines: list[str]) -> str:
    """Within what a tag can hold. The last lines, which say what to do, are always kept."""
    if len(text := "\n".join(lines)) <= _TAG_LENGTH:
        return text
    end = "\n".join(["The rest is in the run's verdict.txt.", *lines[-2:]])[: _TAG_LENGTH // 3]
    return text[: _TAG_LENGTH - len(end) - 1].rpartition("\n")[0] + f"\n{end}"


def verdict_lines(run: Run) -> list[str]:
    """What holds now, then the gate's reasons, then the next step."""
    registry, tags = Registry(run.store), run.tags
    if "version" not in tags:
        return ["There is no new version.", *tags["reasons"].splitlines()]
    return Standing(registry.version(int(tags["version"])), registry.champion()).lines


def announce(run: Run) -> None:
    events.message("\n  ".join(verdict_lines(run)))


def standing(trial: Trial, state: State, run: Run | None) -> str:
    """What to say from now on, at each run that has nothing to train."""
    if state == State.TOO_FEW_PAIRS:
        return f"Training is skipped. {trial.shortfall}"
    if not run:
        return "Training is skipped: this workspace has had real dives, and only the demo is left."
    headline, *reasons = verdict_lines(run)
    lines = [f"Nothing new to train. {headline}"]
    champion = trial.registry.champion_number()
    if run.tags["verdict"] == REJECTED:
        lines += [f"  {reason}" for reason in reasons]
    elif run.tags["version"] != str(champion):
        lines += [f"  {reasons[-1]}"]
    if state == State.JUDGED_WITH_OTHER_CODE:
        lines += ["The code has changed since, so a retrain is on offer: mixrformer run --retrain"]
    return "\n".join(lines)


def link(workspace: Workspace, run: Run) -> str:
    return run.store.page(workspace.settings.mlflow_ui_url, f"runs/{run.id}")


def write_reports(workspace: Workspace, run: Run | None, standing: str) -> None:
    """The train stage's outputs, for `dvc metrics`, `dvc plots` and `mixrformer run`."""
    write_text(workspace.report("training.txt"), f"{standing}\n")
    metrics: dict[str, object] = {"verdict": "skipped"}
    rows = ["step,loss,validation_psnr"]
    if run:
        scores = {k: round(v, 4) for k, v in sorted(run.metrics.items()) if k in _HEADLINE}
        metrics = {"verdict": run.tags["verdict"], "version": run.tags.get("version"), **scores}
        loss, psnr = run.curve("loss"), run.curve("validation_psnr")
        rows += [f"{step},{loss[step]:.6f},{psnr[step]:.4f}" for step in sorted(psnr)]
    write_text(workspace.report("metrics.json"), json.dumps(metrics, indent=2) + "\n")
    write_text(workspace.report("curves.csv"), "\n".join(rows) + "\n")
