"""Shared seabed."""

from pathlib import Path

import cv2
import pytest

from mixrformer.data.pairing.alignment import pixel_centres
from mixrformer.data.splitting.folds import folds
from mixrformer.data.splitting.seabed import shows_seabed_of
from mixrformer.params import Params
from mixrformer.promotion import rivals
from mixrformer.promotion.trial import Trial
from tests.exporting import grade, seabed
from tests.making import save, taken_at


def shoot(name, raw, seconds=None, graded=True):
    timed = {} if seconds is None else {"exif": taken_at(f"10:{seconds // 60}:{seconds % 60}")}
    save(Path(f"data/d/raw/{name}.png"), raw, **timed)
    if graded:
        save(Path(f"data/d/reference/{name}.png"), grade(raw))


def overlaps(pairs):
    number = {pair.raw_sha256: int(Path(pair.raw).stem) for pair in pairs}
    return {number[p.raw_sha256]: sorted(number[h] for h in p.overlaps.split()) for p in pairs}


def frame(left):
    return seabed(0, 120, 500)[:, left : left + 160]


def test_a_pan_without_exif_overlaps_down_to_a_sliver_and_is_not_one_scene(dives):
    for number in range(20):
        shoot(number, frame(16 * number))
    result = dives.validate()
    for number, others in overlaps(result.valid).items():
        # Frames that are ten apart touch.
        near = {other for other in range(20) if 0 < abs(other - number) < 10}
        assert near <= set(others) <= near | {number - 10, number + 10}
    assert len({pair.scene for pair in result.valid}) == 20
    assert {pair.split for pair in result.valid} == {"train"}


def test_shots_near_in_time_overlap_unless_the_shots_between_show_otherwise(dives):
    shoot(0, frame(0), 0)
    shoot(1, frame(200), 12)
    shoot(2, seabed(1, 120, 160), 100)
    assert overlaps(dives.pairs()) == {0: [1], 1: [0], 2: []}
    for step in (1, 2, 3):
        shoot(f"between {step}", frame(50 * step), 3 * step, graded=False)
    assert overlaps(dives.pairs())[0] == []


def test_a_watermark_is_not_seabed(dives):
    for number, height in enumerate((240, 240, 180)):
        raw = seabed(number)[:height] // 8 + 40
        cv2.putText(raw, "REEF FOOTAGE 2025", (30, height - 30), 0, 0.8, (255,) * 3, 2)
        shoot(number, raw)
    assert [pair.overlaps for pair in dives.pairs()] == [""] * 3


def test_grades_that_all_overlap_teach_by_their_other_parts(dives):
    for number in range(3):
        shoot(number, frame(50 * number))
    result = dives.validate()
    assert result.shortfall is None
    x, y = pixel_centres(120, 160)
    for fold in folds(result.valid):
        assert fold.partly
        test = int(Path(fold.tests[0].raw).stem)
        for teacher in fold.teachers:
            across = 160 * x + 50 * (int(Path(teacher.raw).stem) - test) + 0 * y
            hidden = shows_seabed_of(fold.tests, teacher, x, y)
            assert hidden[(across > 0) & (across < 160)].all()
            assert not hidden[(across < -15) | (across > 175)].any()


def test_grades_of_one_spot_are_told_to_lie_further_apart(dives):
    for number in range(3):
        shoot(number, seabed(number, 120, 160), 3 * number)  # Only their times tell of overlap.
    assert "choose frames further apart" in dives.validate().shortfall
    shoot(3, seabed(3, 120, 160))
    assert dives.validate().shortfall is None


@pytest.mark.parametrize(("apart", "gaps", "judged"), [(3, 1, 4), (8, 0, 8)])
def test_a_listed_picture_beside_a_teacher_costs_one_of_them(dives, apart, gaps, judged):
    for number in range(apart + 4):
        shoot(number + 2, seabed(number + 1, 120, 160))
    shoot(0, frame(0))
    shoot(1, frame(80))
    Path("data/d/test.txt").write_text("\n".join(f"{n}.png" for n in range(1, apart + 2)))
    result = dives.validate()
    trial = Trial(None, Params(), result.valid, "", {}, None)
    tests = rivals._apart_from_teachers(trial, trial.grades.split("test"))
    assert (len(result.gaps), len(tests)) == (gaps, judged)
