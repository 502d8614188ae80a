"""What a scheduled tick looks at, and what it remembers."""

import subprocess
from typing import Any

from mixrformer import __version__
from mixrformer.errors import UserError
from mixrformer.files import digest, file_hash, write_text
from mixrformer.orchestration.arrivals import Snapshot
from mixrformer.orchestration.repro import names_dives
from mixrformer.registry.lineage import latest_request
from mixrformer.registry.runs import Run, recent_runs
from mixrformer.registry.store import Store
from mixrformer.registry.versions import Registry
from mixrformer.webhook import notify
from mixrformer.workspace import Workspace

_DONE, _FAILURE = "last-tick", "last-failure"


def situation(workspace: Workspace, data: Snapshot, params: str) -> str:
    """Names all that a run depends on. A lost or unreachable registry is an error here."""
    registry = Registry(Store(workspace))
    with registry.store.reachable():
        models = [registry.champion_number(), latest_request(registry)]
    return digest([data.digest, params, models, __version__])


def params_hash(workspace: Workspace) -> str:
    return file_hash(workspace.root / "params.yaml")


def is_done(workspace: Workspace, situation: str) -> bool:
    path = workspace.state(_DONE)
    return path.exists() and path.read_text() == situation


def mark_done(workspace: Workspace, situation: str) -> None:
    write_text(workspace.state(_DONE), situation)
    workspace.state(_FAILURE).unlink(missing_ok=True)


def report_failure(workspace: Workspace, message: str) -> None:
    """Once for each new message, however many ticks repeat it."""
    path = workspace.state(_FAILURE)
    if not path.exists() or path.read_text("utf-8") != message:
        notify(workspace, "failed", message)
        write_text(path, message)


def judged_since(workspace: Workspace, start: float) -> Run | None:
    store = Store(workspace)
    ended = f"attributes.end_time >= {int(1000 * start)} and tags.verdict != ''"
    return next((Run(store, run.info.run_id) for run in recent_runs(store, ended, limit=1)), None)


def pull(workspace: Workspace, repo: Any) -> None:
    """Bring a worker's clone up to date with the team's. Uncommitted work is never replaced."""

    def git(*arguments: str) -> str:
        done = subprocess.run(
            ["git", *arguments], cwd=workspace.root, capture_output=True, text=True
        )
        if done.returncode:  # Its own words may show a remote's password.
            raise UserError(
                f"`git {' '.join(arguments)}` failed in the worker's clone; try it there."
            )
        return done.stdout.strip()

    git("fetch", "--quiet")
    if git("rev-list", "HEAD..@{upstream}"):
        (workspace.root / "dvc.lock").unlink(missing_ok=True)  # Each run writes it anew.
        git("merge", "--ff-only", "@{upstream}")
    if names_dives(workspace):
        repo.pull(["data.dvc"])
