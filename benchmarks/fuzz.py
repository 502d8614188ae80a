"""Fuzz our own parsers for long, under a cap on memory and on each round's time. Linux only.

    python -m benchmarks.fuzz MINUTES [--first SEED]

The rounds are those of the tests, which run the first few seeds.
"""

import logging
import os
import resource
import signal
import tempfile
import time
import traceback
import warnings
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path

import typer

from tests.pictures import test_fuzzed_photos, test_fuzzed_videos

_KINDS = {"photo": test_fuzzed_photos.one_round, "video": test_fuzzed_videos.one_round}
_MORE_BYTES, _SECONDS, _BATCH = 2 << 30, 20, 100


def main(minutes: float, first: int = 1000) -> None:
    logging.disable()  # Decoders have much to say about these files.
    warnings.simplefilter("ignore")
    end, rounds, faults = time.monotonic() + 60 * minutes, 0, 0
    with tempfile.TemporaryDirectory() as scratch:
        for one_round in _KINDS.values():
            one_round(0, Path(scratch))
        for start in count(first, _BATCH):
            if time.monotonic() > end:
                break
            for kind in _KINDS:
                faults += not _batch_passes(kind, range(start, start + _BATCH), Path(scratch))
                rounds += _BATCH
    print(f"{rounds} rounds, {faults} batches with a fault")
    raise typer.Exit(bool(faults))


def _batch_passes(kind: str, seeds: range, folder: Path) -> bool:
    """In a process of its own, which a decoder may crash."""
    current = folder / "seed"
    if not (child := os.fork()):
        held = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (held + _MORE_BYTES,) * 2)
        pool = ThreadPoolExecutor(1)  # OpenMP hangs in the thread that was copied.
        try:
            for seed in seeds:
                current.write_text(str(seed))
                signal.setitimer(signal.ITIMER_PROF, _SECONDS)
                signal.alarm(10 * _SECONDS)
                pool.submit(_KINDS[kind], seed, folder).result()
        except BaseException:
            traceback.print_exc(limit=-3)
            os._exit(1)
        os._exit(0)
    if status := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]):
        print(f"{kind}, seed {current.read_text()}: status {status}", flush=True)
    return not status


if __name__ == "__main__":
    typer.run(main)
