import os
import shutil
import time
from datetime import timedelta
from pathlib import Path

import pytest

from mixrformer import survey
from mixrformer.data.inventory import Inventory
from mixrformer.errors import UserError
from mixrformer.orchestration.schedule import timetable
from mixrformer.registry import lineage
from tests.making import make_dive
from tests.pipeline.hooks import webhook
from tests.workspaces import assert_results_are_the_champions, make_champion, registry, runs, stale


def tick(root):
    from mixrformer.flows.retraining import retrain

    return retrain(root, return_state=True).name


@pytest.fixture
def no_waiting(monkeypatch):
    monkeypatch.setenv("MIXRFORMER_SETTLE_SECONDS", "0")


@pytest.mark.long
def test_ticks_wait_for_a_copy_survive_a_failure_and_then_rest(workspace, monkeypatch):
    make_dive(Path("data/arriving"), [40], reference=None)
    assert tick(workspace) == "Waiting"
    monkeypatch.setenv("MIXRFORMER_SETTLE_SECONDS", "0")
    good = Path("params.yaml").read_text()
    Path("params.yaml").write_text(good.replace("seed:", "sead:"))
    with webhook(monkeypatch) as heard:
        assert [tick(workspace), tick(workspace)] == ["Failed"] * 2
    assert [(call["event"], "sead" in call["message"]) for call in heard] == [("failed", True)]
    Path("params.yaml").write_text(good)
    assert [tick(workspace), tick(workspace)] == ["Completed", "Unchanged"]
    assert Path("enhanced/arriving/raw/40.png").exists()
    assert len(runs()) == 1
    Path("mlflow.db").unlink()
    shutil.rmtree("mlartifacts")
    assert tick(workspace) == "Failed"


@pytest.mark.long
def test_files_that_land_during_ingest_wait_for_the_next_tick(workspace, monkeypatch, no_waiting):
    from mixrformer import stages

    def ingest_then_copy(*arguments):
        ingest(*arguments)
        make_dive(Path("data/late"), [41], reference=None)

    ingest = stages.ingest
    make_dive(Path("data/early"), [40], reference=None)
    with monkeypatch.context() as copying:
        copying.setattr(stages, "ingest", ingest_then_copy)
        assert tick(workspace) == "Waiting"
    assert not Path("enhanced/early").exists()
    assert tick(workspace) == "Completed"
    assert_results_are_the_champions()


@pytest.mark.long
def test_a_users_own_stage_runs_last_and_prefect_shows_its_log(workspace, no_waiting):
    from mixrformer.flows.retraining import retrain
    from prefect import get_client
    from prefect.client.schemas.filters import LogFilter
    from prefect.logging.handlers import APILogHandler

    from tests.processes import wait_until

    own = "  count:\n    cmd: echo Counted $(ls enhanced/wreck/raw | wc -l)\n    deps: [enhanced]\n"
    text = Path("dvc.yaml").read_text()
    Path("dvc.yaml").write_text(text.replace("stages:\n", f"stages:\n{own}", 1))
    make_dive(Path("data/wreck"), [40], reference=None)
    flow_run = retrain(workspace, return_state=True).state_details.flow_run_id
    APILogHandler().flush()
    with get_client(sync_client=True) as client:
        of_the_tick = LogFilter(flow_run_id={"any_": [flow_run]})
        (line,) = wait_until(
            lambda: [log for log in client.read_logs(of_the_tick) if "Counted" in log.message], 20
        )
    assert line.message == "Counted 4"
    assert line.task_run_id


@pytest.mark.long
def test_a_rollback_while_a_tick_enhances_is_followed(workspace, monkeypatch, model, no_waiting):
    make_champion(model)
    enhance_files = survey.enhance_files

    def with_a_rollback(*arguments):
        lineage.rollback(registry())
        return enhance_files(*arguments)

    with monkeypatch.context() as meanwhile:
        meanwhile.setattr(survey, "enhance_files", with_a_rollback)
        assert tick(workspace) == "Completed"
    assert stale()
    assert tick(workspace) == "Completed"
    assert registry().champion_number() == 1
    assert_results_are_the_champions()


@pytest.mark.long
def test_a_file_that_failed_is_tried_at_the_next_tick(workspace, monkeypatch, no_waiting):
    make_dive(Path("data/wreck"), [40], reference=None)
    with monkeypatch.context() as short:
        short.setattr("mixrformer.pictures.decoding.decode", lambda _: bytes(1 << 60))
        assert tick(workspace) == "Completed"
    assert "not enough memory" in Path("reports/results.txt").read_text()
    assert [tick(workspace), tick(workspace)] == ["Completed", "Unchanged"]
    assert_results_are_the_champions()


@pytest.mark.parametrize("offset", [-(10**7), 10**7])
def test_a_copy_is_fresh_whatever_time_the_camera_gave_it(offset):
    for path in make_dive(Path("data/d"), [0]).rglob("*"):
        os.utime(path, (time.time() + offset,) * 2)
    assert 0 <= Inventory.take(Path("data")).state()[1] < 60


def test_timetables():
    assert timetable("1.5h", None, "UTC").interval == timedelta(minutes=90)
    for wrong in [
        ("1", None, "UTC"),
        ("0s", None, "UTC"),
        (None, None, "UTC"),
        ("1h", None, "Mars"),
    ]:
        with pytest.raises(UserError):
            timetable(*wrong)
