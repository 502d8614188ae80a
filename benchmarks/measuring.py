"""Timing rivals in turn, running commands, and printing Markdown rows."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from mixrformer.evaluation.statistics import Estimate
from mixrformer.orchestration.servers import free_port
from tests.processes import activated

MIXRFORMER = Path(sys.executable).with_name("mixrformer")
# Reports the peak memory of a command's largest process, in kB, as its last line.
_PEAK = (
    "import resource, subprocess, sys; status = subprocess.call(sys.argv[1:]);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss); sys.exit(status)"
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


def run(*command: object, cwd: Path | None = None, status: int = 0) -> str:
    done = subprocess.run(
        list(map(str, command)),
        cwd=cwd,
        env=activated(),
        capture_output=True,
        text=True,
    )
    if done.returncode != status:
        sys.exit(f"{command} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def cost(*command: object, cwd: Path | None = None, status: int = 0) -> tuple[float, float]:
    """Seconds, and the peak memory in gigabytes."""
    start = time.perf_counter()
    kilobytes = int(
        run(sys.executable, "-c", _PEAK, *command, cwd=cwd, status=status).splitlines()[-1]
    )
    return time.perf_counter() - start, kilobytes / (1e9 if sys.platform == "darwin" else 1e6)


@contextmanager
def serving(
    *arguments: object, until: str = "http://", cwd: Path | None = None
) -> Iterator[tuple[str, float]]:
    """One of our servers: its address, and the seconds until it printed `until`."""
    port, start = free_port(), time.perf_counter()
    command = list(map(str, (MIXRFORMER, *arguments, "--port", port)))
    with subprocess.Popen(command, cwd=cwd, stdout=subprocess.PIPE, text=True) as process:
        try:
            if not any(until in line for line in process.stdout or ()):
                sys.exit(f"{command} ended early.")
            yield f"http://127.0.0.1:{port}", time.perf_counter() - start
        finally:
            process.terminate()


def header(*cells: str) -> None:
    row(*cells)
    row(*["---"] * len(cells))


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def shown(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{1000 * seconds:.3g} ms"


def paired_gain(ours: Sequence[float], theirs: Sequence[float]) -> str:
    """The mean difference, picture by picture, and its 95% interval by Student's t."""
    gains = np.asarray(ours) - np.asarray(theirs)
    estimate = Estimate(gains.mean(), gains.std(ddof=1) / len(gains) ** 0.5, len(gains))
    return f"{estimate.mean:+.2f} ± {estimate.margin(0.025):.2f}"
