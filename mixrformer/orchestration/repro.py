"""Running the DVC pipeline, with whatever must come before it."""

import logging
import os
import shutil
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from pathlib import Path
from typing import Any

from mixrformer import events
from mixrformer.data.layout import DEMO
from mixrformer.errors import UserError
from mixrformer.files import walk, write_text
from mixrformer.orchestration.creation import FILES, ensure_git, template
from mixrformer.workspace import Workspace

LAST_ERROR = "last-error.txt"


class StageFailed(UserError):
    """The stage has given its message already."""


@contextmanager
def opened(workspace: Workspace) -> Iterator[Any]:
    """The workspace's DVC repository, for one writer at a time."""
    workspace.settings()
    workspace.params()
    # Stages find this very installation, whether or not its environment is active.
    ours = [str(Path(sys.executable).parent), sysconfig.get_path("scripts")]
    os.environ["PATH"] = os.pathsep.join([*ours, os.environ.get("PATH", "")])
    from dvc.exceptions import DvcException
    from dvc.lock import LockError
    from dvc.repo import Repo

    logging.getLogger("dvc").setLevel(logging.ERROR)
    error_file = workspace.state(LAST_ERROR)
    with workspace.lock("run", "another run"), chdir(workspace.root):
        ensure_git(workspace.root)
        _mend_emptied_files(workspace.root)
        error_file.unlink(missing_ok=True)
        try:
            with Repo(str(workspace.root)) as repo:
                yield repo
        except DvcException as error:
            if error_file.exists():
                raise StageFailed(error_file.read_text("utf-8")) from None
            cause: BaseException = error
            while cause.__cause__ and not isinstance(cause, LockError):
                cause = cause.__cause__
            if isinstance(cause, OSError):
                raise cause from None
            raise UserError(
                f"DVC: {error}" + (f": {cause}" if cause is not error else "")
            ) from None


def _mend_emptied_files(root: Path) -> None:
    """DVC rewrites these in place, so a kill can leave one blank. The run fills it again."""
    for name in ("dvc.lock", "data.dvc", ".dvc/tmp/rwlock"):
        path = root / name
        if path.exists() and not path.read_bytes().strip(b"\0"):
            if name in FILES:
                write_text(path, template(name))
            else:
                path.unlink()


def names_dives(workspace: Workspace) -> bool:
    """Until DVC first records `data/`, there is nothing to pull."""
    return (workspace.root / "data.dvc").read_text().split() != template("data.dvc").split()


def fetch_data(workspace: Workspace, repo: Any, demo: bool) -> None:
    """Fill an empty `data/`: from the team's remote, or with the demo."""
    data = workspace.data
    if data.exists() and next(walk(data), None):
        return
    recorded = names_dives(workspace)
    if recorded and not data.exists():
        events.message("Fetching the dives that data.dvc names.")
        (repo.pull if repo.config["core"].get("remote") else repo.checkout)(["data.dvc"])
    data.mkdir(exist_ok=True)
    if recorded or not demo:
        return
    from mixrformer.data.demo.reef import simulate_dive

    events.message(f"There are no dives yet, so here is a simulated one: data/{DEMO}")
    partial = workspace.state("demo")
    simulate_dive(partial)
    shutil.move(partial, data / DEMO)
