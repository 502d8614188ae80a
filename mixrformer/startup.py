"""Halving the cost of importing torch, MLflow and Prefect, in the processes that we own.

`python -m mixrformer.startup MODULE ...` runs another module in this way.
"""

import atexit
import gc
import runpy
import sys


def collect_less() -> None:
    """Full garbage collections find nothing among modules, and take seconds over them."""
    gc.set_threshold(*gc.get_threshold()[:2], 1000)
    atexit.register(gc.freeze)


if __name__ == "__main__":
    collect_less()
    del sys.argv[0]
    runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
