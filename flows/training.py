"""The training flow: train, evaluate, gate, promote."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from mixrformer.flows.server import check_server, show_verdict
from prefect import flow, task
from prefect.cache_policies import NO_CACHE
from prefect.utilities.annotations import quote

from mixrformer import events
from mixrformer.evaluation.gate import Verdict
from mixrformer.promotion import candidate, decision
from mixrformer.promotion.trial import Trial
from mixrformer.registry.runs import Run
from mixrformer.registry.store import Store
from mixrformer.registry.versions import Version
from mixrformer.workspace import Workspace


@task(cache_policy=NO_CACHE)
def train(trial: Trial, run: Run) -> Version | None:
    # In each task, as Prefect records its error, and MLflow's own may hold a password.
    with run.store.reachable():
        return candidate.train_candidate(trial, run)


@task(cache_policy=NO_CACHE)
def evaluate(trial: Trial, run: Run, version: Version) -> decision.Evidence:
    with run.store.reachable():
        return decision.evaluate(trial, run, version)


@task(cache_policy=NO_CACHE)
def gate(trial: Trial, evidence: decision.Evidence) -> Verdict:
    return decision.decide(trial, evidence)


@task(cache_policy=NO_CACHE)
def promote(
    trial: Trial, run: Run, version: Version, verdict: Verdict, rival: Version | None
) -> bool:
    with run.store.reachable():
        return decision.promote(trial, run, version, verdict, rival)


@flow(name="mixrformer-train")
def training(root: Path) -> str:
    """Returns the id of the MLflow run."""
    workspace = Workspace.around(root)
    with Store(workspace).reachable():
        return _training(Trial.of(workspace))


def _training(trial: Trial) -> str:
    run = candidate.open_run(trial)
    opaque: Any = quote(trial)  # Prefect would search each of its pairs for other tasks' results.
    try:
        version = train(opaque, run)
        settled = not version or decision.finish_promotion(trial, run, version)
        while version and not settled:
            evidence = evaluate(opaque, run, version)
            settled = promote(opaque, run, version, gate(opaque, evidence), evidence.champion)
            if not settled:
                events.message("The champion changed meanwhile, so the comparison is made again.")
    except BaseException:
        with suppress(Exception):  # The store may be what failed; the next run closes it then.
            run.set_status("FAILED")
        raise
    show_verdict(trial.workspace, run)
    return run.id


def launch(workspace: Workspace) -> str:
    check_server()
    return training(workspace.root)
