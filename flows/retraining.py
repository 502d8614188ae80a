"""The scheduled flow: run the DVC pipeline when the dives have changed and lie still."""

import asyncio
import os
import time
from pathlib import Path
from typing import Any

from mixrformer.flows.server import check_server, show_verdict
from prefect import flow, get_client, task
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas.objects import ConcurrencyLimitConfig, ConcurrencyLimitStrategy
from prefect.deployments.runner import RunnerDeployment
from prefect.runner import Runner
from prefect.schedules import Cron, Interval
from prefect.states import Completed, State
from prefect.types.entrypoint import EntrypointType
from prefect.utilities.annotations import quote

from mixrformer import events
from mixrformer.cli.terminal import showing_events
from mixrformer.errors import UserError, explain
from mixrformer.orchestration import arrivals, repro, ticks
from mixrformer.orchestration.processes import taking_down_children
from mixrformer.orchestration.timetable import Timetable
from mixrformer.startup import collect_less
from mixrformer.workspace import Workspace

_STAGES = ("ingest", "pair", "validate", "train", "enhance")


@task(cache_policy=NO_CACHE, task_run_name="{name}")
def stage(repo: Any, name: str) -> None:
    repo.reproduce(["data.dvc", name] if name == _STAGES[0] else [name], single_item=True)


@flow(name="mixrformer-retrain")
@showing_events()
def retrain(root: Path, pull: bool = False) -> State:
    """One tick. With `pull`, the clone first takes what the team has pushed."""
    collect_less()  # Each tick is a process of its own.
    workspace = Workspace.around(root)
    try:
        with taking_down_children():
            name, message = _tick(workspace, pull)
    except Exception as error:
        if not isinstance(error, repro.StageFailed):
            events.message(f"Error: {explain(error)}")
        ticks.report_failure(workspace, explain(error))
        raise
    events.message(f"{time.strftime('%Y-%m-%d %H:%M:%S')} {message}")
    return Completed(name=name, message=message)


def _tick(workspace: Workspace, pull: bool) -> tuple[str, str]:
    waiting = "Waiting", "Files are arriving in data/; a later tick will take them."
    settle_seconds, start = workspace.settings().settle_seconds, time.time()
    if pull:
        with repro.opened(workspace) as repo:
            ticks.pull(workspace, repo)
    data, params = arrivals.snapshot(workspace.data), ticks.params_hash(workspace)
    if ticks.is_done(workspace, ticks.situation(workspace, data, params)):
        return "Unchanged", "Nothing is new."
    if data.quiet_seconds < settle_seconds and not pull:
        return waiting

    os.environ[arrivals.EXPECTED] = data.digest
    try:
        with repro.opened(workspace) as repo:
            repro.fetch_data(workspace, repo, demo=False)
            for name in _STAGES:
                stage(quote(repo), name)
    except UserError:
        if arrivals.snapshot(workspace.data).digest != data.digest:
            return waiting
        raise
    finally:
        del os.environ[arrivals.EXPECTED]
    # With the data and parameters as they were at the start: later changes are the next tick's.
    ticks.mark_done(workspace, ticks.situation(workspace, data, params))
    if run := ticks.judged_since(workspace, start):
        show_verdict(workspace, run)
    return "Completed", "The pipeline is up to date."


def _tick_now(deployment_id: Any) -> None:
    """The first scheduled tick may be hours away."""
    with get_client(sync_client=True) as client:
        client.create_flow_run_from_deployment(deployment_id)


def deploy(workspace: Workspace, when: Timetable) -> None:
    """Serve the schedule here until stopped, or hand it to the team's work pool."""
    check_server()
    pool = workspace.settings().work_pool
    try:
        schedule = (
            Interval(when.interval, timezone=when.timezone)
            if when.interval
            else Cron(str(when.cron), timezone=when.timezone)
        )
    except ValueError as error:
        raise UserError(f"--cron: {error}") from None
    deployment = RunnerDeployment.from_flow(
        retrain,
        name="".join(c if c.isalnum() else "-" for c in workspace.root.name),
        schedule=schedule,
        paused=False,
        parameters={"root": str(workspace.root), "pull": bool(pool)},
        concurrency_limit=ConcurrencyLimitConfig(
            limit=1, collision_strategy=ConcurrencyLimitStrategy.CANCEL_NEW
        ),
        work_pool_name=pool or None,
        entrypoint_type=EntrypointType.MODULE_PATH,
    )
    if pool:
        _tick_now(deployment.apply())
        events.message(
            f"The schedule is with the work pool {pool}. Its worker must run on this machine."
        )
        return

    async def serve() -> None:
        runner = Runner(name=deployment.name, limit=1)
        await asyncio.to_thread(_tick_now, await runner.aadd_deployment(deployment))
        events.message("The schedule is running. Copy dives into data/; stop with Ctrl-C.")
        await runner.start()

    asyncio.run(serve())
