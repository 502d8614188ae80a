import time
from datetime import timedelta
from pathlib import Path

import pytest

from mixrformer.errors import UserError
from mixrformer.orchestration import arrivals
from mixrformer.orchestration.timetable import timetable
from tests.making import command, make_dive
from tests.workspaces import runs


def tick(root):
    from mixrformer.flows.retraining import retrain

    return retrain(root, return_state=True).name


def test_ticks_wait_for_a_copy_survive_a_failure_and_then_rest(workspace, monkeypatch):
    make_dive(Path("data/arriving"), [40], reference=None)
    assert tick(workspace) == "Waiting"
    monkeypatch.setenv("MIXRFORMER_SETTLE_SECONDS", "0")
    good = Path("params.yaml").read_text()
    Path("params.yaml").write_text(good.replace("seed:", "sead:"))
    assert tick(workspace) == "Failed"
    Path("params.yaml").write_text(good)
    assert [tick(workspace), tick(workspace)] == ["Completed", "Unchanged"]
    assert Path("enhanced/arriving/raw/40.png").exists()
    assert len(runs()) == 1
    Path("mlflow.db").unlink()
    assert tick(workspace) == "Failed"


def test_a_scheduled_ingest_refuses_files_that_landed_after_the_tick_looked(workspace, monkeypatch):
    monkeypatch.setenv(arrivals.EXPECTED, arrivals.snapshot(Path("data").absolute()).digest)
    assert command("stage", "ingest").status == 0
    make_dive(Path("data/late"), [40])
    assert "Files are arriving" in command("stage", "ingest").text


@pytest.mark.parametrize("offset", [-(10**7), 10**7])
def test_a_copy_is_fresh_whatever_time_the_camera_gave_it(offset):
    import os

    for path in make_dive(Path("data/d"), [0]).rglob("*"):
        os.utime(path, (time.time() + offset,) * 2)
    assert 0 <= arrivals.snapshot(Path("data")).quiet_seconds < 60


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
