"""A dive's pairs.txt."""

from pathlib import Path

import pytest

from tests.making import make_dive, save, scene


def rulings(dives, content):
    (make_dive(Path("data/d"), range(3)) / "pairs.txt").write_bytes(content)
    rows = dives.ingest().values()
    found = {row.path: (row.ruling, row.graded_from) for row in rows if row.ruling}
    return found, [row.problem for row in rows if row.problem]


@pytest.mark.parametrize(
    "text",
    [
        "skip 0.png\nuse 1.png = 2.png",
        "\ufeff# mine\r\n\r\nSkip: 0.PNG \r\n  USE 1=2\r\n",
        'skip;"0.png";\n"use 1.png = 2.png",,\n',
        'use 0\nskip\tdata\\d\\reference\\0.png\nuse "reference/1.png" = "raw/2.png"',
    ],
)
def test_as_people_save_it(dives, text):
    expected = {"d/reference/0.png": ("skip", None), "d/reference/1.png": ("use", "d/raw/2.png")}
    assert rulings(dives, text.encode()) == (expected, [])


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        (b"keep 0.png", "must start with use or skip"),
        (b"use 9.png", "names no picture"),
        (b"use 0.png = 9.png", "as REFERENCE = RAW"),
        (b"use reference/9.png = raw/0.png", "as REFERENCE = RAW"),
        ("use 0.png".encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_line_that_cannot_be_followed_is_named_and_changes_nothing(dives, content, problem):
    found, (said,) = rulings(dives, content)
    assert found == {}
    assert problem in said


def test_a_user_chooses_between_two_grades_and_skips_by_either_name(dives):
    dive = make_dive(Path("data/d"), range(4))
    save(dive / "reference/0-Edit.png", scene(0)[1] // 4 * 3)
    (dive / "reference/2.png").rename(dive / "reference/renamed.png")
    (dive / "reference/3.png").rename(dive / "reference/2.png")
    (dive / "pairs.txt").write_text("use 0-Edit\nskip reference/1.png\nskip raw/2.png")
    result = dives.validate()
    assert [pair.reference for pair in result.valid] == [
        "d/reference/0-Edit.png",
        "d/reference/2.png",
    ]
    assert len(result.skipped) == 2
