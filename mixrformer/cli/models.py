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
def _registry(title: str) -> Iterator[Registry]:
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

    model_id = look_id = None
    if file:
        model_id, look_id, is_starter, description = _maker_of(file)
        if not as_json:
            events.message(description)
        if is_starter:  # No registry holds it.
            if as_json:
                typer.echo("[]")
            return
    with _registry("Reading the versions") as registry:
        from mixrformer.promotion.history import history

        entries = [entry for entry in history(registry) if model_id in (None, entry.model_id)]
        if look_id and entries and not as_json:
            from mixrformer.enhancing.looks import in_words

            looks = registry.load(registry.version(entries[0].version or 0)).looks
            dive = next((dive for dive, look in looks.items() if look.id == look_id), None)
            events.message(f"It has {in_words(dive)}.")
    if model_id and not entries:
        raise UserError(f"The model {model_id} is not in this workspace's registry.")
    if as_json:
        typer.echo(json.dumps([asdict(entry) for entry in entries], indent=2))
    else:
        events.message("\n\n".join(map(_described, entries)) or "No model is registered yet.")


def _maker_of(file: Path) -> tuple[str, str | None, bool, str]:
    """The ids of a result's model and of its look, whether it is the starter, and that in words."""
    from mixrformer.pictures.records import record_in
    from mixrformer.registry.starters import starters

    record = record_in(file, anywhere=True)
    if not record and ".graded." in file.name:
        raise UserError(f"{file} is a copy of your own grade. Ask about the result beside it.")
    if not record:
        raise UserError(f"{file} is not a file that MixRformer enhanced.")
    is_starter = record.model in starters(current_workspace(required=False))
    maker = "the starter model" if is_starter else "model"
    description = f"{file} was made by {maker} {record.model} at strength {record.strength:g}."
    if record.correction:
        description += f" It was then corrected: {record.options}."
    return record.model, record.look, is_starter, description


def _described(entry: Entry) -> str:
    marks = {"CHAMPION": entry.champion, "simulated": entry.simulated}
    state = ", ".join([entry.verdict, *(mark for mark, holds in marks.items() if holds)])
    lines = [f"Version {entry.version}: {state}" if entry.version else f"Latest trial: {state}"]
    if entry.psnr is not None:
        lines[0] += f". PSNR {entry.psnr:.2f} dB, SSIM {entry.ssim:.3f}"
    if entry.version:
        parent = f"version {entry.parent}" if entry.parent.isdecimal() else entry.parent
        lines += [f"From {parent}, on: {entry.dives}"]
        lines += [f"Model {entry.model_id}, data {entry.data_digest}, MLflow run {entry.run_id}"]
        lines += [f"Dives with a look of their own: {entry.looks}"] if entry.looks else []
        lines += [entry.standing]
    if entry.withdrawn:
        lines += [f"Descends from references since withdrawn or regraded: {entry.withdrawn}"]
    return "\n  ".join(lines + entry.reasons)


def rollback() -> None:
    """Restore the previous champion."""
    with _registry("Rolling back") as registry:
        from mixrformer.registry import lineage

        undone, restored = lineage.rollback(registry)
        lost = lineage.lost_looks(registry, undone, restored)
    events.message(
        f"Version {restored.number} is the champion again, in place of version {undone.number}. "
        f"The next run makes the results in enhanced/ again.{lost} "
        f'To undo this: mixrformer promote {undone.number} --reason "why"'
    )


def promote(
    version: Annotated[int, Argument(min=1, help="Its number, as `models` lists it.")],
    reason: Annotated[str, Option(help="Recorded with the choice.")],
) -> None:
    """Make any version the champion, whatever the gate said."""
    with _registry("Promoting") as registry:
        from mixrformer.registry import lineage

        replaced = lineage.choose(registry, version, reason)
        lost = lineage.lost_looks(registry, replaced, registry.version(version)) if replaced else ""
    in_place = f", in place of version {replaced.number}" if replaced else ""
    events.message(
        f"Version {version} is the champion{in_place}. The next run makes its results in enhanced/."
        + lost
    )


def remake(
    version: Annotated[int, Argument(min=1, help="Its number, as `models` lists it.")],
    out: Annotated[Path | None, Option("--out", "-o", help="A .safetensors file for it.")] = None,
) -> None:
    """Train a version again from its record, and compare the two."""
    if out and out.suffix != ".safetensors":
        raise UserError(f"{out} must end in .safetensors.")
    with opened_registry(current_workspace()) as registry:
        from mixrformer.promotion import remaking

        recorded, again = remaking.remake(registry, registry.version(version))
    if out:
        again.save(out)
    if again.id != recorded.id:
        raise UserError(
            f"Version {version} is the model {recorded.id}, and came out as {again.id}. Weights "
            "are the same to the bit only with the same release, libraries and kind of processor."
        )
    events.message(f"Version {version} came out the same: the model {again.id}.")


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
