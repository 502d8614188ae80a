"""The five stages, from their input files to their output files."""

from collections.abc import Callable

from mixrformer import events
from mixrformer.data.cache import FILE_NAME, Cache
from mixrformer.data.manifests import Pair, Picture, Placement, read_manifest, write_manifest
from mixrformer.errors import UserError
from mixrformer.files import write_text
from mixrformer.orchestration.arrivals import check_as_expected
from mixrformer.text import counted
from mixrformer.workspace import Workspace

_REPORT = "reports/data.html"


def ingest(workspace: Workspace) -> None:
    from mixrformer.data.ingest.pictures import ingest

    with Cache(workspace.state(FILE_NAME)) as cache:
        pictures = ingest(workspace.data, cache, workspace.settings().threads)
    check_as_expected(workspace)
    write_manifest(workspace.manifest("pictures"), Picture, pictures)
    readable = [picture for picture in pictures if not picture.problem]
    dives = {picture.dive for picture in readable}
    events.message(f"Found {counted(len(readable), 'picture')} in {counted(len(dives), 'dive')}.")
    problems = [f"Set aside {p.path}: {p.problem}" for p in pictures if p.problem]
    events.listing(problems, f"in {_REPORT}")


def pair(workspace: Workspace) -> None:
    from mixrformer.data.pairing.pairs import pair

    pictures = read_manifest(workspace.manifest("pictures"), Picture)
    ledger = workspace.manifest("splits")
    history = read_manifest(ledger, Placement) if ledger.exists() else []
    with Cache(workspace.state(FILE_NAME)) as cache:
        rows, placements = pair(pictures, history, cache, workspace.params())
    write_manifest(ledger, Placement, placements)
    write_manifest(workspace.manifest("pairs"), Pair, rows)


def validate(workspace: Workspace) -> None:
    from mixrformer.data.validation.misplaced import misplaced_grades
    from mixrformer.data.validation.readiness import shortfall
    from mixrformer.data.validation.report import data_report
    from mixrformer.data.validation.validate import validate

    params = workspace.params()
    pictures = read_manifest(workspace.manifest("pictures"), Picture)
    rows = read_manifest(workspace.manifest("pairs"), Pair)
    result = validate(pictures, rows, params.validate_)
    advice = shortfall(result.valid, params.gate.min_test_scenes)
    hints = list(misplaced_grades(rows))
    with Cache(workspace.state(FILE_NAME)) as cache:
        page = data_report(pictures, rows, result, advice, hints, cache)
    write_text(workspace.root / _REPORT, page)
    events.message(
        f"{counted(len(result.valid), 'pair')} in use, {len(result.set_aside)} set aside: {_REPORT}"
    )
    events.listing(
        [f"{p.raw or p.reference}: {p.problem}" for p in result.set_aside], "in the report"
    )
    events.listing(hints, "in the report")
    if result.unfit:
        if workspace.may_have_registry:  # The run ends here, before the train stage would do it.
            from mixrformer.promotion.demo_model import retire_demo
            from mixrformer.registry.store import Store
            from mixrformer.registry.versions import Registry

            retire_demo(Registry(Store(workspace)))
        raise UserError(f"The data is unfit for training. {result.unfit}")
    write_manifest(workspace.manifest("valid"), Pair, result.valid)


def train(workspace: Workspace, flow: Callable[[Workspace], str]) -> None:
    """`flow` runs the workspace's trial, and returns its run's id."""
    from mixrformer.data.validation.readiness import shortfall
    from mixrformer.promotion.demo_model import is_retired, retire_demo
    from mixrformer.promotion.reports import verdict_lines, write_reports
    from mixrformer.promotion.trial import Trial
    from mixrformer.registry.runs import Run
    from mixrformer.registry.store import Store
    from mixrformer.registry.versions import REJECTED

    store = Store(workspace)
    with store.reachable():
        trial = Trial.of(workspace)
        trial.close_abandoned_runs()
        retire_demo(trial.registry)
        run = None
        if advice := shortfall(trial.pairs, trial.params.gate.min_test_scenes):
            events.message(f"Training is skipped: too few pairs. {advice}")
        elif trial.simulated and is_retired(trial.registry):
            events.message(
                "Training is skipped: this workspace has had real dives, and only the demo is left."
            )
        elif (run := trial.earlier_run()) and trial.is_settled(run):
            events.message(f"Nothing new to train. {verdict_lines(run)[0]}")
            _explain(verdict_lines(run)[1:] if run.tags["verdict"] == REJECTED else [])
        else:
            run = Run(store, flow(workspace))
            headline, *reasons = verdict_lines(run)
            events.message(headline)
            _explain(reasons)
        write_reports(workspace, run)


def _explain(reasons: list[str]) -> None:
    for reason in reasons:
        events.message(f"  {reason}")


def enhance(workspace: Workspace) -> None:
    """A file that fails is named, and does not fail the run: the next one tries it again."""
    from mixrformer.data.layout import RAW, place_of
    from mixrformer.enhancer import Enhancer
    from mixrformer.enhancing.batch import Options, enhance_files
    from mixrformer.enhancing.jobs import job_for, without_clashes
    from mixrformer.enhancing.ungraded import report_ungraded
    from mixrformer.files import walk
    from mixrformer.pictures.kinds import is_frame, is_video

    data, rows = workspace.data, read_manifest(workspace.manifest("pairs"), Pair)
    videos = [path.relative_to(data).as_posix() for path in walk(data) if is_video(path)]
    paths = [row.raw for row in rows if row.raw and not is_frame(row.raw)]
    paths += [video for video in videos if place_of(video).role == RAW]
    if not paths:
        return
    enhancer = Enhancer.load("champion", workspace.params().enhance.strength)
    jobs = without_clashes([job_for(data / path, workspace.enhanced / path) for path in paths])
    tally = enhance_files(jobs, enhancer, Options())
    events.message(f"With {enhancer.name}: {tally}. The results are in enhanced/.")
    events.listing(tally.failures, "named by `mixrformer enhance`")
    report_ungraded(workspace, rows, enhancer)
