"""Scoring a candidate beside its rivals, and acting on the gate's verdict."""

from dataclasses import dataclass

import pandas as pd

from mixrformer import events
from mixrformer.enhancing.engine import Engine, NonFiniteOutput
from mixrformer.errors import UserError
from mixrformer.evaluation import gate
from mixrformer.evaluation.baselines import BASELINES
from mixrformer.evaluation.scoring import METRICS, computed, score
from mixrformer.evaluation.tables import to_csv
from mixrformer.evaluation.viewing import Viewing
from mixrformer.promotion.held_out import without_hindsight
from mixrformer.promotion.limits import limits_of
from mixrformer.promotion.panels import write_panels
from mixrformer.promotion.reports import settle
from mixrformer.promotion.rivals import find_rivals
from mixrformer.promotion.trial import Trial
from mixrformer.registry.runs import Run
from mixrformer.registry.versions import Version


class ChampionChanged(UserError):
    """The evidence is about a rival that is no longer the champion."""


@dataclass(frozen=True)
class Evidence:
    champion: Version | None
    """Whom the candidate was compared with."""
    findings: list[gate.Finding]
    scores: pd.DataFrame | None = None
    limits: tuple[str, ...] = ()


def evaluate(trial: Trial, run: Run, version: Version) -> Evidence:
    """Score all afresh, on the test pictures that none has seen."""
    settings, data, tests = trial.workspace.settings, trial.workspace.data, trial.tests
    candidate = trial.registry.load(version)
    rivals = find_rivals(trial, candidate)
    if unfair := gate.too_few(rivals.tests, tests, trial.fewest_test_scenes):
        return Evidence(rivals.champion, [unfair])
    if len(rivals.tests) < len(tests):
        events.message(
            f"{len(tests) - len(rivals.tests)} test pictures do not count: a model has seen them, "
            "or their seabed."
        )

    models = {gate.CANDIDATE: candidate, **rivals.models}
    engines = {name: Engine(model, device=settings.device) for name, model in models.items()}
    finite = gate.finite_on_hard_inputs(engines[gate.CANDIDATE])
    if not finite.passed:
        return Evidence(rivals.champion, [finite])
    sources = {name: computed(method) for name, method in (engines | BASELINES).items()}
    for name, registered in (gate.CANDIDATE, version), (gate.CHAMPION, rivals.champion):
        if trial.folds and registered:
            sources[name] = without_hindsight(trial.registry, registered, engines[name])
    protocol = Viewing(trial.params.gate.max_side)
    try:
        scores = score(sources, rivals.tests, data, protocol, settings.threads, rivals=gate.NAMES)
    except NonFiniteOutput:
        return Evidence(
            rivals.champion, [gate.Finding(False, "A test picture's result is not finite.")]
        )

    for method, means in scores.groupby("method")[list(METRICS)].mean().iterrows():
        prefix = "test" if method == gate.CANDIDATE else f"test_{method}"
        run.log({f"{prefix}_{name}": value for name, value in means.items()})
    run.log({"test_pictures": len(rivals.tests), "test_scenes": scores.scene.nunique()})
    run.tag(protocol=str(protocol))
    with run.artifacts() as folder:
        (folder / "scores.csv").write_text(to_csv(scores), encoding="utf-8", newline="")
        left_out = set(tests) - set(rivals.tests)
        (folder / "seen_before.txt").write_text("".join(f"{p.raw}\n" for p in left_out), "utf-8")
        write_panels(folder, scores, rivals.tests, sources[gate.CANDIDATE], data)
    return Evidence(
        rivals.champion, [finite], scores, tuple(limits_of(trial, rivals.tests, scores))
    )


def decide(trial: Trial, evidence: Evidence) -> gate.Verdict:
    if evidence.scores is None:
        return gate.Verdict(evidence.findings)
    findings = gate.judge(evidence.scores, trial.params.gate).findings + evidence.findings
    return gate.Verdict(findings, evidence.limits)


def promote(
    trial: Trial, run: Run, version: Version, verdict: gate.Verdict, compared: Version | None
) -> None:
    """Act on the verdict, unless the champion has changed since the comparison."""
    registry = trial.registry
    with registry.changing():
        if _number(trial.rival()) != _number(compared):
            events.message("The champion changed meanwhile, so the comparison is made again.")
            raise ChampionChanged("The champion keeps changing. Run again when it has stopped.")
        if verdict.passed:
            # Written first: after a kill, the champion's own tags show why it holds the alias.
            replaced = str(registry.champion_number() or "")
            registry.tag(version, replaced=replaced, reasons="\n".join(verdict.reasons)[:4000])
            registry.set_champion(version)
        settle(trial, run, version, verdict)


def finish_promotion(trial: Trial, run: Run, version: Version) -> bool:
    """Complete the record of a promotion that was killed after the alias had moved."""
    if "rolled_back" not in version.tags and trial.registry.champion_number() != version.number:
        return False
    findings = [gate.Finding(True, text) for text in version.tags["reasons"].splitlines()]
    settle(trial, run, version, gate.Verdict(findings))
    return True


def _number(version: Version | None) -> int | None:
    return version.number if version else None
