"""A short form of `benchmarks.doubt`, and the reports on photos without a grade."""

from dataclasses import dataclass, replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mixrformer import events
from mixrformer.data.drift import stack_waters
from mixrformer.data.fingerprints import stack
from mixrformer.enhancing.engine import NonFiniteOutput
from mixrformer.enhancing.ungraded import report_ungraded
from mixrformer.evaluation.metrics import psnr
from mixrformer.workspace import Workspace
from tests.looks import graded, photo
from tests.thumbnailing import doubter_of, saved_row, share_found

RAWS = [photo(number, 64, 64) for number in range(24)]


def balanced(raw):
    """The team balances each photo. The models here have learnt fixed gains."""
    return graded(raw, balance=True)


def fixed(raw):
    return graded((raw * [0.9, 0.84, 0.87]).round())


def green(raw):
    return (raw * [0.5, 1.3, 0.8]).astype(np.uint8)


def test_the_worst_tenth_lies_in_the_most_doubted_fifth():
    raws = [photo(number, 24, 24) for number in range(110)]
    doubter = doubter_of(raws[:10], [*map(balanced, raws[:10])], fixed)
    doubts = doubter.doubts((raw, fixed(raw)) for raw in raws[10:])
    errors = np.array([-psnr(fixed(raw), balanced(raw)) for raw in raws[10:]])
    assert share_found(doubts.scores, errors) >= 0.7
    assert doubts.reasons[doubts.scores.argmin()].startswith("Nothing")
    assert not doubts.reasons[doubts.scores.argmax()].startswith("Nothing")


def test_a_result_on_which_the_folds_disagree_is_doubted():
    raw = RAWS[20]
    doubter = doubter_of(RAWS[:5], [*map(balanced, RAWS[:5])], fixed)
    agreed, disputed = (raw, fixed(raw), fixed(raw)), (raw, fixed(raw), fixed(green(raw)))
    doubts = doubter.doubts([agreed, disputed, agreed])
    assert doubts.scores.argmax() == 1
    assert doubts.reasons[1].startswith("Leaving out some of your grades")


@given(st.lists(st.tuples(*[st.sampled_from([0, 1, 128, 255])] * 3), min_size=2, max_size=5))
def test_doubt_is_finite_on_flat_pictures_and_does_not_depend_on_their_order(colours):
    grade, *raws = (np.full((6, 6, 3), colour, np.uint8) for colour in colours)
    doubter = doubter_of([grade], [grade], lambda raw: raw)
    forwards, backwards = (doubter.doubts(zip(x, x, strict=True)) for x in (raws, raws[::-1]))
    assert np.isfinite([*forwards.scores, forwards.likely_error]).all()
    np.testing.assert_allclose(forwards.scores, backwards.scores[::-1])


@dataclass
class Champion:
    """In place of an engine. It counts the pictures that it is run on."""

    model: SimpleNamespace
    described: str = "version 1"
    runs: int = 0

    before_the_look = staticmethod(np.asarray)

    def __call__(self, raw, strength):
        self.runs += 1
        if not raw.any():
            raise NonFiniteOutput
        return fixed(raw)


def champion_of(rows, model_id="first"):
    seen, waters = stack([r.fingerprint for r in rows]), stack_waters([r.water for r in rows])
    return Champion(SimpleNamespace(id=model_id, seen=seen, waters=waters))


class Team:
    """Eight grades and twelve more photos of a reef, and twelve photos in green water."""

    def __init__(self, root):
        self.workspace = Workspace(root)
        self.grades = [self.row("reef", i, RAWS[i], balanced(RAWS[i])) for i in range(8)]
        self.reef = [self.row("reef", i, RAWS[i]) for i in range(8, 20)]
        self.lake = [self.row("lake", i, green(RAWS[i])) for i in range(8, 20)]

    def row(self, *arguments):
        return saved_row(self.workspace, *arguments)

    def report(self, champion, rows):
        """Each dive's line as the user sees it, and the ranking."""
        heard = []
        with events.subscribed(heard.append):
            report_ungraded(
                self.workspace, self.grades + rows, lambda _dive: champion, lambda _: []
            )
        lines = [line for e in heard if isinstance(e, events.Listing) for line in e.lines]
        assert lines == self.workspace.report("water.txt").read_text().splitlines()
        ranking = pd.read_csv(self.workspace.report("doubt.csv"))
        return dict(line.split(": ", 1) for line in lines), ranking


@pytest.fixture
def team(tmp_path):
    return Team(tmp_path)


def test_a_dive_that_is_handled_badly_is_flagged_though_the_starter_has_seen_its_water(team):
    at_home, away = (
        np.median([psnr(fixed(water(raw)), balanced(water(raw))) for raw in RAWS])
        for water in (np.array, green)
    )
    assert away < 20 < 28 < at_home
    of_the_starter = [team.row("public", i, green(raw)) for i, raw in enumerate(RAWS)]
    lines, ranking = team.report(champion_of(team.grades + of_the_starter), team.reef + team.lake)
    assert list(lines) == ["lake", "reef"] and "FLAGGED" not in lines["reef"]
    assert "FLAGGED: version 1 probably scores about" in lines["lake"]
    assert "Grade the frames in to-grade/lake, export them to data/lake/reference" in lines["lake"]
    assert dict(zip(ranking.dive, ranking.dive_flagged, strict=True)) == {
        "lake": "yes",
        "reef": "no",
    }


def test_a_dive_whose_own_grades_are_missed_is_flagged(team):
    wreck = [team.row("wreck", i, RAWS[i], graded(RAWS[i], stops=2)) for i in (20, 21)]
    lines, _ = team.report(champion_of(team.grades), [*wreck, team.row("wreck", 22, RAWS[22])])
    assert "FLAGGED" in lines["wreck"] and "dB on this dive's grades" in lines["wreck"]


def test_a_dive_that_was_regraded_since_its_model_learnt_is_flagged(team):
    team.grades = [team.row("reef", i, RAWS[i], graded(RAWS[i], stops=3)) for i in range(8)]
    lines, _ = team.report(champion_of(team.grades), team.reef)
    assert "FLAGGED" in lines["reef"]


def test_the_odd_results_come_first_and_one_of_them_is_offered(team):
    odd = [team.row("reef", f"odd-{i}", green(RAWS[i])) for i in (20, 21)]
    _, ranking = team.report(champion_of(team.grades), team.reef + odd)
    assert set(ranking.result[:2]) == {f"enhanced/{row.raw}" for row in odd}
    assert list(ranking["rank"]) == [*range(1, 15)] and ranking.doubt.is_monotonic_decreasing
    offered = [path.name for path in (team.workspace.root / "to-grade/reef").iterdir()]
    assert len(offered) == 8 and any(name.startswith("odd") for name in offered)


def test_only_a_new_dive_or_a_new_model_costs_work(team):
    champion = champion_of(team.grades)
    _, first = team.report(champion, team.reef)
    champion.runs = 0
    assert team.report(champion, team.reef)[1].equals(first) and champion.runs == 0
    team.report(champion, team.reef + team.lake)
    assert champion.runs == len(team.grades + team.lake)
    team.report(successor := champion_of(team.grades, "second"), team.reef)
    assert successor.runs >= len(team.grades + team.reef)


def test_a_model_that_learnt_from_none_of_the_grades_ranks_by_water_and_says_so(team):
    odd = team.row("reef", "odd", green(RAWS[20]))
    lines, ranking = team.report(champion_of(team.reef), [*team.reef, odd])
    assert "cannot be judged" in lines["reef"] and ranking.result[0].endswith("odd.png")


def test_names_stay_text_and_frames_without_a_result_are_left_out(team):
    rows = [team.row("=1+1", 0, RAWS[20]), team.row("black", 0, 0 * RAWS[0])]
    rows.append(replace(rows[0], raw="=1+1/raw/gone.png", raw_sha256="0" * 64))
    _, ranking = team.report(champion_of(team.grades), rows)
    assert list(ranking.dive) == ["'=1+1"]
    assert team.report(champion_of(team.grades), [])[1].empty
