import os
import time
from pathlib import Path

import psutil

from mixrformer.orchestration.servers import free_port
from tests.making import make_dive
from tests.processes import answers, running, wait_until
from tests.workspaces import assert_results_are_the_champions, models, runs, set_params


def test_a_slowly_copied_dive_trains_once_and_sigterm_leaves_nothing(workspace, tmp_path):
    Path("data/reef").rename(tmp_path / "unused")
    log = tmp_path / "schedule.log"
    command = "mixrformer", "schedule", "--every", "10s", "--port", free_port()
    with running(workspace, log, *command, MIXRFORMER_SETTLE_SECONDS="8") as schedule:
        wait_until(lambda: "schedule is running" in log.read_text())
        for number in range(26):  # Enough to train on from the 20th.
            make_dive(Path("data/slow"), [number])
            time.sleep(0.2 if number < 20 else 5)
        wait_until(lambda: "promoted" in log.read_text())
        wait_until(lambda: log.read_text().partition("promoted")[2].count("Nothing is new") >= 3)
        assert "a later tick will take them" in log.read_text()
        assert "26 pairs in use" in log.read_text()
        results_and_grades = len(list(Path("enhanced").rglob("*.png")))
        assert (len(runs()), len(models()), results_and_grades) == (1, 1, 2 * 26)

        set_params(workspace, train={"steps": 100_000})
        wait_until(lambda: log.read_text().count("Training the") == 2)
        family = psutil.Process(schedule.pid).children(recursive=True)
        schedule.terminate()
        schedule.wait(30)
        assert psutil.wait_procs(family, 5)[1] == []
    assert "Traceback" not in log.read_text()


def test_a_dive_is_taken_once_it_lies_still_and_not_a_day_later(workspace, tmp_path):
    log, command = tmp_path / "log", ("mixrformer", "schedule", "--every", "1d")
    with running(workspace, log, *command, "--port", free_port(), MIXRFORMER_SETTLE_SECONDS="10"):
        wait_until(lambda: os.utime("data/reef/raw") or "a later tick" in log.read_text())
        wait_until(lambda: "up to date" in log.read_text())
    assert_results_are_the_champions()


def test_after_a_kill_of_the_schedule_alone_the_next_one_takes_its_port(workspace, tmp_path):
    log, port = tmp_path / "schedule.log", free_port()
    command = "mixrformer", "schedule", "--every", "1h", "--port", port
    with running(workspace, log, *command, MIXRFORMER_SETTLE_SECONDS="0") as first:
        wait_until(lambda: "Training the" in log.read_text())
        first.kill()
        wait_until(lambda: not answers(port), 10)
        with running(workspace, tmp_path / "next.log", *command, MIXRFORMER_SETTLE_SECONDS="0"):
            wait_until(lambda: "up to date" in (tmp_path / "next.log").read_text())
    assert [model["champion"] for model in models()] == [True]
    assert_results_are_the_champions()
