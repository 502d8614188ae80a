"""The `train` stage: launch the Prefect flow, unless the registry shows nothing to do."""

from collections.abc import Callable

from mixrformer.data.readiness import shortfall
from mixrformer.pipeline.demo_model import is_retired, retire_demo
from mixrformer.pipeline.trial import Trial
from mixrformer.pipeline.verdicts import told, write_reports
from mixrformer.registry.runs import Run
from mixrformer.registry.store import Store
from mixrformer.registry.versions import REJECTED
from mixrformer.terminal import say
from mixrformer.workspace import Workspace


def train(workspace: Workspace, flow: Callable[[Workspace], str]) -> None:
    """`flow` runs the workspace's trial, and returns its run's id."""
    store = Store(workspace)
    with store.reachable():
        trial = Trial.of(workspace)
        trial.close_abandoned_runs()
        retire_demo(trial.registry)
        run = None
        if advice := shortfall(trial.pairs, trial.params.gate.min_test_scenes):
            say(f"Training is skipped: too few pairs. {advice}")
        elif trial.simulated and is_retired(trial.registry):
            say(
                "Training is skipped: this workspace has had real dives, and only the demo is left."
            )
        elif (run := trial.earlier_run()) and trial.is_settled(run):
            say(f"Nothing new to train. {told(run)[0]}")
            _explain(told(run)[1:] if run.tags["verdict"] == REJECTED else [])
        else:
            run = Run(store, flow(workspace))
            headline, *reasons = told(run)
            say(headline)
            _explain(reasons)
        write_reports(workspace, run)


def _explain(reasons: list[str]) -> None:
    for reason in reasons:
        say(f"  {reason}")
