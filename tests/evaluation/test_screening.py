"""A short form of `benchmarks.ruin`, and the gate's finding."""

from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
import pytest

from mixrformer.enhancing.engine import NonFiniteOutput
from mixrformer.promotion import ungraded_check
from mixrformer.workspace import Workspace
from tests.looks import graded, photo
from tests.making import load
from tests.ruining import RUINS, VICTIMS, screened, taste_of, with_ruin
from tests.thumbnailing import saved_row


@cache
def dive():
    raws = np.stack([photo(number, 24, 24) for number in range(200)])
    return raws, np.stack([graded(raw, balance=True) for raw in raws])


def model(seed):
    """As with two seeds of a network, a part of its error on each picture is common to all."""

    def error_on(raw, *key):
        rng = np.random.default_rng([*key, raw.sum()])
        return rng.normal(0, 3) + rng.normal(0, 1.5, 3) + rng.normal(0, 8, raw.shape)

    def enhance(raw):
        error = 0.8 * error_on(raw) + 0.6 * error_on(raw, seed)
        return (graded(raw, balance=True) + error).clip(0, 255).astype(np.uint8)

    return enhance


@cache
def results(seed):
    return np.stack(list(map(model(seed), dive()[0])))


def harm(seed, after):
    raws, references = dive()
    taste = taste_of(raws[:20], references[:20], model(0), model(seed))
    return screened(raws, results(0), after, taste)


def test_ruin_of_one_picture_in_twenty_is_stopped_and_named():
    rng = np.random.default_rng(0)
    words = {"clipped": "clips", "overexposed": "clips", "crushed": "crushes", "cast": "casts"}
    # A known gap: the very brightest frames, darkened a little, lose no pixel and look more usual.
    for ruin, victims in sorted(set(product(RUINS, VICTIMS)) - {("crushed", "brightest")}):
        after = with_ruin(*dive(), results(0), results(1), ruin, victims, rng)
        found = harm(1, after)
        assert found and found.name.startswith(words[ruin]), (ruin, victims)
        assert (after[found.frames[0]] != results(1)[found.frames[0]]).any()


def test_equally_good_retrains_pass():
    assert not any(harm(seed, results(seed)) for seed in range(1, 4))


def test_mending_what_the_incumbent_ruins_is_no_harm():
    raws, references = dive()
    taste = taste_of(raws[:20], references[:20], model(0), model(1))
    rng = np.random.default_rng(0)
    for ruin in RUINS:
        before = with_ruin(*dive(), results(1), results(0), ruin, "random", rng)
        assert not screened(raws, before, results(1), taste), ruin


@pytest.mark.parametrize("taste", [{"stops": -3, "warmth": 1.8}, {"stops": 5}])
def test_a_first_look_may_do_what_its_five_grades_do(taste):
    raws, before = dive()
    after = np.stack([graded(raw, **taste) for raw in raws])
    incumbent, candidate = model(0), lambda raw: graded(raw, **taste)
    assert not screened(raws, before, after, taste_of(raws[:5], after[:5], incumbent, candidate))
    # The same results are harm to a team whose grades are like the incumbent's.
    assert screened(raws, before, after, taste_of(raws[:5], before[:5], incumbent, incumbent))


@pytest.fixture
def check(tmp_path):
    """Five grades, six frames like them, and four frames of a night dive."""
    workspace, raws = Workspace(tmp_path), [photo(number, 64, 64) for number in range(15)]
    grades = [saved_row(workspace, "reef", i, raws[i], graded(raws[i])) for i in range(5)]
    frames = [saved_row(workspace, "reef", i, raws[i]) for i in range(5, 11)]
    frames += [saved_row(workspace, "night", i, raws[i] // 3) for i in range(11, 15)]
    return lambda candidate, count=None: ungraded_check.check_ungraded(
        workspace, frames[:count], grades, candidate, lambda _dive: graded, Path("harm")
    )


def test_the_finding_names_the_harm_and_shows_it(check):
    finding = check(lambda raw: graded(raw) * (raw.mean() > 22))
    assert not finding.passed
    assert "crushes or darkens 4 of 4 ungraded frames of dive night, such as night/" in finding.text
    before, incumbent, candidate = np.split(load(min(Path("harm").iterdir())), 3, 1)
    assert candidate.mean() < before.mean() < incumbent.mean()


def test_a_pass_says_what_was_tried(check, monkeypatch):
    finding = check(graded)
    assert finding.passed and "10 ungraded frames of 2 dives." in finding.text
    assert check(graded, 0).passed and "no ungraded frames" in check(graded, 0).text
    monkeypatch.setattr(ungraded_check, "_FRAMES_IN_ALL", 4)
    assert "4 ungraded frames of 1 dive of the 2." in check(graded).text
    assert not Path("harm").exists()


def test_output_that_is_not_finite_fails(check):
    def broken(_raw):
        raise NonFiniteOutput

    assert not check(broken).passed
