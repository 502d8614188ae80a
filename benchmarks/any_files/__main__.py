"""Enhance a folder of any files, and compare each result with its original.

The judges are ExifTool, ffprobe and GDAL's gdalinfo, which must be on the PATH.

The readers *open* a file if GDAL or ffmpeg decodes pixels from it. Camera RAW and HEIF (with AVIF),
which they may be unable to decode, also count as open if ExifTool finds the file complete: it has
a size in pixels, its data ends within the file, and a RAW has at least half a bit for each pixel.
A file is *healthy* if it is decoded in full without a complaint. An *animation* is a GIF, PNG or
AVIF in which ffmpeg decodes several frames.

A loss is *mentioned* if what the command says of that file has a word for that kind of thing. A
lost capture time always counts. With --remove-location, other tags may go without mention.

The exit status is 1 if there is any fault, or if under 98% of the colour photos and videos that
the readers open are enhanced. Not judged here: whether the colours are good, whether a result
of a format that is turned upright is the right way up, and the thumbnails inside a HEIF.
"""

import shlex
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from benchmarks.any_files.reading import read
from benchmarks.any_files.running import Run, Runner, find_results, names_in
from benchmarks.any_files.verdict import Case, Verdict

_THIS_RELEASE = shlex.join([sys.executable, "-m", "mixrformer"])


def main(
    folder: Annotated[Path, Argument(exists=True, file_okay=False, resolve_path=True)],
    command: Annotated[
        str, Option(help="How to start the release to measure.", show_default="this one")
    ] = _THIS_RELEASE,
    keep: Annotated[
        Path | None,
        Option(resolve_path=True, help="A new folder in which to keep the results."),
    ] = None,
    again: Annotated[
        bool, Option("--again", help="Only compare again the run that --keep holds.")
    ] = False,
    remove_location: Annotated[
        bool, Option("--remove-location", help="Pass it on, and look for locations left.")
    ] = False,
    threads: Annotated[int, Option(min=1, help="Files that the readers decode at once.")] = 1,
) -> None:
    if missing := [name for name in ("exiftool", "ffprobe", "gdalinfo") if not shutil.which(name)]:
        sys.exit(f"Install {', '.join(missing)} first.")
    if again and not (keep and (keep / "run.json").exists()):
        sys.exit("--again needs --keep, with the folder of a finished run.")
    if keep and not again and (keep / "results").exists():
        sys.exit(f"{keep} holds a run already. Delete it, or pass --again.")
    with tempfile.TemporaryDirectory() as scratch:
        out = (keep or Path(scratch)) / "results"
        if not again:
            out.mkdir(parents=True)
            run = Runner(shlex.split(command), out, remove_location).enhance(folder)
            run.save(out.with_name("run.json"))
        run = Run.load(out.with_name("run.json"))
        verdict = Verdict(_cases(folder, out, run, threads, remove_location), run, remove_location)
    show(verdict)
    raise typer.Exit(not verdict.passes)


def _cases(folder: Path, out: Path, run: Run, threads: int, timed_data: bool) -> list[Case]:
    names = names_in(folder)
    paths = find_results(names, out)
    originals = read([folder / name for name in names], threads)
    results = dict(zip(paths, read(list(paths.values()), threads, timed_data), strict=True))
    return [
        Case(name, original, results.get(name), run.statements.get(name))
        for name, original in zip(names, originals, strict=True)
    ]


def show(verdict: Verdict) -> None:
    _table("Measure", "Count", list(verdict.counts()))
    _table("Unmentioned loss", "Files", verdict.files_by_kind_of_loss())
    for title, files in (verdict.faults | {"Not enhanced": verdict.not_enhanced()}).items():
        if files:
            print(f"## {title}\n")
            print(*(f"- {name}: {detail}" for name, detail in files.items()), "", sep="\n")


def _table(left: str, right: str, rows: list[tuple[str, object]]) -> None:
    if rows:
        lines = (
            f"| {label} | {value} |" for label, value in [(left, right), ("---", "---"), *rows]
        )
        print(*lines, "", sep="\n")


main.__doc__ = __doc__

if __name__ == "__main__":
    typer.run(main)
