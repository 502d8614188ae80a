"""Scoring each part of a candidate beside its rivals, and trying it on ungraded frames."""

from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from mixrformer import events
from mixrformer.data.manifests import Pair, read_manifest
from mixrformer.enhancing.engine import Engine, NonFiniteOutput
from mixrformer.enhancing.looks import best_look
from mixrformer.evaluation import gate
from mixrformer.evaluation.baselines import BASELINES
from mixrformer.evaluation.scoring import Source, computed, score
from mixrformer.evaluation.viewing import Viewing
from mixrformer.model.stored import StoredModel
from mixrformer.promotion.composing import composed
from mixrformer.promotion.held_out import parts_of, without_hindsight
from mixrformer.promotion.incumbent import Incumbent
from mixrformer.promotion.panels import write_panels
from mixrformer.promotion.parts import Part
from mixrformer.promotion.rivals import ModelFor, find_rivals
from mixrformer.promotion.trial import Trial
from mixrformer.promotion.tries import earlier_tries
from mixrformer.promotion.ungraded_check import check_ungraded
from mixrformer.registry.runs import Run
from mixrformer.spreadsheets import to_csv


@dataclass(frozen=True)
class Tested:
    """One part of the candidate, and what was found of it."""

    part: Part
    model: StoredModel
    findings: list[gate.Finding]
    scores: pd.DataFrame = field(default_factory=pd.DataFrame)
    tests: list[Pair] = field(default_factory=list)
    """The pairs that were scored. None were, if it failed before that."""
    tries: int = 1
    """Which try this is, on average over its test scenes."""


@dataclass(frozen=True)
class Evidence:
    incumbent: Incumbent
    """Whom the candidate was compared with."""
    parts: list[Tested]


def gather(trial: Trial, run: Run) -> Evidence:
    """Score all afresh, on the test pictures that none has seen."""
    incumbent, models = Incumbent.of(trial, trial.rival()), parts_of(trial.registry, run)
    earlier = earlier_tries(trial, run, [model.id for model in models])
    taught = trial.registry.read_run(run.id, "pairs.parquet", lambda f: read_manifest(f, Pair))
    examiner = _Examiner(trial, incumbent, earlier)
    with run.artifacts() as folder:
        parts = [examiner.test(_part_of(trial, model, taught), model, folder) for model in models]
        if scored := [tested for tested in parts if tested.tests]:
            table = pd.concat(t.scores.assign(model=t.model.id) for t in scored)
            (folder / "scores.csv").write_text(to_csv(table), encoding="utf-8", newline="")
            left_out = {p.raw for t in scored for p in set(t.part.grades.tests) - set(t.tests)}
            (folder / "seen_before.txt").write_text("".join(f"{p}\n" for p in left_out), "utf-8")
            sources = {pair: examiner.sources[t.model.id] for t in scored for pair in t.tests}
            write_panels(
                folder,
                scores_of(scored),
                list(sources),
                lambda pair, raw: sources[pair](pair, raw),
                trial.workspace.data,
            )
    run.tag(protocol=str(examiner.protocol))
    return Evidence(incumbent, parts)


def scores_of(parts: list[Tested]) -> pd.DataFrame:
    return pd.concat(tested.scores for tested in parts if tested.tests)


def _part_of(trial: Trial, model: StoredModel, taught: list[Pair]) -> Part:
    """Its dives may have been renamed since the training."""
    dives = model.facts.get("dives")
    pictures = {pair.raw_sha256 for pair in taught if dives is None or pair.dive in dives}
    now = {pair.dive for pair in trial.pairs if pair.raw_sha256 in pictures}
    grades = trial.grades.of(dives if dives and now.issuperset(dives) else now)
    dive = grades.dives[0] if model.facts.get("dive") else None
    grades = replace(grades, untested=frozenset(model.facts.get("untested", ())))
    return Part(dive, grades, model.facts.get("cause", ""))


class _Examiner:
    def __init__(self, trial: Trial, incumbent: Incumbent, earlier: Counter[str]) -> None:
        self._trial, self._incumbent, self._earlier = trial, incumbent, earlier
        self._engines: dict[str, Engine] = {}
        self.protocol = Viewing(trial.params.gate.max_side)
        self.sources: dict[str, Source] = {}
        """By each scored part's id: its results, without hindsight."""

    def test(self, part: Part, model: StoredModel, artifacts: Path) -> Tested:
        trial, grades = self._trial, part.grades
        folds = without_hindsight(trial.registry, model)

        def candidate(pair: Pair) -> StoredModel:
            return folds(pair.raw_sha256)

        rivals = find_rivals(trial, self._incumbent, part, candidate)
        if unfair := gate.too_few(rivals.tests, grades.tests, grades.fewest_test_scenes):
            return Tested(part, model, [unfair])
        if left_out := len(grades.tests) - len(rivals.tests):
            events.message(
                f"{left_out} test pictures do not count: a model has seen them, or their seabed."
            )
        tested = Tested(part, model, [gate.finite_on_hard_inputs(self._engine(model))])
        if not tested.findings[0].passed:
            return tested

        models: dict[str, ModelFor] = {gate.CANDIDATE: candidate, **rivals.models}
        sources = {name: self._source(each, rivals.tests) for name, each in models.items()}
        sources |= {name: computed(method) for name, method in BASELINES.items()}
        data, threads = trial.workspace.data, trial.workspace.settings.threads
        try:
            scores = score(sources, rivals.tests, data, self.protocol, threads, rivals=gate.NAMES)
        except NonFiniteOutput:
            return Tested(part, model, [gate.Finding(False, "A test result is not finite.")])
        self.sources[model.id] = sources[gate.CANDIDATE]
        return replace(
            tested,
            findings=[*tested.findings, self._on_ungraded(part, model, artifacts)],
            scores=scores,
            tests=rivals.tests,
            tries=1 + round(np.mean([self._earlier[scene] for scene in scores.scene.unique()])),
        )

    def _on_ungraded(self, part: Part, model: StoredModel, artifacts: Path) -> gate.Finding:
        """On the frames of every dive that would get this part."""
        trial, incumbent = self._trial, self._incumbent
        promoted = composed(incumbent, trial.grades, [(part, model)])
        served = {
            dive
            for dive, waters in trial.waters.items()
            if not trial.params.of_dive(dive).freeze
            and promoted.look(best_look(promoted, waters, dive)).id == model.id
        }
        return check_ungraded(
            trial.workspace,
            [row for row in trial.raws if row.dive in served and not row.reference],
            part.grades.teachers,
            self._engine(model),
            lambda dive: self._engine(incumbent.look_for(dive)),
            artifacts / "harmed" / model.id,
        )

    def _source(self, model_for: ModelFor, tests: list[Pair]) -> Source:
        engines = {pair: self._engine(model_for(pair)) for pair in tests}
        return lambda pair, raw: engines[pair](raw)

    def _engine(self, model: StoredModel) -> Engine:
        if model.id not in self._engines:
            self._engines[model.id] = Engine(model, device=self._trial.workspace.settings.device)
        return self._engines[model.id]
