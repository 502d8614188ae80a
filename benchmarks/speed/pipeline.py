"""The commands of a workspace, in the order that a user meets them."""

import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.making import FULL_HD, add_dive
from benchmarks.measuring import MIXRFORMER, cost, header, medians, row, run, serving, shown
from tests.workspaces import set_params

WORKSPACES = {"24 pairs of 640x480": (24, (480, 640)), "400 pairs of 1920x1080": (400, FULL_HD)}


def timed_commands(root: Path, pairs: int, size: tuple[int, int]) -> Iterator[tuple[str, float]]:
    def timed(*arguments: object) -> float:
        return cost(MIXRFORMER, *arguments, cwd=root)[0]

    root.mkdir()
    yield "`init`", timed("init", ".")
    add_dive(root / "data/reef", range(pairs), size)
    # A few seconds of training, so that the rest of the run is what is timed.
    set_params(root, train={"steps": 40, "batch_size": 4, "start_from": "scratch"})
    yield "`run`, the first", timed("run")
    yield "`run`, with nothing new", timed("run")
    yield "`models`", timed("models")
    yield "`enhance`, one photo", timed("enhance", "data/reef/raw/0.jpg", "-o", "out", "--model", 1)
    yield "`evaluate`", timed("evaluate")
    yield "`export`", timed("export")
    yield "`new-lineage`", timed("new-lineage")
    yield "`rollback`", timed("rollback")
    for name, arguments, until in (
        ("`serve`, until it listens", ["serve"], "http://"),
        ("`ui`, until it listens", ["ui"], "http://"),
        ("`schedule`, to the end of a tick", ["schedule", "--every", "1h"], "up to date"),
    ):
        with serving(*arguments, until=until, cwd=root) as (_, seconds):
            yield name, seconds


def pipeline(scratch: Path) -> None:
    columns = [dict(timed_commands(scratch / name, *w)) for name, w in WORKSPACES.items()]
    (unit,) = medians(lambda: run(sys.executable, "-c", "import torch"), rounds=3)
    header(f"Command (and in units of `import torch`, {shown(unit)})", *WORKSPACES)
    for name in columns[0]:
        row(name, *(f"{shown(times[name])} ({times[name] / unit:.1f})" for times in columns))
