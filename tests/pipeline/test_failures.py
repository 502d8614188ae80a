"""Interruptions, lost stores and second writers."""

import errno
import shutil
from pathlib import Path

import pytest
from mlflow.exceptions import MlflowException

from mixrformer.orchestration.servers import free_port
from mixrformer.promotion import decision, evidence
from mixrformer.registry import lineage
from mixrformer.registry.runs import Run
from mixrformer.registry.versions import Registry
from mixrformer.training import loop
from mixrformer.webhook import queue_alert
from mixrformer.workspace import Workspace
from tests.making import command, make_dive
from tests.pipeline.hooks import webhook
from tests.workspaces import add_version, models, registry, run, runs, set_params, stages


def failing_once(monkeypatch, owner, name, error, call=1):
    original, calls = getattr(owner, name), []

    def replacement(*arguments, **options):
        calls.append(name)
        if len(calls) == call:
            raise error
        return original(*arguments, **options)

    monkeypatch.setattr(owner, name, replacement)


@pytest.mark.long
def test_one_run_and_one_version_survive_a_failure_at_each_step(workspace, monkeypatch):
    set_params(workspace, train={"steps": 30, "start_from": "champion"})
    full = OSError(errno.ENOSPC, "No space left on device")
    failing_once(monkeypatch, loop, "save", full, call=2)
    failing_once(monkeypatch, Registry, "register", full)
    failing_once(monkeypatch, Registry, "set_champion", full)
    failing_once(monkeypatch, decision, "settle", full)
    attempts = [command("stage", "train") for _ in range(5)]
    assert [attempt.status for attempt in attempts] == [1, 1, 1, 1, 0]
    assert "The disk is full" in attempts[0].text
    assert "Going on from step 10" in attempts[1].text
    assert [(m["verdict"], m["champion"]) for m in models()] == [
        ("promoted", False),
        ("promoted", True),
    ]
    assert [each.info.status for each in runs()] == ["FINISHED"] * 2
    history = registry().store.client.get_metric_history(runs()[1].info.run_id, "loss")
    assert [point.step for point in history] == [10, 20, 30]
    assert not Path(".mixrformer/training").exists()


def test_a_killed_run_is_closed(workspace):
    Run(registry().store, runs()[0].info.run_id).set_status("RUNNING")
    stages("train")
    assert [each.info.status for each in runs()] == ["FINISHED"]


@pytest.mark.long
def test_files_that_dvc_was_killed_over_are_written_again(workspace):
    recorded = Path("data.dvc").read_text()
    for name in ("dvc.lock", "data.dvc", ".dvc/tmp/rwlock"):
        Path(name).write_text("")
    assert "Nothing new to train" in run()
    assert Path("data.dvc").read_text() == recorded


@pytest.mark.long
def test_a_candidate_is_compared_again_when_the_champion_changes_under_it(
    workspace, monkeypatch, model
):
    registry().set_champion(add_version(model, replaced="1"))
    decide, rivals = decision.decide, []

    def with_a_rollback_meanwhile(trial, found):
        rivals.append(found.incumbent.version.number)
        if len(rivals) == 1:
            lineage.rollback(registry())
        return decide(trial, found)

    monkeypatch.setattr(decision, "decide", with_a_rollback_meanwhile)
    set_params(workspace, train={"steps": 2})
    assert "The champion changed meanwhile" in stages("train")
    assert rivals == [2, 1]


USES = [("stage", "train"), ("models",), ("enhance", "data/wreck", "-o", "out")]


@pytest.mark.parametrize("arguments", USES)
def test_a_lost_registry_is_not_taken_for_an_empty_one(workspace, arguments):
    Path("mlflow.db").unlink()
    shutil.rmtree("mlartifacts")
    result = command(*arguments)
    assert result.status == 1
    assert "Restore them from a backup" in result.text


@pytest.mark.parametrize("arguments", USES)
def test_an_unreachable_registry_is_an_error_that_shows_no_password(workspace, arguments):
    settings = f"MLFLOW_TRACKING_URI=http://me:secret@127.0.0.1:{free_port()}\n"
    Path(".env").write_text(settings)
    with pytest.MonkeyPatch.context() as quick:
        quick.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
        result = command(*arguments)
    assert result.status == 1
    assert "does not answer" in result.text
    assert "secret" not in result.text


def test_unfit_references_skip_the_training_and_new_pictures_are_still_enhanced(workspace):
    shutil.copytree("data/reef/raw", "data/reef/reference", dirs_exist_ok=True)
    make_dive(Path("data/new"), [40], reference=None)
    text = run()
    assert "24 of 24 references cannot be used" in text
    assert "With version 1: 1 file enhanced" in text
    assert len(runs()) == 1
    assert "unfit" in Path("reports/data.html").read_text()


@pytest.mark.long
def test_the_webhook_hears_of_a_verdict_at_the_second_try(workspace, monkeypatch):
    set_params(workspace, train={"steps": 3, "learning_rate": 1e20})
    with webhook(monkeypatch, refusals=1) as heard:
        text = stages("train")
    assert [call["event"] for call in heard] == ["rejected"]
    assert runs()[1].info.run_id in heard[0]["link"]
    assert "t0ken" not in text + str(runs()[1].data)


@pytest.mark.long
def test_an_alert_that_was_refused_waits_for_the_next_run(workspace, monkeypatch):
    with webhook(monkeypatch, refusals=1) as heard:
        queue_alert(Workspace.around(), "failed", "a message")
        assert "did not take an alert (429)" in run()
        run()
        run()
    assert [call["message"] for call in heard] == ["a message"]


@pytest.mark.long
def test_prefect_retries_a_task_while_the_store_does_not_answer(workspace, monkeypatch):
    broken_off = MlflowException("API request to x failed with exception Connection broken")
    failing_once(monkeypatch, evidence, "parts_of", broken_off)
    set_params(workspace, train={"steps": 1})
    assert "Version 2 was rejected" in stages("train")


@pytest.mark.long
def test_ctrl_c_in_a_stage_says_stopped(workspace, monkeypatch):
    failing_once(monkeypatch, loop, "save", KeyboardInterrupt())
    set_params(workspace, train={"steps": 1})
    text = run(status=130)
    assert text.count("Stopped") == 1
    assert "DVC" not in text


@pytest.mark.long
def test_ctrl_c_in_new_lineage_restores_the_splits(workspace, monkeypatch):
    make_dive(Path("data/later"), range(30, 36))
    stages("ingest", "pair", "validate")
    before = Path("manifests/splits.parquet").read_bytes()

    def interrupted(_workspace):
        assert Path("manifests/splits.parquet").read_bytes() != before
        raise KeyboardInterrupt

    monkeypatch.setattr("mixrformer.cli.pipeline._training_flow", interrupted)
    result = command("new-lineage")
    assert (result.status, "splits are restored" in result.text) == (130, True)
    assert Path("manifests/splits.parquet").read_bytes() == before
    assert not lineage.latest_request(registry())


def test_the_stores_address_is_kept_out_of_what_prefect_records(workspace, monkeypatch):
    from prefect import get_client
    from prefect.client.schemas.sorting import FlowRunSort

    def failing(trial, _run):
        raise MlflowException(f"No way in to {trial.registry.store.uri}")

    monkeypatch.setattr("mixrformer.promotion.candidate.train_candidate", failing)
    set_params(workspace, train={"seed": 5})
    assert command("stage", "train").status == 1
    with get_client(sync_client=True) as client:
        (flow_run,) = client.read_flow_runs(sort=FlowRunSort.START_TIME_DESC, limit=1)
    assert "No way in to mlflow.db" in flow_run.state.message
    assert "sqlite:" not in flow_run.state.message
