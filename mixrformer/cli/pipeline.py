"""Commands that make a workspace and run its pipeline."""

from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from mixrformer import events
from mixrformer.cli.opening import current_workspace
from mixrformer.errors import MENDABLE, explain
from mixrformer.files import read_text
from mixrformer.registry import opened_registry
from mixrformer.workspace import Workspace

_ADD_DIVES = (
    "Put each dive in data/<dive>/raw/, with its graded pictures in data/<dive>/reference/, "
    "then: mixrformer run"
)
_RESULTS = """
Enhanced pictures   enhanced/
Data report         reports/data.html
Verdicts            mixrformer models
Curves and panels   mixrformer ui"""


def init(folder: Annotated[Path, Argument(help="It is made if it does not exist.")]) -> None:
    """Make a workspace."""
    from mixrformer.orchestration.creation import create_workspace

    create_workspace(folder.resolve())
    events.message(f"Made the workspace {folder}. Go into it. {_ADD_DIVES}")


def run(
    demo: Annotated[
        bool, Option("--demo", help="Simulate a dive if the workspace has never had one.")
    ] = False,
    retrain: Annotated[
        bool, Option("--retrain", help="Train even if the data and parameters are as before.")
    ] = False,
) -> None:
    """Check the dives, train on what is new, and enhance."""
    from mixrformer.orchestration import pipeline

    workspace = current_workspace()
    with pipeline.sole_writer(workspace):
        pipeline.fill_data(workspace, demo)
        if retrain:
            from mixrformer.registry.lineage import request_retrain

            workspace.starter.unlink(missing_ok=True)
            with opened_registry(workspace) as registry:
                request_retrain(registry)
        _reproduce(workspace)


def _reproduce(workspace: Workspace) -> None:
    from mixrformer import webhook
    from mixrformer.data.inventory import Inventory
    from mixrformer.data.layout import DEMO
    from mixrformer.orchestration import dvc, pipeline

    events.message("Looking through data/.")
    with events.activity("Checking the dives and the registry"):
        inventory = Inventory.take(workspace.data)
        pipeline.update_dependencies(workspace, inventory)
    if webhook.has_alerts(workspace):
        try:
            webhook.send_alerts(workspace)
        except webhook.WebhookFailed as error:
            events.message(str(error))
    try:
        for name in dvc.stage_names(workspace):
            if not dvc.reproduce(workspace, name):
                _say_what_stands(workspace, name)
    except dvc.StageFailed:
        raise typer.Exit(1) from None
    dives = {file.parts[0] for file in inventory.files}
    if dives:
        events.message(_RESULTS)
    if dives <= {DEMO}:
        events.message(f"\n{'This dive is simulated. ' if dives else ''}{_ADD_DIVES}")


def _say_what_stands(workspace: Workspace, skipped_stage: str) -> None:
    if skipped_stage == "train":
        events.message(read_text(workspace.report("training.txt")).rstrip())
    elif skipped_stage == "enhance":
        events.message("Nothing new to enhance.")
        if read_text(workspace.report("results.txt")):
            events.message("  Edited results and orphans are named in reports/results.txt")


def new_lineage(
    reason: Annotated[str, Option(help="Recorded with the request.")] = "",
) -> None:
    """Split afresh and train from scratch.

    For when no fair comparison with the champion is possible: the gate uses the baselines alone.
    The champion keeps its place until a candidate passes.
    """
    from mixrformer.orchestration import pipeline

    workspace = current_workspace()
    with pipeline.sole_writer(workspace):
        from mixrformer.promotion.new_lineage import starting_lineage

        pipeline.fill_data(workspace, demo=False)
        with starting_lineage(workspace, reason[:2000]):
            _reproduce(workspace)


def push() -> None:
    """Record the dives in data.dvc, and upload them to the DVC remote."""
    from mixrformer.orchestration import pipeline, remote

    workspace = current_workspace()
    with pipeline.sole_writer(workspace):
        remote.push(workspace)


def pull() -> None:
    """Fetch the dives that data.dvc names. Your own files are never changed."""
    from mixrformer.orchestration import pipeline, remote
    from mixrformer.orchestration.migration import migrate

    workspace = current_workspace()
    with pipeline.sole_writer(workspace):
        remote.pull(workspace)
        migrate(workspace)  # In a fresh clone, only now is there a data/ to guard.


def schedule(
    every: Annotated[str | None, Option(help="An interval, such as 30m, 1h or 2d.")] = None,
    cron: Annotated[str | None, Option(help="Or a cron line, such as '0 2 * * *'.")] = None,
    timezone: Annotated[str, Option(help="For --cron, such as Europe/Lisbon.")] = "UTC",
    port: Annotated[int, Option(min=1, max=65535, help="For Prefect's server.")] = 4200,
) -> None:
    """Retrain whenever the dives have changed, until stopped."""
    from mixrformer.orchestration.background import announcing_schedule
    from mixrformer.orchestration.processes import taking_down_children
    from mixrformer.orchestration.schedule import timetable
    from mixrformer.orchestration.servers import prefect_server

    workspace = current_workspace()
    workspace.params()
    when = timetable(every, cron, timezone)
    page = (workspace.settings.prefect_url or f"http://127.0.0.1:{port}").removesuffix("/api")
    with (
        prefect_server(workspace, port) as wait_for_server,
        workspace.lock("schedule", "another schedule"),
        taking_down_children(),
    ):
        from mixrformer.flows.retraining import deploy

        wait_for_server()
        if not workspace.settings.prefect_url:
            events.message(f"Prefect is at {page}")
        with announcing_schedule(workspace, f"every {every}" if every else f"at {cron}", page):
            deploy(workspace, when)


def stage(name: Literal["ingest", "pair", "validate", "train", "enhance"]) -> None:
    """Run one stage. dvc.yaml calls this."""
    from mixrformer.orchestration.dvc import LAST_ERROR
    from mixrformer.orchestration.journal import recording
    from mixrformer.orchestration.processes import taking_down_children

    workspace = Workspace.require()
    try:
        # The stage of a DVC that was killed may still be running.
        with (
            taking_down_children(),
            workspace.lock("stage", "another stage"),
            recording(workspace, is_stage=True),
        ):
            _run_stage(name, current_workspace())
    except MENDABLE as error:
        with suppress(OSError):
            workspace.state(LAST_ERROR).write_text(explain(error), "utf-8", "replace")
        raise


def _run_stage(name: str, workspace: Workspace) -> None:
    with events.activity(f"Stage {name}"):
        from mixrformer import stages
        from mixrformer.params import quote_dive_names

        quote_dive_names(workspace.root / "params.yaml")
        work = (
            partial(stages.train, flow=_training_flow) if name == "train" else getattr(stages, name)
        )
        # DVC records the parameters as they are when a stage ends, so an edit meanwhile counts.
        used = None
        while used != (params := workspace.params()):
            used = params
            work(workspace)


def _training_flow(workspace: Workspace) -> str:
    from mixrformer.orchestration.servers import prefect_server
    from mixrformer.registry.store import Store

    with prefect_server(workspace) as wait_for_server:
        from mixrformer.flows.training import launch  # These two take as long as the server does.

        Store(workspace).experiment()
        wait_for_server()
        return launch(workspace)
