"""The gate's verdict on each part of a candidate, and acting on it."""

import json
from dataclasses import dataclass

from mixrformer import events
from mixrformer.errors import UserError
from mixrformer.evaluation import gate
from mixrformer.evaluation.scoring import METRICS
from mixrformer.model.stored import StoredModel
from mixrformer.promotion.composing import composed
from mixrformer.promotion.evidence import Evidence, Tested, scores_of
from mixrformer.promotion.limits import closeness, coverage
from mixrformer.promotion.parts import ATTEMPTS, attempt
from mixrformer.promotion.reports import reasons_text, settle
from mixrformer.promotion.trial import Trial
from mixrformer.promotion.tries import PASSED_PARTS
from mixrformer.registry.runs import Run
from mixrformer.registry.standing import choices_of
from mixrformer.registry.versions import FOLDER_TAG, Version


class ChampionChanged(UserError):
    """The evidence is about a rival that is no longer the champion."""


@dataclass(frozen=True)
class Decision:
    verdict: gate.Verdict
    """It passes if any part does."""
    accepted: list[Tested]
    rejected: list[Tested]


def decide(trial: Trial, evidence: Evidence) -> Decision:
    judged = [
        (tested, _judged(trial, tested, _sharing_significance(evidence, tested)))
        for tested in evidence.parts
    ]
    accepted = [tested for tested, verdict in judged if verdict.passed]
    scored = accepted or [tested for tested in evidence.parts if tested.tests]
    limits = list(coverage(trial, scored)) if scored else []
    rejected = [tested for tested, verdict in judged if not verdict.passed]
    if len(judged) == 1 and not judged[0][0].part.dive:
        verdict = judged[0][1]
        return Decision(
            gate.Verdict(verdict.findings, [*verdict.limits, *limits]), accepted, rejected
        )

    lines = []
    for tested, verdict in sorted(judged, key=lambda item: not item[1].passed):
        outcome = "passes" if verdict.passed else "does not pass, and changes nothing"
        title = tested.part.title
        lines += [f"{title[0].upper()}{title[1:]} {outcome}."]
        new = ", ".join(sorted(tested.part.grades.untested))
        also = new and f"It has also learnt from {new}, and must show a gain on the other dives."
        lines += [f"  {reason}" for reason in (tested.part.cause, also, *verdict.reasons) if reason]
    findings = [gate.Finding(bool(accepted), line) for line in lines]
    return Decision(gate.Verdict(findings, limits), accepted, rejected)


def _sharing_significance(evidence: Evidence, tested: Tested) -> int:
    """How many parts share its significance. A dive's first look is a question of its own."""

    def is_first_look(each: Tested) -> bool:
        dive, pairs = each.part.dive, each.part.grades.pairs
        return bool(dive and each.tries == 1 and not evidence.incumbent.has_own_look(dive, pairs))

    return 1 if is_first_look(tested) else sum(not is_first_look(each) for each in evidence.parts)


def _judged(trial: Trial, tested: Tested, parts: int) -> gate.Verdict:
    if not tested.tests:
        return gate.Verdict(tested.findings)
    verdict = gate.judge(tested.scores, trial.params.gate, tested.tries, parts)
    limits = [*verdict.limits, *closeness(tested)]
    return gate.Verdict(verdict.findings + tested.findings, limits)


def promote(trial: Trial, run: Run, evidence: Evidence, decision: Decision) -> None:
    """Register what passed, or else all that was tried; and act on the verdict.

    Nothing is done if the champion has changed since the comparison.
    """
    registry, incumbent, verdict = trial.registry, evidence.incumbent, decision.verdict
    parts = decision.accepted or evidence.parts
    model = composed(incumbent, trial.grades, [(tested.part, tested.model) for tested in parts])
    with registry.changing():
        if _number(trial.rival()) != _number(incumbent.version):
            events.message("The champion changed meanwhile, so the comparison is made again.")
            raise ChampionChanged("The champion keeps changing. Run again when it has stopped.")
        _log_scores(run, parts)
        version = _registered(trial, run, model, parts)
        experiment = trial.workspace.settings.experiment
        settled = decision.rejected if experiment else evidence.parts
        tags = {
            "rival": str(_number(incumbent.version) or ""),
            PASSED_PARTS: " ".join(tested.model.id for tested in decision.accepted),
            ATTEMPTS: " ".join(attempt(trial, incumbent, tested.part) for tested in settled),
        }
        registry.tag(version, **tags)
        if verdict.passed and not experiment:
            # Written first: after a kill, the champion's own tags show why it holds the alias.
            replaced = str(registry.champion_number() or "")
            registry.tag(version, replaced=replaced, reasons=reasons_text(verdict.reasons))
            registry.set_champion(version)
        settle(trial, run, version, verdict)


def finish_promotion(trial: Trial, run: Run) -> bool:
    """Complete the record of a promotion that was killed after the alias had moved."""
    version = trial.registry.of_run(run.id)
    if not version or "replaced" not in version.tags or choices_of(version):
        return False
    if "rolled_back" not in version.tags and trial.registry.champion_number() != version.number:
        return False
    findings = [gate.Finding(True, text) for text in version.tags["reasons"].splitlines()]
    settle(trial, run, version, gate.Verdict(findings))
    return True


def _log_scores(run: Run, parts: list[Tested]) -> None:
    if not any(tested.tests for tested in parts):
        return
    scores = scores_of(parts)
    by_scene = scores.groupby(["method", "scene"])[list(METRICS)].mean()
    for method, means in by_scene.groupby("method").mean().iterrows():
        prefix = "test" if method == gate.CANDIDATE else f"test_{method}"
        run.log({f"{prefix}_{name}": value for name, value in means.items()})
    run.log({"test_pictures": scores.picture.nunique(), "test_scenes": scores.scene.nunique()})


def _registered(trial: Trial, run: Run, model: StoredModel, parts: list[Tested]) -> Version:
    """Judged again, the run's parts may make another model, which is another version."""
    earlier = trial.registry.of_run(run.id)
    if earlier and earlier.tags["model_id"] == model.id:
        return earlier
    folder = f"model-{model.id}" if earlier else "model"
    run.log_model(model, folder)
    dives = {dive for each in model.parts for dive in each.facts.get("dives", [])}
    tags = {
        "model_id": model.id,
        FOLDER_TAG: folder,
        "parent": parts[0].model.facts.get("parent_version") or _base_of(trial, parts[0].model),
        "dives": ", ".join(sorted(dives or trial.grades.dives))[:4000],
        "looks": ", ".join(model.looks)[:4000],
        "look_ids": " ".join(sorted({each.id for each in model.parts})),
        "simulated": json.dumps(trial.simulated),
        "data_digest": trial.grades.digest,
    }
    tags |= {"lineage": trial.request["at"]} if trial.request else {}
    return trial.registry.register(run.id, tags)


def _base_of(trial: Trial, model: StoredModel) -> str:
    """In the words of the tag `parent`."""
    if not (base := model.facts.get("base")):
        return "scratch"
    holders = (str(version.number) for version in trial.registry.versions() if base in version.ids)
    return next(holders, gate.STARTER)


def _number(version: Version | None) -> int | None:
    return version.number if version else None
