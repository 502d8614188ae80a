"""Asking DVC what is stale, and having it reproduce that."""

import logging
import os
import signal
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from pathlib import Path
from typing import Any

from mixrformer.errors import UserError, is_disk_full
from mixrformer.workspace import Workspace

LAST_ERROR = "last-error.txt"
_INTERRUPTED = (-signal.SIGINT, 128 + signal.SIGINT)


class StageFailed(UserError):
    """The stage has given its message already."""


@contextmanager
def repository(workspace: Workspace) -> Iterator[Any]:
    """DVC's `Repo`, as the files are now, with plain messages for its failures."""
    from dvc.exceptions import DvcException
    from dvc.repo import Repo

    logging.getLogger("dvc").setLevel(logging.ERROR)
    try:
        # DVC reads the names of stages against the current folder.
        with chdir(workspace.root), Repo(str(workspace.root)) as repo:
            yield repo
    except DvcException as error:
        raise _explained(error, workspace) from None


def stage_names(workspace: Workspace) -> list[str]:
    """All of `dvc.yaml`, with `data.dvc` and whatever else it needs, in the order to run them."""
    from dvc.repo.reproduce import collect_stages, get_active_graph, plan_repro

    with repository(workspace) as repo:
        graph = get_active_graph(repo.index.graph)
        return [stage.addressing for stage in plan_repro(graph, collect_stages(repo, ["dvc.yaml"]))]


def reproduce(workspace: Workspace, name: str) -> bool:
    """Run one stage if it is stale, or left files undone. False if there was no need."""
    workspace.state(LAST_ERROR).unlink(missing_ok=True)
    # Stages find this very installation, whether or not its environment is active.
    path = [str(Path(sys.executable).parent), sysconfig.get_path("scripts"), *os.get_exec_path()]
    with repository(workspace) as repo:
        ran = repo.reproduce(
            [name],
            single_item=True,
            force=workspace.retry_mark(name).exists(),
            run_env={"PATH": os.pathsep.join(path)},
        )
    return bool(ran)


def _explained(error: Exception, workspace: Workspace) -> BaseException:
    from dvc.lock import LockError
    from dvc.stage.exceptions import StageCmdFailedError

    cause: BaseException = error
    while cause.__cause__ and not isinstance(cause, LockError):
        cause = cause.__cause__
    if isinstance(cause, StageCmdFailedError):
        if str(cause).endswith(tuple(f"exited with {status}" for status in _INTERRUPTED)):
            return KeyboardInterrupt()
        said = workspace.state(LAST_ERROR)
        if said.exists() and (text := said.read_text("utf-8")):
            return StageFailed(text)
    if isinstance(cause, OSError) or is_disk_full(cause):
        return cause
    return UserError(f"DVC: {error}" if cause is error else f"DVC: {error}: {cause}")
