"""The `evaluate` command."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from mixrformer import events
from mixrformer.cli.opening import current_workspace
from mixrformer.errors import UserError


@events.activity("Evaluating")
def evaluate(
    folder: Annotated[
        Path | None,
        Argument(help="A dive or a benchmark. Default: the workspace's test pairs."),
    ] = None,
    model: Annotated[
        list[str] | None, Option(help="As for enhance; may be repeated. Default: champion.")
    ] = None,
    results: Annotated[
        list[Path] | None, Option(help="A folder of another tool's results; may be repeated.")
    ] = None,
    size: Annotated[
        int | None, Option(min=16, max=4096, help="Resize to this square; benchmarks use 256.")
    ] = None,
    out: Annotated[
        Path | None, Option("--out", "-o", help="A folder for the tables, as CSV and Markdown.")
    ] = None,
) -> None:
    """Score models and other tools' results against references."""
    import numpy as np

    from mixrformer.cli.terminal import print_table
    from mixrformer.enhancer import Enhancer
    from mixrformer.evaluation import gate, sets, tables
    from mixrformer.evaluation.baselines import BASELINES
    from mixrformer.evaluation.results import results_in
    from mixrformer.evaluation.scoring import by_dive, computed, score
    from mixrformer.evaluation.viewing import Viewing
    from mixrformer.files import write_text
    from mixrformer.params import Params
    from mixrformer.spreadsheets import to_csv
    from mixrformer.text import counted

    workspace = current_workspace(required=not folder)
    threads = workspace.settings.threads
    params = workspace.params() if workspace.is_set_up else Params()
    if folder:
        folder = folder.resolve()
        data, pairs = folder.parent, sets.folder_pairs(folder, threads)
    else:
        data, pairs = workspace.data, sets.workspace_pairs(workspace)

    enhancers = [Enhancer.load(name) for name in model or ["champion"]]
    sources = [(enhancer.name, by_dive(enhancer, pairs)) for enhancer in enhancers]
    sources += [(str(path), results_in(path, pairs)) for path in results or []]
    sources += [(gate.NAMES[name], computed(method)) for name, method in BASELINES.items()]
    if len(dict(sources)) < len(sources):
        raise UserError("Two of the methods have one name. Give each once, or rename one.")
    protocol = Viewing(params.gate.max_side, size)
    scores = score(dict(sources), pairs, data, protocol, threads)

    notes = (
        f"{counted(len(pairs), 'picture')} of {counted(scores.scene.nunique(), 'scene')}, "
        f"{protocol}. PSNR over RGB; SSIM with uniform 7x7 windows; UIQM with 10-pixel blocks; "
        "UCIQE on 8-bit Lab / 255. Means over scenes ± 95% intervals (Student's t)."
    )
    if not pairs[0].reference:
        notes += (
            " Caution: no folder of references was found. UIQM and UCIQE reward strong colour and "
            "contrast, true or not."
        )
    for enhancer in enhancers:
        learnt = np.vstack([each.seen for each in enhancer.model.parts])
        fair = gate.unseen(pairs, learnt, params.pair.duplicate_similarity)
        if seen := len(pairs) - len(fair):
            notes += f" Caution: {enhancer.name} has learnt from {seen} of these or their twins."
    summary = tables.summarise(scores)
    print_table(*tables.cells(summary))
    events.message(notes)
    if out:
        write_text(out / "summary.md", tables.to_markdown(summary, notes))
        write_text(out / "summary.csv", to_csv(summary.assign(protocol=notes)))
        write_text(out / "pictures.csv", to_csv(scores))
        events.message(f"Wrote summary.md, summary.csv and pictures.csv to {out}")
