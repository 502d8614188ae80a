"""Sharing dives through a DVC remote."""

import shutil
from contextlib import chdir
from pathlib import Path

import pytest

from mixrformer.data.manifests import Placement
from mixrformer.data.splitting.ledger import read_ledger, write_ledger
from mixrformer.orchestration.yaml_files import read_yaml
from mixrformer.workspace import Workspace
from tests.making import command, make_dive, save, scene
from tests.processes import shell
from tests.workspaces import contents, dvc, git, link_dive


def share():
    result = command("push")
    assert result.status == 0, result.text
    git("commit", "-am", "Share")
    return result.text


def take():
    with chdir("../clone"):
        git("pull")
        return command("pull").text


@pytest.fixture
def clone(tmp_path, monkeypatch):
    """Of the current workspace, which has pushed one dive of its own and one behind a link."""
    command("init", "first")
    monkeypatch.chdir("first")
    make_dive(Path("data/reef"), range(2))
    make_dive(Path("data/wreck é"), range(2, 4))
    link_dive("wreck é", tmp_path / "disk")
    dvc("remote", "add", "-d", "team", str(tmp_path / "remote"))
    assert "Pushed 8 files" in share()
    git("clone", ".", "../clone")
    assert "Fetched 8 files" in take()
    return tmp_path / "clone"


def test_a_clone_follows_the_team_and_neither_keeps_a_second_copy(clone):
    assert contents(clone / "data") == contents("data")
    save(Path("data/reef/reference/0.png"), scene(9)[1])
    Path("data/wreck é").unlink()
    assert "Pushed 1 file." in share()
    text = take()
    assert "Fetched 1 file." in text
    assert "data/wreck é/raw/2.png was dropped by the team" in text
    assert contents(clone / "data") == contents("data")
    assert not (clone / "data/wreck é").exists()
    assert contents(".dvc/cache") == contents(clone / ".dvc/cache") == {}


def test_a_clone_without_splits_gets_the_teams(clone):
    splits = [Placement("a", b"print", None, None, "a", "test")]
    write_ledger(Workspace(Path.cwd()), splits)
    make_dive(Path("data/reef"), [5])
    share()
    take()
    assert read_ledger(Workspace(clone)) == splits


def test_a_pull_changes_nothing_that_a_person_put_there(clone):
    save(clone / "data/reef/reference/0.png", scene(8)[1])
    save(clone / "data/reef/raw/mine.png", scene(8)[0])
    save(clone / "data/wreck é/raw/2.png", scene(7)[0])
    own = contents(clone / "data")
    save(Path("data/reef/reference/0.png"), scene(9)[1])
    Path("data/wreck é").unlink()
    share()
    assert "data/reef/reference/0.png differs from the team's, and is kept" in take()
    after = contents(clone / "data")
    assert after.items() <= own.items()
    assert {"reef/reference/0.png", "reef/raw/mine.png", "wreck é/raw/2.png"} <= after.keys()


def test_what_the_remote_lacks_or_holds_damaged_is_named(clone, tmp_path):
    shutil.rmtree(clone / "data")
    for stored in (tmp_path / "remote").rglob("*"):
        if stored.is_file() and stored.suffix != ".dir":
            stored.chmod(0o644)
            stored.write_text("damaged")
    assert "is damaged" in take()
    assert not contents(clone / "data")
    make_dive(Path("data/reef"), [5])
    dvc("repro", "data.dvc")
    git("commit", "-am", "Not pushed")
    assert "must run: mixrformer push" in take()


def test_an_unplugged_remote_is_not_made_anew(clone, tmp_path):
    (tmp_path / "remote").rename(tmp_path / "unplugged")
    for name in ("push", "pull"):
        assert "plug that in" in command(name).text
    assert not contents(tmp_path / "remote")


def test_dvc_gc_leaves_the_dives_on_the_remote(clone):
    assert dvc("gc", "--workspace", "--cloud", "--force") == 0
    shutil.rmtree(clone / "data")
    assert "Fetched 8 files" in take()


def test_a_push_never_drops_a_dive_that_was_not_fetched(clone, monkeypatch):
    make_dive(Path("data/x theirs"), [5])
    share()
    monkeypatch.chdir(clone)
    make_dive(Path("data/x ours"), [6])
    share()
    shell(clone, "git", "pull", "--no-rebase", status=1)
    assert "git checkout --theirs data.dvc" in command("push").text
    git("checkout", "--theirs", "data.dvc")
    git("commit", "-am", "Merge")
    assert "First run: mixrformer pull" in command("push").text
    command("pull")
    share()
    outs = read_yaml(Path("data.dvc"))["outs"]
    assert {"data/x ours", "data/x theirs"} <= {out["path"] for out in outs}
