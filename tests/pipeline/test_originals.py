"""No ordinary command removes, changes or copies an original, and none goes missing unnoticed."""

import os
import shutil
from pathlib import Path

import pytest

from mixrformer.orchestration.yaml_files import read_yaml
from tests.making import make_dive, save, scene, unopenable
from tests.workspaces import contents, dvc, git, link_dive, run, runs, stale


@pytest.mark.parametrize("linked", [False, True])
def test_dvc_and_git_leave_the_dives_and_the_splits_alone(workspace, tmp_path, linked):
    if linked:
        link_dive("wreck", tmp_path / "disk")
        run()
    assert dvc("exp", "run", "-n", "e") == 0
    make_dive(Path("data/new"), [40])
    make_dive(Path("data/reef"), [41])
    kept = [contents(folder) for folder in ("data", "enhanced", "manifests")]
    assert dvc("exp", "apply", "e") == 0
    git("checkout", ".")
    for line in ("checkout", "checkout -f", "commit -f", "gc -w -f", "add data", "checkout -f"):
        assert dvc(*line.split()) == 0
    git("clean", "-fd")
    git("stash", "-u")
    assert [contents(folder) for folder in ("data", "enhanced", "manifests")] == kept
    assert not set(contents(".dvc/cache").values()) & {*kept[0].values(), *kept[1].values()}


@pytest.mark.long
def test_links_stay_links_and_a_linked_dive_is_versioned(workspace, tmp_path):
    disk = link_dive("wreck", tmp_path / "disk")
    photo = save(tmp_path / "disk/40.png", scene(40)[0])
    Path("data/reef/raw/40.png").symlink_to(photo)
    Path("data/reef/raw/40.GPR").write_bytes(bytes(1000))
    run()
    assert Path("data/reef/raw/40.png").is_symlink()
    assert not contents(".dvc/cache")
    outs = read_yaml(Path("data.dvc"))["outs"]
    assert {out["path"]: out["nfiles"] for out in outs} == {"data/reef": 50, "data/wreck": 3}

    assert not stale()
    make_dive(disk, [41], reference=None)
    assert stale() == {"data.dvc"}
    assert dvc("repro") == 0
    assert Path("enhanced/wreck/raw/41.png").exists()


@pytest.mark.parametrize("left", ["an empty folder", "a dangling link", "links to files"])
def test_an_unplugged_disk_stops_the_run_until_its_dive_is_dropped(workspace, tmp_path, left):
    disk = link_dive("reef", tmp_path / "disk")
    if left == "links to files":
        Path("data/reef").unlink()
        shutil.copytree(disk, "data/reef", copy_function=os.symlink)
    run()
    results, recorded = contents("enhanced"), Path("data.dvc").read_text()
    disk.rename(tmp_path / "unplugged")
    if left == "an empty folder":
        disk.mkdir()
    assert "data/reef held pictures at the last run" in run(status=1)
    assert Path("data.dvc").read_text() == recorded
    assert dvc("repro") != 0
    assert (contents("enhanced"), len(runs())) == (results, 1)

    shutil.rmtree("data/reef") if left == "links to files" else Path("data/reef").unlink()
    run()
    assert "enhanced/reef/raw/0.png is an orphan" in Path("reports/results.txt").read_text()
    assert contents("enhanced") == results


@pytest.mark.long
def test_what_cannot_be_read_is_named_and_the_rest_goes_on(workspace, monkeypatch):
    make_dive(Path("data/wreck"), [40], reference=None)
    Path("data/gone").symlink_to("nowhere")
    Path("data/wreck/raw/[loop] .jpg").symlink_to("[loop] .jpg")
    Path("enhanced/gone.png").symlink_to("nowhere")
    os.mkfifo("data/wreck/pipe.mp4")
    save(Path(os.fsdecode(b"data/wreck/raw/r\xe9cif.png")), scene(41)[0])
    save(Path(os.fsdecode(b"data/\xe9pave/raw/0.png")), scene(42)[0])
    unopenable(monkeypatch, Path("data/lost+found"))
    text = run()
    for named in ("gone: it is a link", "[loop]", "pipe.mp4", "r?cif.png", "?pave", "lost+found"):
        assert named in text
    assert "1 file enhanced, 27 already done" in text
    assert not stale()

    unopenable(monkeypatch, Path("data/reef/reference"))
    assert "data/reef/reference held pictures" in run(status=1)
