"""Doubt for each dive of a workspace, worked out only when its frames or its model change."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from mixrformer import events
from mixrformer.data import drift
from mixrformer.data.cache import FILE_NAME, Cache
from mixrformer.data.manifests import Pair
from mixrformer.data.thumbnails import Grade, grade_of, raw_thumbnail, spread
from mixrformer.enhancing.doubt import Doubter, Doubts, typical_error
from mixrformer.enhancing.engine import Engine, NonFiniteOutput
from mixrformer.files import digest
from mixrformer.model.stored import StoredModel
from mixrformer.pictures.kinds import is_frame
from mixrformer.workspace import Workspace

_KEPT_IN = "doubt-1.sqlite"  # Count up when the signs change their meaning.
FoldsOf = Callable[[StoredModel], Sequence[StoredModel]]
"""The models that cross-validated one, each taught by all but some of its grades."""
_MOST_TEACHERS, _MOST_OWN = 200, 20  # Grades that the model is run on.


@dataclass(frozen=True)
class Review:
    dive: str
    model: str
    """How to speak of the model that enhances it."""
    frames: list[Pair]
    """Its photos that have no grade in use, in the order of `doubts`."""
    doubts: Doubts
    trouble: str | None
    """As `Doubts.trouble` words it."""
    known: np.ndarray
    """The waters of its own grades, and of the team's others that taught its model."""


def review_dives(
    workspace: Workspace,
    rows: Sequence[Pair],
    engine_for: Callable[[str], Engine],
    folds_of: FoldsOf,
) -> list[Review]:
    """One for each dive that has photos without a grade."""
    grades, dives = [], defaultdict(list)
    for row in sorted((row for row in rows if row.raw), key=lambda row: str(row.raw)):
        if row.reference and not row.problem:
            grades.append(row)
        elif not is_frame(str(row.raw)):
            dives[row.dive].append(row)
    with Cache(workspace.state(FILE_NAME)) as pictures, Cache(workspace.state(_KEPT_IN)) as kept:
        reviewer = _Reviewer(workspace.data, grades, pictures, kept, folds_of)
        listed = events.progress(dives.items(), "Ranking results by doubt", len(dives))
        reviews = [reviewer.review(dive, frames, engine_for(dive)) for dive, frames in listed]
        kept.keep_only(reviewer.keys)
    return [review for review in reviews if review]


class _Reviewer:
    def __init__(
        self, data: Path, grades: list[Pair], pictures: Cache, kept: Cache, folds_of: FoldsOf
    ) -> None:
        self._data, self._grades, self._pictures, self._kept = data, grades, pictures, kept
        self._folds_of = folds_of
        self._doubters: dict[str, tuple[Doubter, list[Engine]]] = {}
        self.keys: set[str] = set()

    def review(self, dive: str, frames: list[Pair], engine: Engine) -> Review | None:
        """None if none of its frames can be read."""
        seen = {fingerprint.tobytes() for fingerprint in engine.model.seen}
        teachers = [pair for pair in self._grades if pair.fingerprint in seen]
        own = [pair for pair in self._grades if pair.dive == dive]
        contents = [[_content(row) for row in rows] for rows in (frames, teachers, own)]
        self.keys.add(key := digest([engine.model.id, contents]))
        found = self._kept.remember(key, partial(self._measured, frames, teachers, own, engine))
        if not found["frames"]:
            return None
        doubts = Doubts(found["signs"], found["home_error"])
        ranked, trouble = [frames[i] for i in found["frames"]], doubts.trouble(found["own_error"])
        return Review(dive, engine.described, ranked, doubts, trouble, _waters(teachers + own))

    def _measured(
        self, frames: list[Pair], teachers: list[Pair], own: list[Pair], engine: Engine
    ) -> dict[str, Any]:
        if engine.model.id not in self._doubters:
            # Waters that only the starter has seen say nothing of how this team would grade them.
            waters = _waters(teachers) if teachers else engine.model.waters
            tried = self._tried(spread(teachers, _MOST_TEACHERS), engine)
            folds = [Engine(fold, threads=1) for fold in self._folds_of(engine.model)]
            self._doubters[engine.model.id] = Doubter(*tried, waters, engine.before_the_look), folds
        (doubter, folds), done = self._doubters[engine.model.id], []

        def results() -> Iterator[list[np.ndarray]]:
            for i, row in enumerate(frames):
                if (raw := raw_thumbnail(self._data, row, self._pictures)) is not None:
                    with suppress(NonFiniteOutput):  # It has no result, and enhancing has said so.
                        yield [raw, *(each(raw, strength=1) for each in (engine, *folds))]
                        done.append(i)

        doubts = doubter.doubts(results())
        grades, attempts = self._tried(spread(own, _MOST_OWN), engine)
        return {
            "frames": done,
            "signs": doubts.signs,
            "home_error": doubts.home_error,
            "own_error": typical_error(grades, attempts) if grades else None,
        }

    def _tried(self, pairs: list[Pair], engine: Engine) -> tuple[list[Grade], list[np.ndarray]]:
        """Their thumbnails, and the model's results for them."""
        grades, results = [], []
        for pair in pairs:
            if grade := grade_of(self._data, pair, self._pictures):
                with suppress(NonFiniteOutput):
                    results.append(engine(grade.raw, strength=1))
                    grades.append(grade)
        return grades, results


def _content(row: Pair) -> list[str | None]:
    return [row.raw_sha256, row.reference_sha256]


def _waters(pairs: Sequence[Pair]) -> np.ndarray:
    return drift.stack_waters([pair.water for pair in pairs])
