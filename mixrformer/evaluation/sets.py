"""`mixrformer evaluate`: which pictures to score."""

import tempfile
from dataclasses import replace
from pathlib import Path

from mixrformer import events
from mixrformer.data.cache import FILE_NAME, Cache
from mixrformer.data.ingest.pictures import ingest
from mixrformer.data.inventory import Inventory
from mixrformer.data.layout import REFERENCE
from mixrformer.data.manifests import SKIP, TEST, Pair, read_manifest
from mixrformer.data.pairing.pairs import pair
from mixrformer.errors import UserError
from mixrformer.params import Params
from mixrformer.workspace import Workspace


def workspace_pairs(workspace: Workspace) -> list[Pair]:
    valid = read_manifest(workspace.manifest("valid"), Pair)
    tests = [pair for pair in valid if pair.split == TEST and not pair.only_approved]
    if not tests:
        raise UserError(
            "This workspace has no test pairs: with few grades, all of them train. "
            "Give a folder of pairs to score, or see the cross-validated score: mixrformer models"
        )
    return tests


def folder_pairs(folder: Path, threads: int) -> list[Pair]:
    """All of a dive's pairs, or those of its test.txt. A benchmark's doubtful pairs count too.

    A folder without references gives its raw pictures.
    """
    if not folder.is_dir():
        raise UserError(f"{folder} is not a folder.")
    with tempfile.TemporaryDirectory() as scratch, Cache(Path(scratch, FILE_NAME)) as cache:
        pictures = ingest(Inventory.take(folder.parent, within=folder), cache, threads)
        rows = pair(
            pictures, folder.parent, cache, Params().pair.min_match, threads, with_overlaps=False
        )
    wanted = {picture.path for picture in pictures if picture.listed is not False}
    graded = any(picture.role == REFERENCE for picture in pictures)
    if graded:
        from mixrformer.data.validation.validate import validate

        rows = validate(pictures, rows, [], Params()).rows
    rows = [row for row in rows if {row.raw, row.reference} & wanted]
    rows = [row for row in rows if (row.reference or not graded) and row.ruling != SKIP]
    pairs = [replace(row, scene=row.scene or row.raw) for row in rows if row.raw]
    if not pairs:
        raise UserError(
            f"{folder} holds nothing to score. Give the folder above raw/ and "
            "reference/ (or input/ and GT/, or their like)."
        )
    notes = [f"Not scored: {p.path}: {p.problem}" for p in pictures if p.problem]
    notes += [f"Not scored: {row.reference}: {row.problem}" for row in rows if not row.raw]
    notes += [f"Scored, though doubtful: {p.raw}: {p.problem}" for p in pairs if p.problem]
    if notes:
        events.message("Of the folder's files:")
        events.listing(notes, "not shown")
    return pairs
