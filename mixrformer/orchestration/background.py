"""Starting and stopping the run and the schedule as the commands that they are.

Both outlive whoever started them, and are found again through the workspace's state.
"""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass

import psutil

from mixrformer.errors import UserError
from mixrformer.files import write_text
from mixrformer.orchestration.journal import read_status
from mixrformer.orchestration.processes import Identity, identity, living, take_down
from mixrformer.orchestration.schedule import timetable
from mixrformer.orchestration.servers import free_port
from mixrformer.workspace import Workspace

_SCHEDULE = "schedule.json"
_START_SECONDS, _STOP_SECONDS = 120, 30
_LOW_PRIORITY = getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", 15)


@dataclass(frozen=True)
class Schedule:
    owner: Identity
    when: str
    page: str
    """The address of Prefect's pages."""


def start_run(workspace: Workspace) -> None:
    """Returns once the run has begun its journal."""
    if read_status(workspace).state == "running":
        raise UserError("A run is under way. Wait for it, or stop it.")
    for process in starting(workspace, "run"):
        if (read_status(workspace).owner or [None])[0] == process.pid:
            return


def stop_run(workspace: Workspace) -> None:
    if (status := read_status(workspace)).state == "running":
        _stop(status.owner)


def start_schedule(workspace: Workspace, every: str) -> None:
    timetable(every, None, "UTC")
    stop_schedule(workspace)
    for _ in starting(workspace, "schedule", f"--every={every}", f"--port={free_port()}"):
        if running_schedule(workspace):
            return


def stop_schedule(workspace: Workspace) -> None:
    if schedule := running_schedule(workspace):
        _stop(schedule.owner)


@contextmanager
def announcing_schedule(workspace: Workspace, when: str, page: str) -> Iterator[None]:
    """This process is the workspace's schedule for the block."""
    file = workspace.state(_SCHEDULE)
    write_text(file, json.dumps(asdict(Schedule(identity(os.getpid()), when, page))))
    try:
        yield
    finally:
        file.unlink(missing_ok=True)


def running_schedule(workspace: Workspace) -> Schedule | None:
    with suppress(OSError, ValueError):
        schedule = Schedule(**json.loads(workspace.state(_SCHEDULE).read_bytes()))
        return schedule if living(schedule.owner) else None
    return None


def starting(workspace: Workspace, command: str, *options: str) -> Iterator[psutil.Popen]:
    """Start a command, and yield its process now and then, until the caller sees it at work."""
    log = workspace.state(f"{command}.log")
    with log.open("wb") as output:
        process = psutil.Popen(
            [sys.executable, "-P", "-m", "mixrformer", command, *options],
            cwd=workspace.root,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            # Out of reach of Ctrl-C. In a session of its own, Linux would ignore its priority.
            process_group=0,
        )
    with suppress(psutil.Error):
        process.nice(_LOW_PRIORITY)  # Whoever is looking at pictures meanwhile comes first.
    deadline = time.monotonic() + _START_SECONDS
    while time.monotonic() < deadline:
        has_ended = process.poll() is not None
        yield process
        if has_ended:
            raise UserError(log.read_text(errors="replace")[-1000:].removeprefix("Error: "))
        time.sleep(0.1)
    process.terminate()
    raise UserError(f"It did not start. Its messages are in {log}")


def _stop(owner: Identity | None) -> None:
    """The owner, and then what it has left: a bare DVC does not take its stage along."""
    with suppress(psutil.Error):
        if process := living(owner):
            children = process.children(recursive=True)
            process.terminate()
            deadline = time.monotonic() + _STOP_SECONDS
            while living(owner) and time.monotonic() < deadline:
                time.sleep(0.1)
            take_down(children)
