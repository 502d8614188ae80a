"""Work that takes a while, such as a copy or an export. It goes on when its page is closed."""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import count
from typing import Literal

from mixrformer import events
from mixrformer.errors import MENDABLE, UserError, explain
from mixrformer.orchestration.journal import Activity
from mixrformer.text import printable

_MOST_LINES = 200
Work = Callable[[], tuple[str, list[str]]]
"""Returns how it ended, and a line on each file that was left undone."""


class Cancelled(Exception):
    """Raised in a task's thread at its next step."""


@dataclass
class Task:
    id: int
    title: str
    changes_data: bool
    state: Literal["running", "finished", "failed"] = "running"
    activity: Activity | None = None
    is_cancelled: bool = False
    outcome: str = ""
    lines: list[str] = field(default_factory=list)


class Tasks:
    """A subscriber to events, which gives each task those of its own thread."""

    def __init__(self) -> None:
        self._tasks: dict[int, Task] = {}
        self._numbers, self._own = count(1), threading.local()
        self.ended = 0

    @property
    def all(self) -> list[Task]:
        """Those under way, and those that have ended and are not yet dismissed."""
        return list(self._tasks.values())

    def start(self, title: str, work: Work, changes_data: bool = True) -> Task:
        task = Task(next(self._numbers), title, changes_data)
        self._tasks[task.id] = task
        threading.Thread(target=self._carry_out, args=(task, work), daemon=True).start()
        return task

    def dismiss(self, number: int) -> None:
        """One that is under way is cancelled."""
        if (task := self._tasks.get(number)) and task.state == "running":
            task.is_cancelled = True
        else:
            self._tasks.pop(number, None)

    def require_still_data(self) -> None:
        for task in self.all:
            if task.changes_data and task.state == "running":
                raise UserError(f"Wait until this is done: {task.title}")

    def __call__(self, event: events.Event) -> None:
        if not (task := getattr(self._own, "task", None)):
            return
        if isinstance(event, events.Started) and event.total:
            self._own.work, task.activity = event, Activity(event.title, event.total, time.time())
        elif isinstance(event, events.Advanced) and event.work is getattr(self._own, "work", None):
            task.activity.reach(task.activity.done + 1, time.time())
        if task.is_cancelled and isinstance(event, events.Advanced):
            raise Cancelled

    def _carry_out(self, task: Task, work: Work) -> None:
        self._own.task, has_failed = task, True
        try:
            outcome, lines = work()
            task.lines, has_failed = [printable(line) for line in lines[:_MOST_LINES]], False
        except Cancelled:
            outcome = f"Stopped: {task.title}"
        except MENDABLE as error:
            outcome = explain(error)
        except Exception as error:
            logging.exception(task.title)
            outcome = f"It failed ({type(error).__name__}: {error}). The terminal has more."
        self.ended += 1
        task.outcome, task.state = printable(outcome), "failed" if has_failed else "finished"
