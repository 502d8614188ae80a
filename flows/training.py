"""The training flow: train, evaluate, gate, promote."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from mixrformer.flows.reporting import check_server, logging_events, send_alerts
from prefect import flow, task
from prefect.artifacts import create_markdown_artifact
from prefect.cache_policies import NO_CACHE
from prefect.logging.handlers import APILogHandler
from prefect.states import State
from prefect.utilities.annotations import quote

from mixrformer.promotion import candidate, decision, reports
from mixrformer.promotion.decision import ChampionChanged, Decision
from mixrformer.promotion.evidence import Evidence, gather
from mixrformer.promotion.trial import Trial
from mixrformer.registry.standing import as_markdown
from mixrformer.registry.store import Store, StoreUnreachable
from mixrformer.workspace import Workspace


def _on(kind: type[Exception]) -> Any:
    """A condition for Prefect's retries."""

    def failed_with_it(_task: object, _run: object, state: State) -> bool:
        return isinstance(state.data, kind)

    return failed_with_it


# Each of these opens the run itself: Prefect records its error, and MLflow's may hold a password.
_waits_for_the_store = task(
    cache_policy=NO_CACHE,
    retries=2,
    retry_delay_seconds=[2, 15],
    retry_condition_fn=_on(StoreUnreachable),
)


@_waits_for_the_store
def train(trial: Trial, run_id: str) -> bool:
    with trial.opened(run_id) as run:
        return candidate.train_candidate(trial, run)


@_waits_for_the_store
def evaluate(trial: Trial, run_id: str) -> Evidence:
    with trial.opened(run_id) as run:
        return _opaque(gather(trial, run))


@task(cache_policy=NO_CACHE)
def gate(trial: Trial, evidence: Evidence) -> Decision:
    return _opaque(decision.decide(trial, evidence))


@_waits_for_the_store
def promote(trial: Trial, run_id: str, evidence: Evidence, decided: Decision) -> None:
    with trial.opened(run_id) as run:
        decision.promote(trial, run, evidence, decided)


@task(cache_policy=NO_CACHE, retries=5, retry_condition_fn=_on(ChampionChanged))
def judge(trial: Trial, run_id: str) -> None:
    evidence = evaluate(_opaque(trial), run_id)
    promote(_opaque(trial), run_id, evidence, gate(_opaque(trial), evidence))


@flow(name="mixrformer-train")
def training(root: Path) -> str:
    """Returns the id of the MLflow run."""
    workspace = Workspace(root)
    with logging_events(), Store(workspace).reachable():
        trial = Trial.of(workspace)
        run = candidate.open_run(trial)
        try:
            if train(_opaque(trial), run.id) and not decision.finish_promotion(trial, run):
                judge(_opaque(trial), run.id)
        except BaseException:
            with suppress(Exception):  # The store may be what failed; the next run closes it then.
                run.set_status("FAILED")
            raise
        reports.announce(run)
        verdict = as_markdown(reports.verdict_lines(run))
        link = reports.link(workspace, run)
        create_markdown_artifact(f"{verdict}\n\n[MLflow run]({link})", "verdict")
        send_alerts(workspace)
    return run.id


def _opaque(value: Trial | Evidence | Decision) -> Any:
    """Prefect would search each of its pairs for other tasks' results."""
    return quote(value)


def launch(workspace: Workspace) -> str:
    check_server()
    try:
        return training(workspace.root)
    finally:
        APILogHandler().flush()  # Before the server stops.
