"""Commands that make a workspace and run its pipeline."""

from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from mixrformer import events
from mixrformer.cli.models import open_registry
from mixrformer.errors import MENDABLE, explain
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
) -> None:
    """Check the dives, train on what is new, and enhance."""
    from mixrformer.data.layout import DEMO
    from mixrformer.files import walk
    from mixrformer.orchestration import repro
    from mixrformer.orchestration.processes import taking_down_children

    workspace = Workspace.require()
    try:
        with taking_down_children(), repro.opened(workspace) as repo:
            repro.fetch_data(workspace, repo, demo)
            events.message("Looking through data/.")
            repo.reproduce()
    except repro.StageFailed:
        raise typer.Exit(1) from None
    dives = {path.relative_to(workspace.data).parts[0] for path in walk(workspace.data)}
    if dives:
        events.message(_RESULTS)
    if dives <= {DEMO}:
        events.message(f"\n{'This dive is simulated. ' if dives else ''}{_ADD_DIVES}")


def new_lineage(
    reason: Annotated[str, Option(help="Recorded with the request.")] = "",
) -> None:
    """Split afresh and train from scratch.

    For when no fair comparison with the champion is possible: the gate uses the baselines alone.
    The champion keeps its place until a candidate passes.
    """
    workspace, registry = Workspace.require(), open_registry()
    from mixrformer.registry.lineage import start_lineage

    with workspace.lock("run", "another run"), registry.store.reachable():
        start_lineage(registry, reason[:2000])
        workspace.manifest("splits").unlink(missing_ok=True)
    run()


def schedule(
    every: Annotated[str | None, Option(help="An interval, such as 30m, 1h or 2d.")] = None,
    cron: Annotated[str | None, Option(help="Or a cron line, such as '0 2 * * *'.")] = None,
    timezone: Annotated[str, Option(help="For --cron, such as Europe/Lisbon.")] = "UTC",
    port: Annotated[int, Option(min=1, max=65535, help="For Prefect's server.")] = 4200,
) -> None:
    """Retrain whenever the dives have changed, until stopped."""
    from mixrformer.orchestration.prefect_setup import starting_prefect
    from mixrformer.orchestration.processes import taking_down_children
    from mixrformer.orchestration.timetable import timetable

    workspace = Workspace.require()
    workspace.settings()
    workspace.params()
    when = timetable(every, cron, timezone)
    with taking_down_children():
        with starting_prefect(workspace, port):
            from mixrformer.flows.retraining import deploy
        deploy(workspace, when)


def stage(name: Literal["ingest", "pair", "validate", "train", "enhance"]) -> None:
    """Run one stage. dvc.yaml calls this."""
    from contextlib import suppress

    from mixrformer.orchestration.processes import taking_down_children
    from mixrformer.orchestration.repro import LAST_ERROR

    workspace = Workspace.require()
    try:
        # The stage of a DVC that was killed may still be running.
        with taking_down_children(), workspace.lock("stage", "another stage"):
            workspace.settings()
            workspace.params()
            with events.activity(f"Stage {name}"):
                _run_stage(name, workspace)
    except MENDABLE as error:
        with suppress(OSError):
            workspace.state(LAST_ERROR).write_text(explain(error), "utf-8", "replace")
        raise


def _run_stage(name: str, workspace: Workspace) -> None:
    if name == "train":
        from mixrformer.stages import train

        train(workspace, _training_flow)
    else:
        from mixrformer import stages

        getattr(stages, name)(workspace)


def _training_flow(workspace: Workspace) -> str:
    from mixrformer.orchestration.prefect_setup import starting_prefect
    from mixrformer.registry.store import Store

    with starting_prefect(workspace):  # These two take as long as the server does.
        from mixrformer.flows.training import launch

        Store(workspace).experiment()
    return launch(workspace)
