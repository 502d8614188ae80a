"""Filling a workspace's `enhanced/`: each dive by its own version, look and parameters."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial

import numpy as np

from mixrformer import events
from mixrformer.data.cache import FILE_NAME, Cache
from mixrformer.data.ingest.describing import content_hash
from mixrformer.data.inventory import Inventory
from mixrformer.data.layout import RAW, place_of
from mixrformer.data.manifests import Pair, Picture
from mixrformer.dive_models import DiveModels
from mixrformer.enhancer import model_with_id
from mixrformer.enhancing.batch import enhance_files
from mixrformer.enhancing.graded_copies import copies_made, copy_grades, wanted_copies
from mixrformer.enhancing.jobs import Job, job_for, without_clashes
from mixrformer.enhancing.looks import dive_in_words, in_words, known_as, waters_by_dive
from mixrformer.enhancing.outcomes import Tally
from mixrformer.enhancing.renames import follow_renames
from mixrformer.enhancing.results import Options, salvage_of
from mixrformer.errors import UserError
from mixrformer.model.stored import StoredModel
from mixrformer.pictures.kinds import is_frame, is_video
from mixrformer.pictures.records import DIGEST_LENGTH
from mixrformer.registry import opened_registry
from mixrformer.registry.snapshot import champion_version
from mixrformer.workspace import Workspace


class Survey:
    def __init__(
        self, workspace: Workspace, rows: Sequence[Pair], pictures: Sequence[Picture]
    ) -> None:
        """From `pairs.parquet` and `pictures.parquet`."""
        self._workspace, self._rows, self._params = workspace, rows, workspace.params()
        inventory = Inventory.take(workspace.data)
        videos = [file.as_posix() for file in inventory.files if is_video(workspace.data / file)]
        self._paths = [row.raw for row in rows if row.raw and not is_frame(row.raw)]
        self._paths += [video for video in videos if place_of(video).role == RAW]
        # What can be read of these is saved, and they count among the failures.
        unread = {picture.path for picture in pictures if picture.problem and picture.role == RAW}
        self._paths += [path for file in inventory.files if (path := file.as_posix()) in unread]
        self._dives = self._params.of_dives(inventory.dives)
        self._waters = waters_by_dive(rows)
        self.engine_for = DiveModels(workspace, self._waters.get, champion_version(workspace))

    def enhance(self) -> tuple[list[str], list[str]]:
        """Returns a line on each file that failed; and lines on edits, losses and orphans."""
        workspace, jobs = self._workspace, self._jobs()
        groups = self._grouped(jobs)
        workspace.enhanced.mkdir(exist_ok=True)
        copies = wanted_copies(self._rows, self._params.pair.min_match)
        kept, failures = copy_grades(workspace, copies)
        others = [workspace.enhanced / path for path in {*copies, *copies_made(workspace)}]
        others += [salvage_of(job.target) for job in jobs if not job.target.exists()]
        orphans = follow_renames(workspace.enhanced, jobs, others)
        options = Options(
            originals={job.source_hash[:DIGEST_LENGTH]: job.source for job in jobs},
            earlier_model=cache(partial(model_with_id, workspace)),
            format=self._params.enhance.format,
        )
        tallies: dict[str, Tally] = defaultdict(Tally)
        for dive, own in groups:
            engine, special = self.engine_for(dive), self._dives[dive]
            chosen = replace(options, transect=special.transect, frozen=bool(special.freeze))
            name = engine.described + (", for frozen dives" if special.freeze else "")
            tallies[name].entries += enhance_files(own, engine, chosen).entries
        for name, tally in tallies.items():
            events.message(f"With {name}: {tally}. The results are in enhanced/.")
            failures += tally.failures
            kept += tally.edits + tally.remarks
        return failures, kept + orphans

    def folds_of(self, look: StoredModel) -> list[StoredModel]:
        """The models that cross-validated it; none, if the registry has lost them."""
        if files := look.facts.get("folds"):
            with suppress(UserError), opened_registry(self._workspace) as registry:
                return [registry.read_run(look.facts["run"], f, StoredModel.load) for f in files]
        return []

    def _jobs(self) -> list[Job]:
        def hashed_job(path: str) -> Job:
            job = job_for(data / path, self._workspace.enhanced / path, self._params.enhance.format)
            with suppress(OSError):  # It is named when its turn comes.
                return replace(job, source_hash=content_hash(data, path, known))
            return job

        data, paths = self._workspace.data, self._paths
        with Cache(self._workspace.state(FILE_NAME)) as known:
            hashed = events.progress(map(hashed_job, paths), "Looking at originals", len(paths))
            return without_clashes(list(hashed))

    def _grouped(self, jobs: Sequence[Job]) -> list[tuple[str, list[Job]]]:
        """The jobs of dives that are all enhanced alike, with one of those dives."""
        by_dive = defaultdict(list)
        for job in jobs:
            path = job.source.relative_to(self._workspace.data).as_posix()
            by_dive[place_of(path).dive].append(job)
        groups: dict[object, tuple[str, list[Job]]] = {}
        matches = []
        for dive, own in by_dive.items():
            engine, special = self.engine_for(dive), self._dives[dive]
            way = special.freeze, special.transect, engine.model.id, engine.own_look
            groups.setdefault(way, (dive, []))[1].extend(own)
            waters = self._waters.get(dive, np.empty(0))
            if engine.whole.looks and engine.look and not known_as(engine.whole, waters, dive):
                matches.append(f"{dive_in_words(dive)}: {in_words(engine.own_look)}")
        if matches:
            events.message("Dives that have no look get their best match:")
            events.listing(matches, "matched likewise")
        return list(groups.values())
