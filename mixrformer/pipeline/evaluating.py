"""`mixrformer evaluate`: which pairs to score, and where other tools' results for them are."""

import tempfile
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from mixrformer.data.cache import FILE_NAME, Cache
from mixrformer.data.ingest import ingest
from mixrformer.data.layout import place_of
from mixrformer.data.manifests import TEST, Pair, read_manifest
from mixrformer.data.matching import without_suffixes
from mixrformer.data.pair import pair
from mixrformer.errors import UserError
from mixrformer.evaluation.scoring import Source
from mixrformer.files import walk
from mixrformer.params import Params
from mixrformer.pictures.kinds import is_photo
from mixrformer.pictures.reading import read_picture
from mixrformer.terminal import say, say_some
from mixrformer.workspace import Workspace


def workspace_pairs(workspace: Workspace) -> list[Pair]:
    valid = read_manifest(workspace.manifest("valid"), Pair)
    tests = [pair for pair in valid if pair.split == TEST]
    if not tests:
        raise UserError("This workspace has no test pairs. Give a folder of pairs to score.")
    return tests


def folder_pairs(folder: Path, threads: int) -> list[Pair]:
    """All of a dive's pairs, or those of its test.txt. A benchmark's doubtful pairs count too."""
    if not folder.is_dir():
        raise UserError(f"{folder} is not a folder.")
    with tempfile.TemporaryDirectory() as scratch, Cache(Path(scratch, FILE_NAME)) as cache:
        pictures = ingest(folder.parent, cache, threads, within=folder)
        rows, _ = pair(pictures, [], cache, Params())
    wanted = {picture.path for picture in pictures if picture.listed is not False}
    rows = [row for row in rows if row.reference and {row.raw, row.reference} & wanted]
    pairs = [replace(row, scene=row.scene or row.raw) for row in rows if row.raw]
    if not pairs:
        raise UserError(
            f"{folder} holds no pairs. Give the folder above raw/ and "
            "reference/ (or input/ and GT/, or their like)."
        )
    notes = [f"Not scored: {p.path}: {p.problem}" for p in pictures if p.problem]
    notes += [f"Not scored: {row.reference}: {row.problem}" for row in rows if not row.raw]
    notes += [f"Scored, though doubtful: {p.raw}: {p.problem}" for p in pairs if p.problem]
    if notes:
        say("Of the folder's files:")
        say_some(notes, "not shown")
    return pairs


def results_in(folder: Path, pairs: Sequence[Pair]) -> Source:
    """Another tool's results, named as the raw pictures are, with or without a suffix."""
    if not folder.is_dir():
        raise UserError(f"{folder} is not a folder.")
    exact, suffixed = defaultdict(list), defaultdict(list)
    for path in filter(is_photo, walk(folder)):
        stem = place_of(path.name).stem
        exact[stem].append(path)
        for shorter in without_suffixes(stem):
            suffixed[shorter].append(path)

    files = {}
    for raw in (str(row.raw) for row in pairs):
        stem = place_of(raw).stem
        found = exact[stem] or suffixed[stem]
        if len(found) > 1:
            found = [
                f for f in found if raw.endswith(f"/{f.relative_to(folder).as_posix()}")
            ] or found
        if len(found) != 1:
            what = f"several results ({found[0]}, {found[1]})" if found else "no result"
            raise UserError(f"{folder} has {what} for {raw}. It needs one for each picture.")
        files[raw] = found[0]
    if len(set(files.values())) < len(files):
        raise UserError(f"Raw pictures share a name, so {folder} must repeat their folders.")

    def read(pair: Pair, raw: np.ndarray) -> np.ndarray:
        return read_picture(files[str(pair.raw)], (raw.shape[0], raw.shape[1]))

    return read
