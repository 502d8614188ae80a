"""How well doubt finds the worst results, and the dives that a model handles badly.

    python -m benchmarks.doubt DATA WATERS

`benchmarks.waters` makes WATERS. The models that are trained here are kept in it.
"""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import typer

from benchmarks.measuring import header, row, shown
from benchmarks.small_dives import Dive, Taught, dive_in, folds_from, look_from, network_from
from mixrformer.enhancing.doubt import Doubter, decibels
from mixrformer.enhancing.engine import Engine
from mixrformer.evaluation.metrics import psnr
from tests.thumbnailing import doubter_of, share_found

_SETS = ("lsui-400", "euvp-dark", "ufo-120")
_OWN = {5: "Look, 5 grades of the dive", 24: "Look, 24 grades of the dive"}
_OTHER = "Look, 24 grades of another dive"
_BAD_DB, _LOSS_DB = 30, 6


def cases(data: Path, waters: Path) -> Iterator[tuple[str, str, Taught, Sequence[Engine], Dive]]:
    """The kind of model, the dive's name, the model, its folds, and pairs that did not teach it."""
    for profile in sorted(path for path in waters.iterdir() if path.is_dir()):
        dives = sorted(profile.iterdir())
        for dive, count in product(dives, _OWN):
            taught = look_from(dive, count)
            yield _OWN[count], dive.name, taught, folds_from(dive, count), taught.others
        for home, dive in product(dives, dives):
            if home != dive:
                yield _OTHER, dive.name, look_from(home, 24), folds_from(home, 24), dive_in(dive)
    for home, name in product(_SETS[:2], _SETS):
        taught = network_from(data / home, 0, waters)
        pairs = taught.others if name == home else dive_in(data / name)
        yield f"Network of {home}", name, taught, [], pairs


@cache
def doubter_for(taught: Taught) -> Doubter:
    small = taught.grades.thumbnails
    return doubter_of(small.raws, small.references, taught.engine)


def measured(
    kind: str, name: str, taught: Taught, folds: Sequence[Engine], dive: Dive
) -> dict[str, object]:
    engine, doubter, raws = taught.engine, doubter_for(taught), dive.thumbnails.raws
    scores = np.array([*map(psnr, map(engine, dive.raws), dive.references, strict=True)])
    start = time.process_time()
    frames = [[raw, *(each(raw) for each in (engine, *folds))] for raw in raws]
    doubts = doubter.doubts(frames)
    seconds = (time.process_time() - start) / len(dive)
    assert doubts.home_error and doubts.likely_error
    others = {name: sign for name, sign in doubts.signs.items() if name != "folds"}
    return {
        "kind": kind,
        "dive": name,
        "found": share_found(doubts.scores, -scores),
        "no_folds": share_found(replace(doubts, signs=others).scores, -scores),
        "by_water": share_found(np.array(doubts.signs["water"]), -scores),
        "psnr": np.median(scores),
        "home": decibels(doubts.home_error),
        "estimate": decibels(doubts.likely_error),
        "flagged": bool(doubts.trouble()),
        "seconds": seconds,
    }


def main(data: Path, waters: Path) -> None:
    table = pd.DataFrame([measured(*case) for case in cases(data, waters)])
    looks = table.kind.str.startswith("Look")
    by_dive = table[looks].pivot_table("found", "kind", "dive", sort=False)
    header("Worst tenth in the most doubted fifth", *by_dive, "Mean", "No folds", "By water alone")
    for kind, found in by_dive.iterrows():
        means = table[table.kind == kind][["found", "no_folds", "by_water"]].mean()
        row(kind, *(f"{share:.0%}" for share in (*found, *means)))

    print()
    header("Model", "Dive", "Found", "By water alone", "At home", "PSNR", "Estimate", "Flagged")
    for case in table[~looks].itertuples():
        scores = (f"{score:.1f}" for score in (case.home, case.psnr, case.estimate))
        row(
            case.kind, case.dive, f"{case.found:.0%}", f"{case.by_water:.0%}", *scores, case.flagged
        )

    print()
    header("Dives", "Flagged", "Mean error of the estimate (dB)")
    loss, poor = table.home - table.psnr, table.psnr < _BAD_DB
    kinds = {
        f"Under {_BAD_DB} dB, and 10 dB or more below home": poor & (loss >= 10),
        f"Under {_BAD_DB} dB, and {_LOSS_DB} to 10 dB below home": poor
        & loss.between(_LOSS_DB, 10),
        f"Over {_BAD_DB} dB, but {_LOSS_DB} dB or more below home": ~poor & (loss >= _LOSS_DB),
        f"Within {_LOSS_DB} dB of home": loss < _LOSS_DB,
    }
    for name, which in kinds.items():
        dives = table[which]
        error = (dives.estimate - dives.psnr).abs().mean()
        row(name, f"{dives.flagged.sum()} of {len(dives)}", f"{error:.1f}")
    look, network = (shown(table.seconds[which].median()) for which in (looks, ~looks))
    print(f"\nFor each frame: {look} with a look, {network} with a network.")


if __name__ == "__main__":
    typer.run(main)
