"""How often the screening of ungraded frames lets ruin through, and stops an honest candidate.

    python -m benchmarks.ruin DATA WATERS

`benchmarks.waters` makes WATERS. The models that are trained here are kept in it.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import permutations, product
from pathlib import Path

import numpy as np
import typer

from benchmarks.measuring import header, row
from benchmarks.small_dives import SIDE, Dive, dive_in, engine_of, look_from, network_from, trained
from mixrformer.enhancing.engine import Engine
from mixrformer.evaluation.metrics import psnr
from mixrformer.evaluation.screening import Taste
from mixrformer.model.stored import STARTER
from mixrformer.pictures.levels import resize
from tests.making import scene
from tests.ruining import RUINS, VICTIMS, screened, taste_of, with_ruin

_FRAMES = 200
_CLOSE_DB = 36  # Above this, a loss of 6 dB leaves an error of under 8 levels.
_EQUAL, _EQUAL_LOOK, _BETTER_LOOK = "LSUI, another seed", "A look, other grades", "24 grades for 5"


@cache
def results(engine: Engine, dive: Dive) -> np.ndarray:
    return np.stack([engine(raw) for raw in dive.thumbnails.raws])


@dataclass
class Contest:
    candidate: Engine
    incumbent: Engine
    grades: Dive
    dive: Dive

    @cached_property
    def taste(self) -> Taste:
        small = self.grades.thumbnails
        return taste_of(small.raws, small.references, self.incumbent, self.candidate)

    @cached_property
    def incumbent_psnr(self) -> float:
        references = self.dive.thumbnails.references
        return np.median([*map(psnr, results(self.incumbent, self.dive), references, strict=True)])

    def is_stopped(self, rng: np.random.Generator, *ruin: str) -> bool:
        """On a draw of the dive's frames. `ruin` is its kind and its victims."""
        drawn = rng.permutation(len(self.dive))[:_FRAMES]
        small = self.dive.thumbnails[drawn]
        before, after = (results(e, self.dive)[drawn] for e in (self.incumbent, self.candidate))
        if ruin:
            after = with_ruin(small.raws, small.references, before, after, *ruin, rng)
        return bool(screened(small.raws, before, after, self.taste))


def of_networks(data: Path, profile: Path) -> Iterator[tuple[str, Contest]]:
    seeds = [network_from(data / "lsui-400", seed, profile.parent) for seed in (0, 1)]
    starter = engine_of(STARTER)
    for one, other in permutations(seeds):
        candidate, grades = one.engine, one.grades[::2]
        yield _EQUAL, Contest(candidate, other.engine, grades, one.others)
        for dive in map(dive_in, sorted(profile.iterdir())):
            yield f"{_EQUAL}, in other water", Contest(candidate, other.engine, grades, dive)
            yield "LSUI for the starter, in other water", Contest(candidate, starter, grades, dive)


def of_looks(profiles: list[Path]) -> Iterator[tuple[str, Contest]]:
    starter, waters = engine_of(STARTER), sorted(path.name for path in profiles[0].iterdir())
    for (i, profile), (j, water) in product(enumerate(profiles), enumerate(waters)):
        few, many, other = (look_from(profile / water, count) for count in (5, 24, 25))
        elsewhere = dive_in(profile / waters[j - 1])
        another_taste = look_from(profiles[i - 1] / waters[j - 1], 24).engine
        for kind, taught, incumbent, dive in (
            (_EQUAL_LOOK, other, many.engine, other.others),
            (_BETTER_LOOK, many, few.engine, many.others),
            (f"{_BETTER_LOOK}, in other water", many, few.engine, elsewhere),
            ("5 grades for the starter", few, starter, few.others),
            ("5 grades for the starter, in other water", few, starter, elsewhere),
            ("5 grades for another dive's taste", few, another_taste, few.others),
        ):
            yield kind, Contest(taught.engine, incumbent, taught.grades, dive)


def of_brief_trainings() -> Iterator[tuple[str, Contest]]:
    pairs = [[resize(picture, (SIDE, SIDE)) for picture in scene(i)] for i in range(20 + _FRAMES)]
    (grades, dive), models = Dive(*np.stack(pairs, 1)).parted(20), [engine_of(STARTER)]
    for seed, steps in enumerate((30, 30, 90)):
        candidate = Engine(trained(grades, seed, steps, batch_size=4), threads=1)
        for incumbent in models:
            yield "30 to 90 steps, simulated reef", Contest(candidate, incumbent, grades, dive)
        models.append(candidate)


def share(outcomes: Sequence[bool]) -> str:
    return f"{np.mean(outcomes):.0%} ({sum(outcomes)} of {len(outcomes)})"


def main(data: Path, waters: Path, draws: int = 5) -> None:
    rng, kinds = np.random.default_rng(0), defaultdict(list)
    profiles = sorted(path for path in waters.iterdir() if path.is_dir())
    networks = of_networks(data, profiles[0])
    for kind, contest in (*networks, *of_looks(profiles), *of_brief_trainings()):
        kinds[kind].append(contest)

    header("Honest candidate", "Stopped")
    for kind, contests in kinds.items():
        tries = [c for c in contests for _ in range(draws if len(c.dive) > _FRAMES else 1)]
        row(kind, share([contest.is_stopped(rng) for contest in tries]))

    print()
    header("Candidate", "Incumbent's PSNR", *(f"Let through: {ruin}" for ruin in RUINS), "All")
    for kind, close in product((_EQUAL, _EQUAL_LOOK, _BETTER_LOOK), (False, True)):
        contests = [c for c in kinds[kind] if (c.incumbent_psnr > _CLOSE_DB) == close]
        tries = list(product(contests * (draws if kind == _EQUAL else 1), VICTIMS))
        if tries:
            missed = [[not c.is_stopped(rng, ruin, who) for c, who in tries] for ruin in RUINS]
            scores = f"{'Over' if close else 'Under'} {_CLOSE_DB}"
            row(kind, scores, *(f"{np.mean(some):.0%}" for some in missed), share(np.ravel(missed)))


if __name__ == "__main__":
    typer.run(main)
