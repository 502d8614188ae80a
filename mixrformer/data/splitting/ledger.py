"""`manifests/splits.parquet`, the memory of where each raw picture was put, and its backups."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from mixrformer import backups, events
from mixrformer.data.manifests import Pair, Picture, Placement, read_manifest, write_manifest
from mixrformer.errors import UserError
from mixrformer.workspace import Workspace


def read_ledger(workspace: Workspace) -> list[Placement]:
    """From the newest sound backup, if the file is gone or damaged. Empty in a new workspace."""
    ledger = workspace.manifest("splits")
    with suppress(UserError):
        return read_manifest(ledger, Placement)
    problem = "damaged" if ledger.exists() else "missing"
    copies = backups.copies(workspace, ledger.name)
    for backup in copies:
        with suppress(UserError):
            placements = read_manifest(backup, Placement)
            events.message(f"{ledger.name} was {problem}, and is restored from {backup}")
            return placements
    if ledger.exists() or copies:
        raise UserError(
            f"{ledger} is {problem}, and there is no sound backup of it here. Restore it from your "
            "own; or split afresh and train from scratch with: mixrformer new-lineage"
        )
    if workspace.database.exists():
        events.message(f"There is no {ledger.name} and no backup of one, so the splits are new.")
    return []


def write_ledger(workspace: Workspace, placements: Sequence[Placement]) -> None:
    write_manifest(workspace.manifest("splits"), Placement, placements)
    backups.back_up(workspace, workspace.manifest("splits"))


def following(
    ledger: Sequence[Placement], used: Sequence[Pair], pictures: Sequence[Picture]
) -> list[Placement]:
    """The ledger, with each raw picture in the split in which a model has `used` it."""
    rows = {row.sha256: row for row in ledger}
    cameras = {picture.sha256: picture.camera for picture in pictures}
    first_of_scene: dict[str | None, str] = {}
    for pair in used:
        assert pair.raw_sha256 and pair.fingerprint and pair.split
        sha256, scene = pair.raw_sha256, first_of_scene.setdefault(pair.scene, pair.raw_sha256)
        new = Placement(sha256, pair.fingerprint, cameras.get(sha256), pair.captured_at, scene, "")
        row = rows.get(sha256, new)
        rows[sha256] = replace(row, split=pair.split, by_seabed=True, late=pair.late)
    return list(rows.values())
