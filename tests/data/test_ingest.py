import hashlib
import os
import shutil
from pathlib import Path

import pytest

from mixrformer.data.ingest import describing
from mixrformer.errors import UserError
from tests.making import make_dive, save, scene, taken_at


def test_a_picture_is_listed_with_its_facts(dives, picture):
    exif = taken_at("09:47:02")
    exif[0x0112] = 6
    exif.get_ifd(0x8769).update({0x9403: 12.5, 0x920A: 2.75})
    path = save(Path("data/reef/raw/a.JPG"), picture, exif=exif)
    (row,) = dives.ingest().values()
    assert (row.dive, row.role, row.format, row.camera) == ("reef", "raw", "JPEG", "GoPro HERO12")
    assert (row.height, row.width, row.bit_depth) == (128, 96, 8)
    assert (row.captured_at, row.water_depth_m, row.focal_length_mm) == (1737539222, 12.5, 2.75)
    assert row.sha256 == hashlib.sha256(path.read_bytes()).hexdigest()


def test_unreadable_files_are_named_and_only_system_clutter_is_left_out(dives, picture):
    whole = {kind: save(Path(f"data/d/raw/ok.{kind}"), picture) for kind in ("jpg", "png", "tif")}
    for path in whole.values():
        path.with_stem("cut").write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    for name in ("empty.jpg", "._ok.jpg", "Thumbs.db", "ok.xmp", "INFO.txt"):
        Path("data/d/raw", name).touch()
    Path("data/d/raw/gone.jpg").symlink_to("nowhere")
    rows = {Path(path).name: bool(row.problem) for path, row in dives.ingest().items()}
    bad = dict.fromkeys(["cut.jpg", "cut.png", "cut.tif", "empty.jpg", "gone.jpg"], True)
    assert rows == bad | dict.fromkeys(["ok.jpg", "ok.png", "ok.tif", "ok.xmp", "INFO.txt"], False)


def test_a_photo_too_large_for_the_memory_is_set_aside_until_it_fits(dives, monkeypatch):
    make_dive(Path("data/d"), [0], reference=None)
    with monkeypatch.context() as short:
        short.setattr(describing, "read_photo", lambda *_, **__: bytes(1 << 60))
        assert "not enough memory" in dives.ingest()["d/raw/0.png"].problem
    assert not dives.ingest()["d/raw/0.png"].problem


def test_only_changed_content_is_decoded_again(dives, monkeypatch):
    dive = make_dive(Path("data/d"), range(3))
    dives.pair()
    read = describing.read_photo

    def noting(path, **options):  # In a file, as it is called in another process.
        Path(f"decoded {path.name}").touch()
        return read(path, **options)

    monkeypatch.setattr(describing, "read_photo", noting)
    dive.rename("data/renamed")
    edited = Path("data/renamed/raw/1.png")
    before = edited.stat()
    save(edited, scene(7)[0])
    os.utime(edited, ns=(before.st_atime_ns, before.st_mtime_ns))
    dives.pair()
    assert [path.name for path in Path().glob("decoded *")] == ["decoded 1.png"]


def test_the_cache_forgets_files_that_are_gone(dives):
    def entries():
        return len(dives.cache._execute("SELECT key FROM cache"))

    make_dive(Path("data/d"), range(2))
    dives.pair()
    before = entries()
    make_dive(Path("data/gone"), range(2, 4))
    dives.pair()
    assert entries() >= 2 * before
    shutil.rmtree("data/gone")
    dives.pair()
    assert entries() == before


def test_a_linked_dive_is_read_and_a_loop_is_not_followed(dives):
    dive = make_dive(Path("elsewhere").absolute(), [0])
    (dive / "loop").symlink_to(dive)
    Path("data/linked").symlink_to(dive)
    assert dives.matches() == {"linked/raw/0.png": "linked/reference/0.png"}


@pytest.mark.parametrize(
    "text",
    [
        "0.png\n2.png",
        "\ufeff0.png\r\n\r\n2.png\r\n",
        "# held out\n 0.PNG \n2\n",
        '"0.png";;\n"2.jpg",\n',
        "raw\\0.png\nd/reference/2.png\n",
    ],
)
def test_a_test_list_as_people_save_it(dives, text):
    (make_dive(Path("data/d"), range(3)) / "test.txt").write_bytes(text.encode())
    rows = dives.ingest().values()
    assert {Path(row.path).name for row in rows if row.listed} == {"0.png", "2.png"}
    assert not any(row.problem for row in rows)


def test_a_test_list_with_notepads_extension_counts_and_a_misplaced_one_is_named(dives):
    dive = make_dive(Path("data/d"), range(2))
    (dive / "Test.txt.txt").write_text("0.png")
    (dive / "raw/test.txt").write_text("1.png")
    rows = dives.ingest()
    assert [path for path, row in rows.items() if row.listed] == [
        "d/raw/0.png",
        "d/reference/0.png",
    ]
    assert "directly in its dive's folder" in rows["d/raw/test.txt"].problem


def test_a_test_list_that_cannot_be_followed_names_the_cause(dives):
    file = make_dive(Path("data/d"), range(3)) / "test.txt"
    file.write_text("0.png\n9.png\n")
    assert "'9.png' names no picture" in dives.ingest()["d/test.txt"].problem
    file.write_text("0.png\n", "utf-16")
    with pytest.raises(UserError, match="not UTF-8"):
        dives.ingest()
    file.write_text("0.png, 1.png\n")
    with pytest.raises(UserError, match="one file name a line"):
        dives.ingest()
