"""The latest run's events, in a file that any other process can follow.

Each line is a JSON object. The first names the process that owns the run; its stages add to it.
"""

import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import psutil

from mixrformer import events
from mixrformer.errors import MENDABLE, explain
from mixrformer.orchestration.processes import Identity, identity, living
from mixrformer.text import printable
from mixrformer.workspace import Workspace

_FILE = "journal.jsonl"
_MOST_LISTED = 20
_SECONDS_BETWEEN_STEPS = 0.5
State = Literal["idle", "running", "finished", "stopped", "failed"]


@dataclass
class Activity:
    title: str
    total: int | None
    began: float
    done: int = 0
    seconds_left: float | None = None

    def reach(self, done: int, now: float) -> None:
        self.done = done
        if self.total:
            self.seconds_left = (now - self.began) * (self.total / done - 1)


@dataclass
class RunStatus:
    state: State = "idle"
    owner: Identity | None = None
    began: float | None = None
    error: str = ""
    messages: list[str] = field(default_factory=list)
    activities: list[Activity] = field(default_factory=list)
    """Those under way, the outermost first."""


def read_status(workspace: Workspace) -> RunStatus:
    status, activities = RunStatus(), dict[str, Activity]()
    ending: State = "stopped"  # Unless a stage has just ended, the owner was killed.
    for entry in _entries(workspace.state(_FILE)):
        match entry:
            case {"owner": owner, "at": at}:
                status = RunStatus("running", tuple(owner), at)
            case {"message": text}:
                status.messages.append(text)
            case {"work": work, "title": title, "total": total, "at": at}:
                activities[work], ending = Activity(title, total, at), "stopped"
            case {"work": work, "done": done, "at": at} if activity := activities.get(work):
                activity.reach(done, at)
            case {"ended": work}:
                activities.pop(work, None)
            case {"stage": state}:
                ending = state
            case {"state": state}:
                status.state = state
            case {"error": error}:
                status.error = status.error or error
    if status.state == "running" and not living(status.owner):
        status.state = ending
    if status.state == "running":
        status.activities = list(activities.values())
    return status


def _entries(file: Path) -> Iterator[Any]:
    for line in file.read_bytes().splitlines() if file.exists() else ():
        with suppress(ValueError):  # The last line may be half written.
            yield json.loads(line)


@contextmanager
def recording(workspace: Workspace, is_stage: bool = False) -> Iterator[None]:
    """Begin the journal anew; or, for a stage, add to that of the run under way.

    Under a bare `dvc repro`, DVC owns the run. It writes nothing, so its last stage tells the end.
    """
    writer = _Writer(workspace.state(_FILE))
    if not is_stage:
        writer.add("w", owner=identity(os.getpid()))
    elif read_status(workspace).state != "running":
        writer.add("w", owner=identity(_reproducing_process()))
    state: State = "failed"
    try:
        with events.subscribed(writer):
            yield
        state = "finished"
    except KeyboardInterrupt, SystemExit:
        state = "stopped"
        raise
    except MENDABLE as error:
        writer.add(error=printable(explain(error)))
        raise
    finally:
        writer.add(**{"stage" if is_stage else "state": state})


def _reproducing_process() -> int:
    """DVC's, which starts each stage through a shell; or this one, for a stage run by hand."""
    for parent in psutil.Process().parents() if "DVC_STAGE" in os.environ else ():
        with suppress(psutil.Error):
            if parent.name().lower().startswith(("dvc", "python")):
                return parent.pid
    return os.getpid()


class _Writer:
    def __init__(self, file: Path) -> None:
        self._file, self._done, self._last_step = file, dict[events.Started, int](), 0.0

    def __call__(self, event: events.Event) -> None:
        match event:
            case events.Message() | events.Listing():
                self.add(message=events.as_text(event, _MOST_LISTED))
            case events.Started(title, total):
                self.add(work=_name(event), title=printable(title), total=total)
            case events.Advanced(work):
                self._done[work] = self._done.get(work, 0) + 1
                if time.monotonic() - self._last_step > _SECONDS_BETWEEN_STEPS:
                    self._last_step = time.monotonic()
                    self.add(work=_name(work), done=self._done[work])
            case events.Ended(work):
                self._done.pop(work, None)
                self.add(ended=_name(work))

    def add(self, mode: str = "a", **entry: object) -> None:
        with suppress(OSError), self._file.open(mode) as file:  # No run fails for its journal.
            file.write(json.dumps(entry | {"at": time.time()}) + "\n")


def _name(work: events.Started) -> str:
    return f"{os.getpid()} {id(work)}"
