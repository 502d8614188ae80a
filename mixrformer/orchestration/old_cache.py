"""Freeing the copies of originals that DVC cached under 0.3.0 and before."""

import hashlib
import json
import os
from contextlib import suppress
from pathlib import Path, PurePosixPath

from mixrformer import events
from mixrformer.data.inventory import Inventory
from mixrformer.files import copy_whole, write_text
from mixrformer.pictures.containers import VIDEO_SUFFIXES
from mixrformer.pictures.kinds import PHOTO_SUFFIXES
from mixrformer.text import counted
from mixrformer.workspace import Workspace

_REPORT = "old-cache.txt"


def clear_old_cache(workspace: Workspace) -> None:
    """Remove each object whose twin is read whole from `data/`. Name the others, and keep them."""
    cache = workspace.root / ".dvc" / "cache"
    objects = {path.parent.name + path.name: path for path in cache.glob("files/md5/*/*")}
    listings = [objects.pop(md5) for md5 in list(objects) if md5.endswith(".dir")]
    if not listings or cache.is_symlink():  # A linked cache may serve other workspaces.
        return
    sizes = {path.stat().st_size for path in objects.values()}
    files = [workspace.data / file for file in Inventory.take(workspace.data).files]
    for file in events.progress(files, "Checking DVC's old copies", len(files)):
        # With DVC's `cache.type = symlink`, the object is the file itself.
        with suppress(OSError):
            if file.stat().st_size in sizes and not file.resolve().is_relative_to(cache.resolve()):
                with file.open("rb") as contents:
                    md5 = hashlib.file_digest(contents, "md5").hexdigest()
                if md5 in objects:
                    objects[md5].unlink()
                    del objects[md5]
    _name_the_rest(workspace, objects, _names(listings))


def _names(listings: list[Path]) -> dict[str, PurePosixPath]:
    """The path that each object had in its folder, by its hash."""
    names: dict[str, PurePosixPath] = {}
    for listing in listings:
        with suppress(ValueError):
            names |= {
                e["md5"]: PurePosixPath(e["relpath"]) for e in json.loads(listing.read_bytes())
            }
    return names


def _name_the_rest(
    workspace: Workspace, objects: dict[str, Path], names: dict[str, PurePosixPath]
) -> None:
    """Pictures are also linked into `recovered/`, where `dvc gc` does not reach."""
    lines, recovered = [], []
    for md5, path in sorted(objects.items()):
        name = names.get(md5)
        lines.append(
            f"{path.relative_to(workspace.root)}\t{name or 'in no folder, such as a manifest'}"
        )
        if name and name.suffix.lower() in PHOTO_SUFFIXES | VIDEO_SUFFIXES:
            # Each grade of a picture had the same name.
            target = workspace.root / "recovered" / name.with_stem(f"{name.stem}-{md5[:8]}")
            _link(path, target)
            recovered.append(f"data/{name} is now {target.relative_to(workspace.root)}")
    write_text(workspace.report(_REPORT), "".join(f"{line}\n" for line in lines))
    if recovered:
        write_text(workspace.root / "recovered" / ".gitignore", "*\n")
        events.message(
            f"DVC's cache held the last copy here of {counted(len(recovered), 'picture')}:"
        )
        events.listing(sorted(recovered), f"in reports/{_REPORT}")
    events.message(
        f"DVC's copies of data/ are freed. reports/{_REPORT} names what its cache keeps."
    )


def _link(source: Path, target: Path) -> None:
    if not target.exists():
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            os.link(source, target)
        except OSError:
            copy_whole(source, target)
