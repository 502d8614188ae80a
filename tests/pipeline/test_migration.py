"""A workspace whose DVC files are those of 0.3.0. `tests/long` has one that 0.3.0 itself made."""

import hashlib
import shutil
from pathlib import Path

import pytest

from mixrformer.orchestration import migration
from mixrformer.orchestration.creation import FORMAT_MARK, template
from mixrformer.promotion.trial import Trial
from mixrformer.workspace import Workspace
from tests.making import command, make_dive
from tests.workspaces import contents, dvc, git, link_dive, models, run, stale

OLD = Path(__file__).with_name("release-0.3.0")


@pytest.fixture
def old(workspace):
    """With its dives in DVC's cache, a commit, and an experiment named `before`."""
    for name in ("dvc.yaml", "data.dvc", ".dvcignore"):
        shutil.copyfile(OLD / f"{name.lstrip('.')}.in", name)
    for name in (FORMAT_MARK, "known-folders.json"):
        Path(".mixrformer", name).unlink()
    assert dvc("commit", "-f") == 0
    git("commit", "-am", "As 0.3.0 had it")
    assert dvc("exp", "save", "-n", "before") == 0
    return workspace


def cached():
    return set(contents(".dvc/cache/files").values())


@pytest.mark.long
def test_only_twins_leave_the_cache_and_last_copies_are_named(old):
    last = Path("data/wreck/raw/24.png").read_bytes()
    Path("data/wreck/raw/24.png").write_bytes(last[:-1] + b"x")
    versions, splits = models(), Path("manifests/splits.parquet").read_bytes()
    text = run()
    assert (models(), Path("manifests/splits.parquet").read_bytes()) == (versions, splits)
    assert Path("dvc.yaml").read_text() == template("dvc.yaml")
    assert not cached() & set(contents("data").values())
    assert last in cached()
    name = f"wreck/raw/24-{hashlib.md5(last).hexdigest()[:8]}.png"
    assert f"data/wreck/raw/24.png is now recovered/{name}" in text
    assert dvc("gc", "-w", "-f") == 0
    assert contents("recovered") == {name: last}
    assert "upgraded" not in run()


def test_files_without_dives_gain_them_and_nothing_is_made_again(workspace):
    params, results = Path("params.yaml").read_text(), contents("enhanced")
    for upgrade in (lambda: dvc("repro", "--force", "ingest"), run):
        Path("params.yaml").write_text(params.partition("# What is special")[0])
        Path("dvc.yaml").write_text(template("dvc.yaml").replace("      - dives\n", ""))
        upgrade()
        assert Path("params.yaml").read_text() == params
        assert Path("dvc.yaml").read_text() == template("dvc.yaml")
    assert (stale(), len(models()), contents("enhanced")) == (set(), 1, results)


@pytest.mark.long
def test_old_commits_and_experiments_delete_nothing(old, tmp_path):
    link_dive("wreck", tmp_path / "disk")
    assert dvc("repro") == 0  # No command of ours is needed.
    make_dive(Path("data/new"), [40], reference=None)
    taught = Trial.of(Workspace.around()).grades.teachers[0]  # A test's loss would cost five folds.
    Path("data", taught.reference).unlink()
    dives = contents("data")
    for bring_back in (
        lambda: git("checkout", "."),
        lambda: git("checkout", "HEAD", "--", "data.dvc"),
        lambda: git("reset", "--hard"),
        lambda: dvc("exp", "apply", "before"),
    ):
        bring_back()
        dvc("checkout")
        dvc("checkout", "-f")
        assert contents("data") == dives
    assert "upgraded" in run()
    assert not stale()


@pytest.mark.parametrize("step", ["write_yaml", "_rewrite_stages", "clear_old_cache"])
@pytest.mark.long
def test_a_migration_that_was_stopped_is_finished(old, monkeypatch, step):
    def stop(*_, **__):
        raise KeyboardInterrupt

    with monkeypatch.context() as stopping:
        stopping.setattr(migration, step, stop)
        run(status=130)
    migration.migrate(migration.Workspace(old))
    assert "cache: false" in Path("data.dvc").read_text()
    assert Path("dvc.yaml").read_text() == template("dvc.yaml")
    assert not cached() & set(contents("data").values())


def test_a_users_stages_stay_and_an_unplugged_dive_is_noticed(old):
    own = "  mine:\n    cmd: echo  # My own.\n    deps:\n      - reports/metrics.json\n"
    text = Path("dvc.yaml").read_text().replace("      - data\n", "      - data\n      - notes\n")
    Path("dvc.yaml").write_text(text.replace("plots:\n", f"{own}plots:\n"))
    shutil.rmtree("data/wreck/raw")
    assert "data/wreck held pictures" in run(status=1)
    assert own in Path("dvc.yaml").read_text()
    assert "      - notes\n" in Path("dvc.yaml").read_text()


def test_a_team_still_pulls_what_dvc_pushed(old, tmp_path, monkeypatch):
    assert dvc("remote", "add", "-d", "team", str(tmp_path / "remote")) == 0
    assert dvc("push", "data.dvc") == 0
    git("commit", "-am", "Name the remote")
    git("clone", ".", tmp_path / "clone")
    monkeypatch.chdir(tmp_path / "clone")
    assert "Fetched 51 files" in command("pull").text
    assert contents("data") == contents(old / "data")
    assert Path("data/.guard").exists()
