"""Commands that use a model."""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from mixrformer import events
from mixrformer.cli.opening import current_workspace
from mixrformer.errors import UserError

Model = Annotated[str, Option(help="champion, starter, a version's number, or a model file.")]
Strength = Annotated[float, Option(min=0, max=1, help="0 changes nothing.")]
Look = Annotated[
    str | None, Option(metavar="DIVE", help="That dive's look, or shared. Default: the best match.")
]


def enhance(
    paths: Annotated[list[Path], Argument(help="Photos, videos or folders.")],
    out: Annotated[Path, Option("--out", "-o", help="The folder for the results.")],
    model: Model = "champion",
    strength: Strength = 1.0,
    look: Look = None,
    transect: Annotated[
        bool, Option("--transect", help="Give each folder's photos one correction, for mosaics.")
    ] = False,
    remove_location: Annotated[
        bool, Option("--remove-location", help="Keep only the metadata that tells no place.")
    ] = False,
    format: Annotated[
        Literal["same", "jpeg", "tiff"],
        Option(help="For photos: each one's own (TIFF for RAW), JPEG, or 16-bit TIFF."),
    ] = "same",
    source: Annotated[
        Literal["jpeg", "raw", "both"] | None,
        Option(
            help="Which of a RAW and its JPEG twin to enhance. Default: as the look was learnt."
        ),
    ] = None,
    report: Annotated[
        Path | None, Option(metavar="FILE.csv", help="Also write each file's outcome to a table.")
    ] = None,
    compare: Annotated[
        bool, Option("--compare", help="Also write compare.html, with before/after sliders.")
    ] = False,
) -> None:
    """Enhance photos and videos. Originals are never changed."""
    from mixrformer.enhancing.jobs import listed, plan
    from mixrformer.enhancing.outcomes import REPORT_HEADER, Tally
    from mixrformer.files import write_text
    from mixrformer.pictures.kinds import head_of
    from mixrformer.text import printable

    if report and report.exists() and not head_of(report).startswith(REPORT_HEADER):
        raise UserError(f"{report} exists, and is not one of our reports. Choose another name.")
    with events.activity("Getting ready"):
        places = listed(paths, out)
        from mixrformer.enhancer import Enhancer, model_with_id
        from mixrformer.enhancing.batch import earlier_results_with_a_place, enhance_files
        from mixrformer.enhancing.results import Options

        enhancer = Enhancer.load(model, strength, look=look)
        jobs, others = plan(places, format, source or enhancer.model.facts.get("source", "jpeg"))
    earlier_model = cache(partial(model_with_id, current_workspace(required=False)))
    options = Options(remove_location, transect, {}, earlier_model, format=format)
    tally = Tally(enhance_files(jobs, enhancer, options).entries + others)
    for line in tally.remarks + tally.edits:
        events.message(line)
    for failure in tally.failures:
        typer.echo(printable(f"Failed: {failure}"), err=True)
    if report:
        write_text(report, tally.as_csv())
    if not jobs:
        raise UserError(f"There are no photos or videos in {', '.join(map(str, paths))}.")
    events.message(f"With {enhancer.described}: {tally}. The results are in {out}")
    if remove_location and out.is_dir() and (earlier := earlier_results_with_a_place(out)):
        events.message(
            "These earlier results may still hold their location. Move or delete them before you "
            f"share {out}: {', '.join(map(str, earlier))}"
        )
    if compare:
        from mixrformer.enhancing.comparison import write_comparison

        if page := write_comparison(out, tally, enhancer):
            events.message(f"Before and after: {page}")
    raise typer.Exit(bool(tally.failures))


@events.activity("Exporting")
def export(
    out: Annotated[
        Path,
        Option("--out", "-o", help="An .onnx graph, a .cube 3D LUT, or a .safetensors model file."),
    ] = Path("mixrformer.onnx"),
    model: Model = "champion",
    strength: Strength = 1.0,
    look: Look = None,
    pixels: Annotated[
        Literal["uint8", "float32"], Option(help="The type of the input and output.")
    ] = "uint8",
    subject: Annotated[
        Path | None,
        Option("--for", help="The photo, video, folder or dive to suit. Default: all dives."),
    ] = None,
) -> None:
    """Write the model for other tools: as ONNX, or its colours as a 3D LUT."""
    from mixrformer.enhancer import Enhancer, find_model
    from mixrformer.files import written_whole

    if out.suffix.lower() == ".cube":
        _export_cube(out, model, strength, look, subject)
        return
    if out.suffix not in (".onnx", ".safetensors"):
        raise UserError(f"{out} must end in .onnx, .cube or .safetensors.")
    stored, name = find_model(model, current_workspace(required=False))
    if subject and not stored.looks:
        raise UserError(f"--for is for a .cube alone: {out} would adapt to each picture itself.")
    if look or subject or (stored.looks and out.suffix == ".onnx"):
        from mixrformer.enhancing.sharing import best_match

        enhancer = Enhancer(stored, name=name)
        enhancer = enhancer.with_look(look) if look else best_match(_pictures_of(subject), enhancer)
        stored, name = enhancer.model, enhancer.described
    if out.suffix == ".safetensors":
        stored.save(out)
    else:
        from mixrformer.model.export import export

        with written_whole(out) as partial:
            partial.write_bytes(export(stored, pixels, strength))
    events.message(f"Wrote {name} to {out}")


def _pictures_of(subject: Path | None) -> list[Path]:
    from mixrformer.enhancing.cube import pictures_in

    workspace = current_workspace(required=False)
    if not subject and not workspace.is_set_up:
        raise UserError(
            "This export must suit some pictures. Name a photo or a folder with --for; or, for a "
            "graph, a dive with --look."
        )
    places = (subject, workspace.data / subject) if subject else (workspace.data,)
    if not (path := next(filter(Path.exists, places), None)):
        raise UserError(f"There is no file, folder or dive {places[0]}.")
    return pictures_in(path)


def _folder_of(dive: str | None) -> Path | None:
    folder = current_workspace(required=False).data / (dive or "")
    return folder if dive and folder.is_dir() else None


def _export_cube(
    out: Path, model: str, strength: float, look: str | None, subject: Path | None
) -> None:
    import numpy as np

    from mixrformer.enhancer import Enhancer
    from mixrformer.enhancing.cube import Cube
    from mixrformer.enhancing.sharing import best_match
    from mixrformer.files import write_text
    from mixrformer.text import counted

    enhancer = Enhancer.load(model, strength, look=look)
    pictures = _pictures_of(subject or _folder_of(look))
    enhancer = best_match(pictures, enhancer)
    if enhancer.whole.looks and not subject:  # Only the dives that have this look.
        dives = [
            d for d in enhancer.whole.dives if enhancer.with_look(d).model.id == enhancer.model.id
        ]
        folders = filter(None, map(_folder_of, dives))
        pictures = [picture for folder in folders for picture in _pictures_of(folder)] or pictures
    cube = Cube.of(enhancer, pictures)
    distances = cube.distances(enhancer, pictures)
    write_text(out, cube.text(f"MixRformer {enhancer.whole.id}"))
    events.message(
        f"Wrote the colours of {enhancer.described} for {counted(len(pictures), 'picture')} "
        f"to {out}\n"
        f"It differs from the full model by {np.mean(distances):.1f} levels of 255, and by "
        f"{distances.max():.1f} on the worst of {len(distances)} compared (root mean square). "
        "A LUT cannot adapt to each picture or to each place in it, denoise or sharpen."
    )


def serve(
    model: Model = "champion",
    strength: Strength = 1.0,
    look: Look = None,
    host: Annotated[str, Option(help="There is no login: open it only to those you trust.")] = (
        "127.0.0.1"
    ),
    port: Annotated[int, Option(min=0, max=65535)] = 8000,
    max_megabytes: Annotated[int, Option(min=1, help="The largest upload.")] = 250,
) -> None:
    """Enhance photos and videos over HTTP, always with the current champion."""
    from mixrformer.enhancer import Enhancer
    from mixrformer.serving import listening
    from mixrformer.serving.app import create_app
    from mixrformer.serving.guard import LOOPBACK_NAMES

    workspace = current_workspace(required=False)
    threads = workspace.settings.threads
    current: Callable[[], Enhancer] = cache(partial(Enhancer.load, model, strength, look=look))
    if model == "champion":
        from mixrformer.serving.champion import CurrentChampion

        current = CurrentChampion(workspace, strength, look)
    name = current().described
    # On loopback, another site's name can only reach us through a rebinding attack.
    app = create_app(
        current,
        max_megabytes * 10**6,
        threads,
        LOOPBACK_NAMES if host in LOOPBACK_NAMES else ("*",),
    )
    with listening.listening(host, port) as listener:
        events.message(f"Serving {name} at http://{host}:{listener.getsockname()[1]}")
        listening.serve(app, listener)
