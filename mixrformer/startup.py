"""Halving the cost of importing torch, MLflow and Prefect, in the processes that we own."""

import atexit
import gc


def collect_less() -> None:
    """Full garbage collections find nothing among modules, and take seconds over them."""
    gc.set_threshold(*gc.get_threshold()[:2], 1000)
    atexit.register(gc.freeze)
