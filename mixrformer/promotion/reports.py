"""Recording a verdict, and telling it."""

import json
from typing import TYPE_CHECKING

from mixrformer import events
from mixrformer.files import write_text
from mixrformer.promotion.trial import State, Trial
from mixrformer.registry.runs import Run
from mixrformer.registry.versions import PROMOTED, REJECTED, Version
from mixrformer.text import escape_markdown
from mixrformer.webhook import queue_alert
from mixrformer.workspace import Workspace

if TYPE_CHECKING:
    from mixrformer.evaluation.gate import Verdict

_HEADLINE = {
    *(f"test_{name}" for name in ("psnr", "ssim", "uiqm", "uciqe", "scenes")),
    *(f"test_{rival}_psnr" for rival in ("champion", "starter", "input", "stretch")),
}


def settle(trial: Trial, run: Run, version: Version | None, verdict: "Verdict") -> None:
    """Finishing the run comes last: until then, a rerun does all of this again."""
    outcome, reasons = PROMOTED if verdict.passed else REJECTED, "\n".join(verdict.reasons)[:4000]
    if version:
        metrics = run.metrics
        scores = {
            n: f"{metrics[f'test_{n}']:.3f}" for n in ("psnr", "ssim") if f"test_{n}" in metrics
        }
        trial.registry.tag(version, verdict=outcome, reasons=reasons, **scores)
        name = f"version {version.number}, {outcome}"
        run.tag(version=str(version.number), **{"mlflow.runName": name})
    run.tag(verdict=outcome, reasons=reasons, gate=trial.gate_key)
    markdown = as_markdown(verdict_lines(run))[:4900]
    run.tag(**{"mlflow.note.content": markdown})
    if version:
        trial.registry.describe(version, markdown)
    queue_alert(trial.workspace, outcome, "\n".join(verdict_lines(run)), link(trial.workspace, run))
    run.set_status("FINISHED")


def verdict_lines(run: Run) -> list[str]:
    """A headline, then the reasons."""
    tags = run.tags
    subject = f"Version {tags['version']}" if "version" in tags else "The candidate"
    subject += " (trained on simulated pictures)" if tags["simulated"] == "true" else ""
    ending = "was promoted to champion." if tags["verdict"] == PROMOTED else "was rejected."
    return [f"{subject} {ending}", *tags["reasons"].splitlines()]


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
    if run.tags["verdict"] == REJECTED:
        lines += [f"  {reason}" for reason in reasons]
    if state == State.JUDGED_WITH_OTHER_CODE:
        lines += ["The code has changed since, so a retrain is on offer: mixrformer run --retrain"]
    return "\n".join(lines)


def as_markdown(lines: list[str]) -> str:
    """Dives' names are among the words, and must stay text."""
    headline, *rest = map(escape_markdown, lines)
    return "\n".join([f"**{headline}**", "", *(f"- {line}" for line in rest)])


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
