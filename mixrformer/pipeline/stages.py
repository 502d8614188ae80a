"""The three data stages, from their input files to their output files."""

from mixrformer.data.cache import FILE_NAME, Cache
from mixrformer.data.manifests import Pair, Picture, Placement, read_manifest, write_manifest
from mixrformer.errors import UserError
from mixrformer.files import write_text
from mixrformer.pipeline.arrivals import check_as_expected
from mixrformer.terminal import counted, say, say_some
from mixrformer.workspace import Workspace

_REPORT = "reports/data.html"


def ingest(workspace: Workspace) -> None:
    from mixrformer.data.ingest import ingest

    with Cache(workspace.state(FILE_NAME)) as cache:
        pictures = ingest(workspace.data, cache, workspace.settings().threads)
    check_as_expected(workspace)
    write_manifest(workspace.manifest("pictures"), Picture, pictures)
    readable = [picture for picture in pictures if not picture.problem]
    dives = {picture.dive for picture in readable}
    say(f"Found {counted(len(readable), 'picture')} in {counted(len(dives), 'dive')}.")
    problems = [f"Set aside {p.path}: {p.problem}" for p in pictures if p.problem]
    say_some(problems, f"in {_REPORT}")


def pair(workspace: Workspace) -> None:
    from mixrformer.data.pair import pair

    pictures = read_manifest(workspace.manifest("pictures"), Picture)
    ledger = workspace.manifest("splits")
    history = read_manifest(ledger, Placement) if ledger.exists() else []
    with Cache(workspace.state(FILE_NAME)) as cache:
        rows, placements = pair(pictures, history, cache, workspace.params())
    write_manifest(ledger, Placement, placements)
    write_manifest(workspace.manifest("pairs"), Pair, rows)


def validate(workspace: Workspace) -> None:
    from mixrformer.data.misplaced import misplaced_grades
    from mixrformer.data.readiness import shortfall
    from mixrformer.data.report import data_report
    from mixrformer.data.validate import validate

    params = workspace.params()
    pictures = read_manifest(workspace.manifest("pictures"), Picture)
    rows = read_manifest(workspace.manifest("pairs"), Pair)
    result = validate(pictures, rows, params.validate_)
    advice = shortfall(result.valid, params.gate.min_test_scenes)
    hints = list(misplaced_grades(rows))
    with Cache(workspace.state(FILE_NAME)) as cache:
        page = data_report(pictures, rows, result, advice, hints, cache)
    write_text(workspace.root / _REPORT, page)
    say(
        f"{counted(len(result.valid), 'pair')} in use, {len(result.set_aside)} set aside: {_REPORT}"
    )
    say_some([f"{p.raw or p.reference}: {p.problem}" for p in result.set_aside], "in the report")
    say_some(hints, "in the report")
    if result.unfit:
        if workspace.may_have_registry:  # The run ends here, before the train stage would do it.
            from mixrformer.pipeline.demo_model import retire_demo
            from mixrformer.registry.store import Store
            from mixrformer.registry.versions import Registry

            retire_demo(Registry(Store(workspace)))
        raise UserError(f"The data is unfit for training. {result.unfit}")
    write_manifest(workspace.manifest("valid"), Pair, result.valid)
