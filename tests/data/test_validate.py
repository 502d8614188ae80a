import re
import shutil
from pathlib import Path

import numpy as np

from mixrformer.data.ingest.describing import thumbnail_of
from mixrformer.data.validation.misplaced import misplaced_grades
from mixrformer.data.validation.report import data_report
from mixrformer.pictures.levels import resize
from tests.making import make_dive, save, scene


def test_each_bad_pair_is_set_aside_with_its_reason(dives):
    dive = make_dive(Path("data/<b>d"), range(20))
    raw, graded = zip(*map(scene, range(20)), strict=True)
    faults = {
        0: (graded[0][5:-5, 7:-7], "cropped"),
        1: (graded[1][:, :100], "cropped"),
        2: (np.rot90(graded[2]), "rotated"),
        3: (graded[3][::-1, ::-1], "rotated"),
        4: (scene(50)[1], "another scene"),
        5: (raw[5], "equals its raw"),
        6: (raw[6], "swapped"),
        7: (resize(graded[7], (30, 40)), "min_side"),
        8: (resize(graded[8], (128, 128)), "128x128"),
        9: (graded[10], "byte-identical to that of <b>d/raw/10.png"),
    }
    for number, (pixels, _) in faults.items():
        save(dive / f"reference/{number}.png", pixels)
    save(dive / "raw/6.png", graded[6])
    (dive / "raw/broken.png").write_text("x")

    result = dives.validate()
    reasons = {int(Path(pair.raw).stem): pair.problem for pair in result.set_aside}
    assert reasons.keys() == faults.keys()
    assert all(word in reasons[number] for number, (_, word) in faults.items()), reasons
    assert (len(result.valid), result.unfit) == (10, None)

    page = data_report(
        dives.pictures, result, [], lambda p: thumbnail_of(Path("data"), p, dives.cache)
    )
    assert all(f"&lt;b&gt;d/raw/{name}.png" in page for name in [*faults, "broken"])
    assert "<b>d" not in page
    assert set(re.findall(r'(?:src|href)="(\w+)', page)) == {"data"}


def test_a_swapped_dive_is_refused_and_alone_it_stops_the_pipeline(dives):
    make_dive(Path("data/swapped"), range(12), "reference", "raw")
    assert re.search(r"12 of 12 .* dive swapped.* look swapped", dives.validate().unfit)
    make_dive(Path("data/good"), range(12, 30))
    result = dives.validate()
    assert result.unfit is None
    assert {pair.dive for pair in result.valid} == {"good"}


def test_few_or_no_pairs_are_not_unfit(dives):
    assert dives.validate().unfit is None
    make_dive(Path("data/ungraded"), range(3), reference=None)
    assert dives.validate().unfit is None
    shutil.copytree("data/ungraded/raw", "data/ungraded/reference")
    result = dives.validate()
    assert (len(result.set_aside), result.unfit) == (3, None)


def test_grades_in_a_folder_of_unknown_name_are_pointed_out(dives):
    make_dive(Path("data/mine"), range(4), "DCIM", "Fertig")
    make_dive(Path("data/ungraded"), range(4, 10), reference=None)
    for number in range(6):
        save(Path(f"data/time-lapse/{number}.png"), scene(0)[0] // (1 + number % 2))
    (hint,) = misplaced_grades(list(dives.pair().values()))
    assert hint.startswith("mine/Fertig/0.png looks like a grade of mine/DCIM/0.png")
    assert hint.endswith("data/mine/reference/")
