"""Halving the cost of importing torch, MLflow and Prefect, in the processes that we own."""

import atexit
import gc
import sys


def collect_less() -> None:
    """Full garbage collections find nothing among modules, and take seconds over them."""
    gc.set_threshold(*gc.get_threshold()[:2], 1000)
    atexit.register(_leave_without_collecting)


def _leave_without_collecting() -> None:
    # torch's optimisers import Triton, which prints pages about each object that is left.
    if "triton" not in sys.modules:
        gc.freeze()
