"""The `train` stage: launch the Prefect flow, unless the registry shows nothing to do."""

from collections.abc import Callable

from mixrformer.data.manifests import Picture, read_manifest
from mixrformer.data.readiness import shortfall
from mixrformer.pipeline.trial import Trial
from mixrformer.pipeline.verdicts import told, write_reports
from mixrformer.registry.runs import Run
from mixrformer.registry.store import Store
from mixrformer.registry.versions import REJECTED, Registry
from mixrformer.terminal import say
from mixrformer.workspace import Workspace

_REAL_DIVES = "real_dives"


def train(workspace: Workspace, flow: Callable[[Workspace], str]) -> None:
    """`flow` runs the workspace's trial, and returns its run's id."""
    store = Store(workspace)
    with store.reachable():
        trial = Trial.of(workspace)
        trial.close_abandoned_runs()
        retire_demo(workspace)
        run = None
        if advice := shortfall(trial.pairs, trial.params.gate.min_test_scenes):
            say(f"Training is skipped: too few pairs. {advice}")
        elif trial.simulated and trial.registry.note(_REAL_DIVES):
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


def retire_demo(workspace: Workspace) -> None:
    pictures = read_manifest(workspace.manifest("pictures"), Picture)
    if all(picture.simulated or picture.problem for picture in pictures):
        return
    registry = Registry(Store(workspace))
    with registry.store.reachable(), registry.changing():
        champion = registry.champion()
        if registry.versions() and not registry.note(_REAL_DIVES):
            registry.set_note(_REAL_DIVES, {"arrived": "true"})
        if champion and champion.simulated:
            registry.crown(None)
            say(f"Real pictures have arrived, so the demo's version {champion.number} is retired.")
