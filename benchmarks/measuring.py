"""Timing rivals in turn, running commands, and printing Markdown rows."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

from ruamel.yaml import YAML

MIXRFORMER = Path(sys.executable).with_name("mixrformer")
# Reports the peak memory of a command's largest process, in kB, as its last line.
_PEAK = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def medians(*rivals: Callable[[], object], rounds: int, warm: bool = True) -> list[float]:
    """Seconds for each. They take turns, so that a busy moment slows all alike."""
    times: list[list[float]] = [[] for _ in rivals]
    for _ in range(rounds + warm):
        for rival, own in zip(rivals, times, strict=True):
            start = time.perf_counter()
            rival()
            own.append(time.perf_counter() - start)
    return [statistics.median(own[warm:]) for own in times]


def run(*command: object, cwd: Path | None = None, **environment: str) -> str:
    done = subprocess.run(
        list(map(str, command)),
        cwd=cwd,
        env=os.environ | environment,
        capture_output=True,
        text=True,
    )
    if done.returncode:
        sys.exit(f"{command} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def peak_gigabytes(*command: object, cwd: Path | None = None) -> float:
    kilobytes = int(run(sys.executable, "-c", _PEAK, *command, cwd=cwd).splitlines()[-1])
    return kilobytes / (1e9 if sys.platform == "darwin" else 1e6)


def header(*cells: str) -> None:
    row(*cells)
    row(*["---"] * len(cells))


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def shown(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{1000 * seconds:.3g} ms"


def new_workspace(root: Path, **train: object) -> Path:
    run(MIXRFORMER, "init", root)
    yaml = YAML()
    params = yaml.load(root / "params.yaml")
    params["train"].update(train)
    yaml.dump(params, root / "params.yaml")
    return root
