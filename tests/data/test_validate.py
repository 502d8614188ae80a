import html
import re
import shutil
from pathlib import Path

import pytest
from PIL import ExifTags

from mixrformer.data.validation import previews
from mixrformer.data.validation.misplaced import misplaced_grades
from mixrformer.pictures.levels import resize
from tests.making import make_dive, save, scene, taken_at
from tests.shooting import light_of, write_dng


def test_each_bad_pair_is_set_aside_with_its_reason_and_the_line_that_overrules_it(dives):
    dive = make_dive(Path("data/<b>d"), range(8))
    raw, graded = zip(*map(scene, range(8)), strict=True)
    faults = {
        0: (scene(50)[1], "another scene"),
        1: (raw[1], "equals its raw"),
        2: (resize(graded[2], (30, 40)), "min_side"),
        3: (graded[4], "byte-identical to that of <b>d/raw/4.png"),
    }
    for number, (pixels, _) in faults.items():
        save(dive / f"reference/{number}.png", pixels)
    (dive / "raw/broken.png").write_text("x")

    result = dives.validate()
    reasons = {int(Path(pair.raw).stem): pair.problem for pair in result.set_aside}
    assert reasons.keys() == faults.keys()
    assert all(word in reasons[number] for number, (_, word) in faults.items()), reasons
    assert (len(result.valid), result.shortfall) == (4, None)

    page = dives.report(result)
    assert all(f"&lt;b&gt;d/raw/{name}.png" in page for name in [*faults, "broken"])
    assert "<b>d" not in page
    assert set(re.findall(r'(?:src|href)="(\w+)', page)) == {"data"}

    lines = re.findall("<code>(use .*?)</code>", page)
    (dive / "pairs.txt").write_text(html.unescape("\n".join(lines)))
    result = dives.validate()
    assert (len(result.valid), result.set_aside) == (8, [])


def test_a_dark_and_warm_look_is_used_and_a_murky_one_gets_a_note(dives):
    dive = make_dive(Path("data/warm"), range(3))
    for number in range(3):
        look = 255 * (scene(number)[0] / 255) ** 1.4 * (1, 0.75, 0.55)
        save(dive / f"reference/{number}.png", look.astype("u1"))
    make_dive(Path("data/murky"), range(3, 6), "reference", "raw")
    make_dive(Path("data/clear"), range(6, 9))
    result = dives.validate()
    assert (len(result.valid), result.set_aside) == (9, [])
    assert "dive murky" in str(result.notes)
    assert "dive clear" not in str(result.notes)


def test_swapped_folders_are_known_by_their_metadata(dives):
    for number, (camera, editor) in enumerate((("reference", "raw"), ("raw", "reference"))):
        exif = taken_at(f"1{number}:00:00")
        save(Path(f"data/d/{camera}/{number}.png"), scene(number)[0], exif=exif)
        exif[ExifTags.Base.Software] = "Adobe Photoshop Lightroom Classic 14.1"
        save(Path(f"data/d/{editor}/{number}.png"), scene(number)[1], exif=exif)
    (swapped,) = dives.validate().set_aside
    assert swapped.raw == "d/raw/0.png"
    assert "saved by Adobe Photoshop Lightroom" in swapped.problem


def test_many_unusable_references_skip_the_training_unless_the_user_skips_them(dives):
    assert not dives.validate().unfit
    make_dive(Path("data/good"), range(10, 13))
    make_dive(Path("data/copied"), range(10), reference=None)
    shutil.copytree("data/copied/raw", "data/copied/reference")
    result = dives.validate()
    assert result.unfit
    assert re.search(r"10 of 13 .* dive copied.* equals .* data/copied/pairs.txt", result.shortfall)
    Path("data/copied/pairs.txt").write_text("skip 0.png")
    assert dives.validate().shortfall is None


@pytest.mark.parametrize(("room", "shown"), [(10**7, 6), (1, 2)])
def test_the_report_shows_pairs_while_it_has_room(dives, monkeypatch, room, shown):
    monkeypatch.setattr(previews, "_MOST_BYTES", room)
    make_dive(Path("data/d"), range(3))
    page = dives.report(dives.validate())
    assert (page.count("<img"), "no room" in page) == (shown, room == 1)


def test_grades_in_a_folder_of_unknown_name_are_pointed_out(dives):
    make_dive(Path("data/mine"), range(4), "DCIM", "Fertig")
    make_dive(Path("data/ungraded"), range(4, 10), reference=None)
    for number in range(6):
        save(Path(f"data/time-lapse/{number}.png"), scene(0)[0] // (1 + number % 2))
    (hint,) = misplaced_grades(list(dives.pair().values()))
    assert hint.startswith("mine/Fertig/0.png looks like a grade of mine/DCIM/0.png")
    assert hint.endswith("data/mine/reference/")


def test_the_report_names_every_file_and_gives_each_reason_a_remedy(dives):
    dive = make_dive(Path("data/d"), range(3))
    for name, content in (
        ("raw/notes.txt", b"x"),
        ("raw/0.xmp", b"<x/>"),
        ("raw/cut.jpg", b"\xff\xd8\xff"),
    ):
        (dive / name).write_bytes(content)
    save(dive / "reference/stray.png", scene(9)[1])
    save(dive / "raw/twin.jpg", scene(5)[0])
    write_dng(dive / "raw/twin.dng", light_of(scene(5)[0]))
    result = dives.validate()
    page = dives.report(result)
    assert all(path.name in page for path in dive.rglob("*.*"))
    aside = [*result.set_aside, *result.unreadable]
    assert len(aside) == 2
    assert all("; " in each.problem for each in aside)
    assert {row.raw for row in result.rows if "twin" in str(row.raw)} == {"d/raw/twin.jpg"}
