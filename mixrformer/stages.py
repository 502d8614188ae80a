"""The five stages of `dvc.yaml`, each from its input files to its output files.

DVC runs each in a process of its own, so each imports only what it needs.
"""

from collections.abc import Callable

from mixrformer import events
from mixrformer.data.cache import FILE_NAME, Cache
from mixrformer.data.ingest.describing import forget_other_files
from mixrformer.data.inventory import Inventory
from mixrformer.data.manifests import Pair, Picture, read_manifest, unused_by_reason, write_manifest
from mixrformer.files import write_text
from mixrformer.registry import opened_registry
from mixrformer.text import counted
from mixrformer.workspace import Workspace

_REPORT = "reports/data.html"


def ingest(workspace: Workspace) -> None:
    """`data/` -> `pictures.parquet`."""
    from mixrformer.data.ingest.pictures import ingest
    from mixrformer.orchestration.migration import migrate
    from mixrformer.orchestration.tracking import link_code, track_data

    # Under a bare `dvc repro`, no command of ours has come before this one.
    link_code(workspace)
    migrate(workspace)
    inventory = Inventory.take(workspace.data)
    track_data(workspace, inventory)

    source = workspace.params().ingest.source
    with Cache(workspace.state(FILE_NAME)) as known:
        pictures = ingest(inventory, known, workspace.settings.threads, source)
        forget_other_files(inventory, pictures, known)
    write_manifest(workspace.manifest("pictures"), Picture, pictures)
    readable = [picture for picture in pictures if picture.was_read]
    dives = {picture.dive for picture in readable}
    events.message(f"Found {counted(len(readable), 'picture')} in {counted(len(dives), 'dive')}.")
    problems = [f"Set aside {p.path}: {p.problem}" for p in pictures if p.problem]
    events.listing(problems, f"in {_REPORT}")
    for reason, paths in unused_by_reason(pictures).items():
        others = f" and {len(paths) - 1} more in {_REPORT}" if len(paths) > 1 else ""
        events.message(f"Left out, as {reason}: {paths[0]}{others}")
    _ask_for_a_retry(workspace, "ingest", bool(problems))


def pair(workspace: Workspace) -> None:
    """`pictures.parquet` -> `pairs.parquet`."""
    from mixrformer.data.pairing.pairs import UNREADABLE, pair

    pictures = read_manifest(workspace.manifest("pictures"), Picture)
    min_match = workspace.params().pair.min_match
    with Cache(workspace.state(FILE_NAME)) as known:
        rows = pair(pictures, workspace.data, known, min_match, workspace.settings.threads)
    write_manifest(workspace.manifest("pairs"), Pair, rows)
    _ask_for_a_retry(workspace, "pair", any(UNREADABLE in (row.problem or "") for row in rows))


def validate(workspace: Workspace) -> None:
    """`pairs.parquet` -> `valid.parquet`, the splits and the data report.

    Unfit or too few pairs do not fail it: `shortfall.txt` has `train` skip, and `enhance` goes on.
    """
    from mixrformer.data.pairing.examining import Examiner
    from mixrformer.data.splitting.ledger import following, read_ledger, write_ledger
    from mixrformer.data.validation.misplaced import misplaced_grades
    from mixrformer.data.validation.report import data_report
    from mixrformer.data.validation.validate import validate

    pictures = read_manifest(workspace.manifest("pictures"), Picture)
    rows = read_manifest(workspace.manifest("pairs"), Pair)
    params, ledger = workspace.params(), read_ledger(workspace)
    if workspace.settings.tracking_uri:
        from mixrformer.promotion.team import pairs_in_use

        with opened_registry(workspace) as registry:
            ledger = following(ledger, pairs_in_use(registry), pictures)
    dives = params.of_dives(Inventory.take(workspace.data).dives) if params.dives else {}
    left_out = [dive for dive, own in dives.items() if not own.train]
    result = validate(pictures, rows, ledger, params, left_out)
    write_ledger(workspace, result.placements)
    hints = [*misplaced_grades(rows), *result.notes]
    with Cache(workspace.state(FILE_NAME)) as known:
        page = data_report(pictures, result, hints, Examiner(workspace.data, known))
    write_text(workspace.root / _REPORT, page)

    in_use = counted(len(result.valid), "pair")
    gaps = f", {len(result.gaps)} in gaps beside test scenes" if result.gaps else ""
    aside = len(result.set_aside) + len(result.unreadable)
    events.message(f"{in_use} in use, {aside} set aside{gaps}: {_REPORT}")
    set_aside = [f"{p.raw or p.reference}: {p.problem}" for p in result.set_aside]
    events.listing(set_aside, "in the report")
    events.listing([f"params.yaml leaves {dive} out of training." for dive in left_out], "too")
    events.listing(hints, "in the report")
    write_manifest(workspace.manifest("valid"), Pair, result.valid)
    write_text(workspace.report("shortfall.txt"), result.shortfall or "")


def train(workspace: Workspace, flow: Callable[[Workspace], str]) -> None:
    """`valid.parquet` -> `champion.json`, and the reports of the latest verdict.

    `flow` runs the workspace's trial, and returns the id of its MLflow run.
    """
    from mixrformer.promotion import reports
    from mixrformer.promotion.demo_model import retire_demo
    from mixrformer.promotion.trial import State, Trial
    from mixrformer.registry.runs import Run

    with opened_registry(workspace) as registry:
        trial = Trial.of(workspace)
        trial.close_abandoned_runs()
        retire_demo(registry)
        state, run = trial.state()
        if state == State.DUE:
            run = Run(registry.store, flow(workspace))
        standing = reports.standing(trial, state, run)
        if state != State.DUE:
            events.message(standing)
        if run:
            run.tag(**trial.inputs)
        reports.write_reports(workspace, run, standing)
        registry.publish()


def enhance(workspace: Workspace) -> None:
    """Raw pictures and videos, and `champion.json` -> `enhanced/`.

    A file that fails is named, and does not fail the run: the next one tries it again.
    """
    from mixrformer.enhancing.ungraded import report_ungraded
    from mixrformer.survey import Survey

    if workspace.settings.experiment:
        _leave_results(workspace)
        return
    rows = read_manifest(workspace.manifest("pairs"), Pair)
    survey = Survey(workspace, rows, read_manifest(workspace.manifest("pictures"), Picture))
    failures, kept = survey.enhance()
    notes = [note.replace(f"{workspace.root}/", "") for note in failures + kept]
    events.listing(notes, "in reports/results.txt")
    write_text(workspace.report("results.txt"), "".join(f"{note}\n" for note in notes))
    report_ungraded(
        workspace, rows, survey.engine_for, survey.folds_of, workspace.params().enhance.format
    )
    _ask_for_a_retry(workspace, "enhance", bool(failures))


def _leave_results(workspace: Workspace) -> None:
    """In place of `enhance`, for an experiment. DVC wants its outputs, and takes it as done."""
    from mixrformer.registry.snapshot import mark_stale

    events.message("This is an experiment, so enhanced/ is left as it is.")
    workspace.enhanced.mkdir(exist_ok=True)
    for name in ("results.txt", "water.txt", "doubt.csv"):
        workspace.report(name).touch()
    mark_stale(workspace)


def _ask_for_a_retry(workspace: Workspace, stage: str, files_failed: bool) -> None:
    """DVC takes a stage that ended well as done. The cause may pass, as a lack of memory does."""
    if files_failed:
        workspace.retry_mark(stage).touch()
    else:
        workspace.retry_mark(stage).unlink(missing_ok=True)
