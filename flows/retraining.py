"""The scheduled flow: wait until the data lies still, then reproduce whatever dvc.yaml holds."""

import asyncio
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from uuid import UUID

from filelock import FileLock, Timeout
from mixrformer.flows.reporting import check_server, logging_events, send_alerts
from prefect import flow, get_client, get_run_logger, runtime, task
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas.filters import FlowFilter, FlowRunFilter
from prefect.client.schemas.sorting import FlowRunSort
from prefect.deployments.runner import RunnerDeployment
from prefect.runner import Runner
from prefect.schedules import Cron, Interval
from prefect.states import Completed, Crashed, Scheduled, State
from prefect.types.entrypoint import EntrypointType

from mixrformer import events
from mixrformer.cli.terminal import showing_events
from mixrformer.data.inventory import Inventory
from mixrformer.errors import UserError, explain
from mixrformer.orchestration import dvc, pipeline, remote
from mixrformer.orchestration.migration import migrate
from mixrformer.orchestration.processes import copying_output
from mixrformer.orchestration.schedule import Timetable
from mixrformer.settings import exported
from mixrformer.startup import collect_less
from mixrformer.webhook import queue_alert
from mixrformer.workspace import Workspace

_NAME = "mixrformer-retrain"
_MESSAGES = {
    "Completed": "The pipeline is up to date.",
    "Unchanged": "Nothing is new: the pipeline is up to date.",
    "Waiting": "Files are arriving in data/; a later tick will take them.",
    "Skipped": "An earlier tick is still at work.",
}


@task(cache_policy=NO_CACHE, task_run_name="{name}")
def stage(root: Path, name: str) -> State:
    """One stage of `dvc.yaml`, with all that it prints as its log."""
    with copying_output(get_run_logger().info):
        ran = dvc.reproduce(Workspace(root), name)
    return Completed(name="Completed" if ran else "Unchanged")


@flow(name=_NAME)
def retrain(root: Path, pull: bool = False) -> State:
    """One tick. With `pull`, the clone first takes what the team has pushed."""
    collect_less()  # Each tick is a process of its own.
    workspace = Workspace.around(root)
    with showing_events(), logging_events():
        try:
            with exported(workspace.settings):
                name = _tick_of_a_worker(workspace) if pull else _tick(workspace, pull=False)
        except Exception as error:
            _report_failure(workspace, error)
            raise
        finally:
            send_alerts(workspace)
        if name == "Waiting" and runtime.deployment.id:
            _tick_within(UUID(runtime.deployment.id), workspace.settings.settle_seconds)
        events.message(f"{time.strftime('%Y-%m-%d %H:%M:%S')} {_MESSAGES[name]}")
    return Completed(name=name, message=_MESSAGES[name])


def _tick_of_a_worker(workspace: Workspace) -> str:
    """A worker starts ticks during a long one. Prefect's limit would outlast a power cut."""
    try:
        alone = FileLock(workspace.state("tick.lock")).acquire(timeout=0)
    except Timeout:
        return "Skipped"
    with alone:
        return _tick(workspace, pull=True)


def _tick(workspace: Workspace, pull: bool) -> str:
    """Returns the name of the tick's state."""
    with pipeline.sole_writer(workspace):
        if pull:
            remote.fast_forward(workspace)
            migrate(workspace)
            remote.pull(workspace, mirror=True)
        pipeline.fill_data(workspace, demo=False)
        inventory = Inventory.take(workspace.data)
        seen, quiet_seconds = inventory.state()
        if quiet_seconds < workspace.settings.settle_seconds and not pull:
            return "Waiting"
        pipeline.update_dependencies(workspace, inventory)

        def still() -> bool:
            return Inventory.take(workspace.data).state()[0] == seen

        lock_file = workspace.root / "dvc.lock"
        before = lock_file.read_bytes() if lock_file.exists() else None
        for name in dvc.stage_names(workspace):
            state = stage(workspace.root, name, return_state=True)
            if state.name != "Unchanged" and not still():  # It may have met half a copy.
                return "Waiting"
            state.result()
        return "Unchanged" if lock_file.read_bytes() == before else "Completed"


def _report_failure(workspace: Workspace, error: Exception) -> None:
    """The webhook hears of a failure once, however many ticks repeat it."""
    if not isinstance(error, dvc.StageFailed):
        events.message(f"Error: {explain(error)}")
    ended = {"name": {"any_": ["Failed", "Completed", "Unchanged"]}}
    ours = {"any_": [runtime.deployment.id]} if runtime.deployment.id else None
    repeated = False
    with suppress(Exception), get_client(sync_client=True) as client:  # It may be what failed.
        (last,) = client.read_flow_runs(
            flow_filter=FlowFilter.model_validate({"name": {"any_": [_NAME]}}),
            flow_run_filter=FlowRunFilter.model_validate({"state": ended, "deployment_id": ours}),
            sort=FlowRunSort.START_TIME_DESC,
            limit=1,
        )
        repeated = bool(last.state and str(last.state.message).endswith(f": {error}"))
    if not repeated:
        queue_alert(workspace, "failed", explain(error))


def _close_dead_ticks(deployment_id: UUID) -> None:
    """Those of a schedule that was killed would show as running for good."""
    unfinished = {"type": {"any_": ["RUNNING", "PENDING"]}}
    wanted = {"deployment_id": {"any_": [deployment_id]}, "state": unfinished}
    with get_client(sync_client=True) as client:
        for run in client.read_flow_runs(flow_run_filter=FlowRunFilter.model_validate(wanted)):
            client.set_flow_run_state(run.id, Crashed(message="The schedule was killed."), True)


def _tick_within(deployment_id: UUID, seconds: float) -> None:
    """Add a tick, unless one is due by then. The next by the timetable may be a day away."""
    due = datetime.now(UTC) + timedelta(seconds=seconds)
    wanted = {
        "deployment_id": {"any_": [deployment_id]},
        "state": {"type": {"any_": ["SCHEDULED"]}},
        "expected_start_time": {"before_": due},
    }
    with get_client(sync_client=True) as client:
        if not client.read_flow_runs(flow_run_filter=FlowRunFilter.model_validate(wanted)):
            client.create_flow_run_from_deployment(
                deployment_id, state=Scheduled(scheduled_time=due)
            )


def deploy(workspace: Workspace, when: Timetable) -> None:
    """Serve the schedule here until stopped, or hand it to the team's work pool."""
    check_server()
    pool = workspace.settings.work_pool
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
        concurrency_limit=None,
        work_pool_name=pool or None,
        entrypoint_type=EntrypointType.MODULE_PATH,
    )
    if pool:
        _tick_within(deployment.apply(), 0)  # type: ignore[arg-type]
        events.message(
            f"The schedule is with the work pool {pool}. Its worker must run on this machine."
        )
        return

    async def serve() -> None:
        runner = Runner(name=deployment.name, limit=1)
        deployment_id = await runner.aadd_deployment(deployment)
        await asyncio.to_thread(_close_dead_ticks, deployment_id)
        await asyncio.to_thread(_tick_within, deployment_id, 0)
        events.message("The schedule is running. Copy dives into data/; stop with Ctrl-C.")
        await runner.start()

    asyncio.run(serve())
