from pathlib import Path

from mixrformer.data.manifests import SKIP, Pair
from mixrformer.enhancing.graded_copies import copy_grades, wanted_copies
from mixrformer.files import file_hash
from mixrformer.workspace import Workspace
from tests.workspaces import contents


def grade(raw, reference, content, **columns):
    path = Path("data", reference)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return Pair("a", raw, reference, reference_sha256=file_hash(path), **{"match": 0.9} | columns)


def copied(*rows):
    edits, failures = copy_grades(Workspace(Path.cwd()), wanted_copies(rows, 0.7))
    assert not failures
    return contents("enhanced"), len(edits)


def test_a_copy_follows_its_grade_and_is_never_a_link():
    assert copied(grade("a/1.jpg", "r/x.tif", b"one")) == ({"a/1.graded.tif": b"one"}, 0)
    assert not Path("enhanced/a/1.graded.tif").samefile("data/r/x.tif")
    assert copied(grade("a/1.jpg", "r/x.tif", b"two")) == ({"a/1.graded.tif": b"two"}, 0)
    assert copied(grade("a/1.jpg", "r/x.jpg", b"three")) == ({"a/1.graded.jpg": b"three"}, 0)
    assert copied(grade("b/1.jpg", "r/x.jpg", b"three")) == ({"b/1.graded.jpg": b"three"}, 0)


def test_an_edited_copy_and_the_last_of_a_withdrawn_grade_are_kept():
    copied(grade("a/1.jpg", "r/1.jpg", b"one"), grade("a/2.jpg", "r/2.jpg", b"two"))
    Path("enhanced/a/1.graded.jpg").write_bytes(b"mine")
    kept = {"a/1.graded.jpg": b"mine", "a/2.graded.jpg": b"two"}
    assert copied(grade("a/1.jpg", "r/1.jpg", b"regraded")) == (kept, 2)


def test_no_copy_takes_another_files_name_or_shows_a_doubtful_grade():
    rows = [
        grade("a/1.jpg", "r/1.jpg", b"1"),
        grade("a/1.gpr", "r/2.jpg", b"2"),
        grade("a/3.jpg", "r/3.jpg", b"3"),
        Pair("a", "a/3.GRADED.jpg", None),
        grade("a/4.jpg", "r/4.jpg", b"4", match=0.2),
        grade("a/5.jpg", "r/5.jpg", b"5", ruling=SKIP),
    ]
    assert set(wanted_copies(rows, 0.7)) == {
        "a/1.graded.jpg",
        "a/1.gpr.graded.jpg",
        "a/3.jpg.graded.jpg",
    }
