"""What a page can tell of a run, and of a task."""

import subprocess
import sys
import time
from itertools import count

import pytest

from mixrformer import events
from mixrformer.app.tasks import Tasks
from mixrformer.errors import UserError
from mixrformer.orchestration.journal import read_status, recording
from mixrformer.workspace import Workspace
from tests.processes import wait_until

KILLED = """
import os
from mixrformer.orchestration.journal import Workspace, events, recording
with recording(Workspace.around()), events.activity("Training"):
    os._exit(1)
"""


def test_progress_is_followed_and_a_failure_keeps_its_reason():
    workspace = Workspace.around()
    assert read_status(workspace).state == "idle"
    with pytest.raises(UserError), recording(workspace):
        events.message("Found 4 pictures.")
        steps = events.progress(range(4), "Reading", 4)
        assert (next(steps), next(steps)) == (0, 1)
        (activity,) = read_status(workspace).activities
        assert (activity.title, activity.done, activity.total) == ("Reading", 1, 4)
        assert 0 < activity.seconds_left < 60
        raise UserError("Plug it in.")
    status = read_status(workspace)
    assert (status.state, status.error) == ("failed", "Plug it in.")
    assert (status.messages, status.activities) == (["Found 4 pictures."], [])


def test_a_run_that_was_killed_counts_as_stopped():
    subprocess.run([sys.executable, "-c", KILLED], check=False)
    assert read_status(Workspace.around()).state == "stopped"


def test_a_task_reports_its_steps_and_can_be_cancelled():
    tasks = Tasks()

    def endless():
        for _ in events.progress(count(), "Copying", 10**9):
            time.sleep(0.001)

    with events.subscribed(tasks):
        task = tasks.start("Adding reef", endless)
        wait_until(lambda: task.activity and task.activity.done, pause=0.01)
        with pytest.raises(UserError, match="Adding reef"):
            tasks.require_still_data()
        tasks.dismiss(task.id)
        wait_until(lambda: task.outcome == "Stopped: Adding reef", 10, 0.01)
