"""Commands on the registry."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from mixrformer import events
from mixrformer.cli.opening import current_workspace
from mixrformer.errors import UserError
from mixrformer.registry import opened_registry
from mixrformer.workspace import Workspace

if TYPE_CHECKING:
    from mixrformer.promotion.history import Entry
    from mixrformer.registry.versions import Registry


@contextmanager
def _registry(title: str) -> Iterator["Registry"]:
    workspace = current_workspace(required=False)
    if not workspace.may_have_registry:
        Workspace.require()
    with events.activity(title), opened_registry(workspace) as registry:
        yield registry


def models(
    file: Annotated[Path | None, Argument(help="An enhanced file, to show what made it.")] = None,
    as_json: Annotated[bool, Option("--json", help="For programs.")] = False,
) -> None:
    """List the versions, with their scores and the gate's verdicts."""
    import json
    from dataclasses import asdict

    model_id = None
    if file:
        model_id, is_starter, description = _maker_of(file)
        if not as_json:
            events.message(description)
        if is_starter:  # No registry holds it.
            if as_json:
                typer.echo("[]")
            return
    with _registry("Reading the versions") as registry:
        from mixrformer.promotion.history import history

        entries = [entry for entry in history(registry) if model_id in (None, entry.model_id)]
    if model_id and not entries:
        raise UserError(f"The model {model_id} is not in this workspace's registry.")
    if as_json:
        typer.echo(json.dumps([asdict(entry) for entry in entries], indent=2))
    else:
        events.message("\n\n".join(map(_described, entries)) or "No model is registered yet.")


def _maker_of(file: Path) -> tuple[str, bool, str]:
    """The id of the model that made a result, whether that is the starter, and both in words."""
    from mixrformer.enhancing.records import record_in
    from mixrformer.model.stored import STARTER, StoredModel

    record = record_in(file, anywhere=True)
    if not record:
        raise UserError(f"{file} is not a file that MixRformer enhanced.")
    is_starter = record.model == StoredModel.load(STARTER).id
    maker = "the starter model" if is_starter else "model"
    description = f"{file} was made by {maker} {record.model} at strength {record.strength:g}."
    return record.model, is_starter, description


def _described(entry: "Entry") -> str:
    marks = {"CHAMPION": entry.champion, "rolled back": entry.rolled_back}
    marks["simulated"] = entry.simulated
    state = ", ".join([entry.verdict, *(mark for mark, holds in marks.items() if holds)])
    lines = [f"Version {entry.version}: {state}" if entry.version else f"Latest trial: {state}"]
    if entry.psnr is not None:
        lines[0] += f". PSNR {entry.psnr:.2f} dB, SSIM {entry.ssim:.3f}"
    if entry.version:
        parent = f"version {entry.parent}" if entry.parent.isdecimal() else entry.parent
        lines += [f"From {parent}, on: {entry.dives}"]
        lines += [f"Model {entry.model_id}, data {entry.data_digest}, MLflow run {entry.run_id}"]
    if entry.withdrawn:
        lines += [f"Descends from references since withdrawn or regraded: {entry.withdrawn}"]
    return "\n  ".join(lines + entry.reasons)


def rollback() -> None:
    """Restore the previous champion."""
    with _registry("Rolling back") as registry:
        from mixrformer.registry import lineage

        undone, restored = lineage.rollback(registry)
    events.message(
        f"Version {restored.number} is the champion again, in place of version {undone.number}. "
        "The next run makes the results in enhanced/ again."
    )


def ui(port: Annotated[int, Option(min=1, max=65535)] = 5000) -> None:
    """Open MLflow's pages: runs, curves, pictures and versions."""
    from mixrformer.orchestration.servers import mlflow_server

    with _registry("Opening the registry") as registry:
        store = registry.store
        page = store.page(f"http://127.0.0.1:{port}", "runs")
    if store.shown.startswith("http"):
        _open(page)
        return
    with mlflow_server(store.workspace, store.uri, port) as server:
        _open(page)
        server.wait()


def _open(page: str) -> None:
    import webbrowser

    events.message(f"MLflow is at {page}")
    if sys.stdout.isatty():
        webbrowser.open(page)
