"""What can be made again is. The rest is restored from a backup, or named with its remedy."""

import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from mixrformer import Enhancer, backups
from mixrformer.data.cache import FILE_NAME, Cache
from mixrformer.data.manifests import Placement, read_manifest
from mixrformer.registry.store import _sqlite_uri
from mixrformer.workspace import Workspace
from tests.making import command, make_dive, zero_a_block
from tests.workspaces import models, registry, run, runs, set_params, stale

SPLITS = Path("manifests/splits.parquet")


def cut_short(path):
    os.truncate(path, Path(path).stat().st_size // 2)


@pytest.mark.parametrize("damage", [cut_short, zero_a_block])
@pytest.mark.long
def test_caches_and_manifests_are_made_again(workspace, damage):
    valid = Path("manifests/valid.parquet").read_bytes()
    for path in (f".mixrformer/{FILE_NAME}", "manifests/pairs.parquet", "manifests/valid.parquet"):
        damage(path)
    assert "valid.parquet is damaged. Make it again" in command("evaluate").text
    run()
    assert Path("manifests/valid.parquet").read_bytes() == valid
    assert (stale(), len(runs())) == (set(), 1)


@pytest.mark.long
def test_a_full_disk_in_ingest_is_said(workspace, monkeypatch):
    def without_room(cache):
        database = connect(cache)
        database.execute("PRAGMA max_page_count = 1")  # No more than it has.
        return database

    connect = Cache._connect
    make_dive(Path("data/new"), range(40, 43), reference=None)
    with monkeypatch.context() as full:
        full.setattr(Cache, "_connect", without_room)
        assert "The disk is full" in run(status=1)
    assert "3 files enhanced" in run()


@pytest.mark.parametrize("damage", [Path.unlink, zero_a_block])
def test_the_splits_are_restored(workspace, damage):
    Path("data/reef/reference/0.png").unlink()  # Splits drawn afresh would lack it.
    before = read_manifest(SPLITS, Placement)
    damage(SPLITS)
    for stage in ("ingest", "pair"):
        command("stage", stage)
    assert "is restored from" in command("stage", "validate").text
    assert read_manifest(SPLITS, Placement) == before


def test_damaged_splits_without_a_backup_name_the_remedy(workspace):
    cut_short(SPLITS)
    shutil.rmtree(".mixrformer/backups")
    text = run(status=1)
    assert "splits.parquet is damaged" in text
    assert "new-lineage" in text


@pytest.mark.parametrize("damage", [cut_short, lambda path: path.write_bytes(b""), Path.unlink])
def test_the_registry_is_restored(workspace, damage):
    before = models()
    damage(Path("mlflow.db"))
    assert "is restored from" in run()
    assert models() == before
    damage(Path("mlflow.db"))
    assert Enhancer.load().name == "version 1"


def test_a_registry_that_is_all_gone_comes_back_when_asked(workspace):
    Path("mlflow.db").unlink()
    shutil.rmtree("mlartifacts")
    assert "an empty mlartifacts/ is filled" in run(status=1)
    Path("mlartifacts").mkdir()
    assert Enhancer.load().name == "version 1"


def test_a_damaged_registry_without_a_backup_names_the_remedy(workspace):
    cut_short("mlflow.db")
    shutil.rmtree(".mixrformer/backups")
    assert "mlflow.db is damaged, and there is no sound backup" in run(status=1)


def test_a_registry_of_an_older_mlflow_is_upgraded_and_a_newer_one_named(workspace):
    from alembic import command as alembic
    from mlflow.store.db.utils import _get_alembic_config

    alembic.downgrade(_get_alembic_config(_sqlite_uri(workspace / "mlflow.db")), "-2")
    assert "was of an older MLflow, and is upgraded" in run()
    assert models()[0]["champion"]
    with closing(sqlite3.connect("mlflow.db")) as database, database:
        database.execute("UPDATE alembic_version SET version_num = 'later'")
    assert "pip install --upgrade mlflow" in run(status=1)


@pytest.mark.long
def test_a_deleted_experiment_is_restored(workspace):
    store = registry().store
    store.client.delete_experiment(store.experiment())
    set_params(workspace, train={"steps": 1})
    text = run()
    assert "It is restored, with its runs" in text
    assert ("Version 2 was rejected" in text, len(runs())) == (True, 2)


def test_a_damaged_champion_is_restored_or_refused(workspace):
    (file,) = Path("mlartifacts").rglob("model.safetensors")
    whole = file.read_bytes()
    registry().champion()  # Tells the copy where it is.
    zero_a_block(file, 0.9)
    assert Enhancer.load().name == "version 1"
    assert file.read_bytes() == whole
    zero_a_block(file, 0.9)
    shutil.rmtree(".mixrformer/backups")
    with pytest.raises(ValueError, match="version 1 is missing or damaged"):
        Enhancer.load()


def test_backups_roll_and_repeat_nothing(tmp_path):
    for text in "abbcdde":
        Path("file").write_text(text)
        backups.back_up(Workspace(tmp_path), Path("file"))
    assert [copy.read_text() for copy in backups.copies(Workspace(tmp_path), "file")] == [*"edc"]
