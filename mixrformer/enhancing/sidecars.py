"""The files in which a GIS keeps a picture's place and mask. They go where its result goes."""

from collections.abc import Iterator
from pathlib import Path

from mixrformer.files import written_whole
from mixrformer.pictures.kinds import WORLD_FILES

_MOST_BYTES = 1 << 30


def carry_sidecars(source: Path, result: Path, remove_location: bool) -> list[str]:
    """Returns a phrase for each that the result does not get. No other file is replaced."""
    lost = []
    for sidecar, copy in _sidecars(source, result):
        if sidecar.suffix == ".ovr" or sidecar.stat().st_size > _MOST_BYTES:
            lost.append(f"its {sidecar.suffix} file")
            continue
        content = sidecar.read_bytes()
        if sidecar.suffix == ".xml":
            from mixrformer.pictures.formats.tiff.writing import without_statistics

            content = without_statistics(content)
        is_there = copy.is_file() and copy.read_bytes() == content
        if remove_location and sidecar.suffix != ".msk":
            lost.append("its georeferencing")
            if is_there and not copy.samefile(sidecar):
                copy.unlink()
        elif not copy.exists():
            with written_whole(copy) as partial:
                partial.write_bytes(content)
        elif not is_there:
            lost.append(f"its {sidecar.suffix} file, as another lies beside the result")
    return lost


def _sidecars(source: Path, result: Path) -> Iterator[tuple[Path, Path]]:
    for suffix in (*WORLD_FILES, ".wld", ".prj"):
        suffix = suffix.upper() if source.suffix.isupper() else suffix
        if (sidecar := source.with_suffix(suffix)).is_file():
            # A world file's suffix follows the picture's, but for .wld.
            follows = result.name != source.name and suffix.lower() in WORLD_FILES
            yield sidecar, result.with_suffix(".wld" if follows else suffix)
    for ending in (".aux.xml", ".msk", ".ovr"):
        if (sidecar := source.with_name(source.name + ending)).is_file():
            yield sidecar, result.with_name(result.name + ending)
