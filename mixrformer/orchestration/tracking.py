"""Keeping DVC's view of `data/` and of the code true.

DVC only ever hashes the dives. It deletes what it does not expect from a cached output, so none
of them is one.
"""

import os
import re
import shutil
from collections.abc import Iterable
from pathlib import Path, PurePath, PurePosixPath
from typing import Any

import mixrformer
from mixrformer.data.inventory import Inventory, check_known_dives
from mixrformer.errors import UserError
from mixrformer.files import read_text, write_text
from mixrformer.orchestration.dvc import repository
from mixrformer.orchestration.yaml_files import read_yaml, write_yaml
from mixrformer.workspace import Workspace

_DATA = PurePosixPath("data")
_BEGIN, _END = "# What DVC cannot read. Each run writes this list anew.\n", "# End of that list.\n"
_ODD_CHARACTER = "[! -\ud7ff]"  # A control character, or a byte that is not UTF-8.


def track_data(workspace: Workspace, inventory: Inventory) -> None:
    """Have `data.dvc` cover every file that can be read, unless a known dive is missing."""
    check_known_dives(workspace, inventory)
    results = Inventory.take(workspace.enhanced)
    if problem := results.problems.get(PurePath()):
        raise UserError(f"{workspace.enhanced} cannot be used: {problem}.")
    unreadable = [_DATA / path for path in inventory.problems]
    _ignore(workspace, unreadable + [PurePath("enhanced", path) for path in results.problems])

    document = read_yaml(workspace.data_file)
    recorded = {out["path"]: out for out in document["outs"]}
    paths = _outputs(inventory, recorded)
    if set(paths) != set(recorded):
        forget_links(workspace)
        new = {"cache": False, "hash": "md5"}
        document["outs"] = [recorded.get(path, {"path": path, **new}) for path in paths]
        write_yaml(workspace.data_file, document)


def recorded_outputs(data_file: Any) -> dict[str, str]:
    """The hash of each output in a parsed `data.dvc`, by path, unless it is new or empty."""
    outs = data_file["outs"]
    return {out["path"]: out["md5"] for out in outs if "md5" in out and out.get("nfiles") != 0}


def _outputs(inventory: Inventory, recorded: Iterable[str]) -> list[str]:
    """The fewest paths that hold all files and no linked folder, which DVC would pass over.

    That is `data` alone, or else a path for each dive. A folder once divided stays so, or the
    clones of a team would undo each other's `data.dvc`.
    """
    divided = {above for link in inventory.linked_folders() for above in (_DATA / link).parents}
    divided |= {above for path in recorded for above in PurePosixPath(path).parents}
    outputs = {
        next(path for path in (*reversed(file.parents[:-1]), file) if path not in divided)
        for file in (_DATA / file for file in inventory.files)
    }
    return sorted(str(path) for path in outputs if path.suffix != ".dvc") or [str(_DATA)]


def forget_links(workspace: Workspace) -> None:
    """`dvc checkout` deletes a path that was once cached, as soon as no output has that name."""
    with repository(workspace) as repo, repo.state.links as links:
        for path in list(links):
            if PurePath(path).parts[0] == _DATA.name:
                del links[path]


def _ignore(workspace: Workspace, paths: list[PurePath]) -> None:
    """One dangling link, or one name that is not UTF-8, would stop DVC."""
    file = workspace.root / ".dvcignore"
    before = read_text(file) if file.exists() else ""
    text = re.sub(f"{_BEGIN}.*{_END}", "", before, flags=re.DOTALL)
    if patterns := [f"/{_pattern(path)}\n" for path in paths if len(path.parts) > 1]:
        text = "".join([text.rstrip("\n"), "\n", _BEGIN, *patterns, _END])
    if text != before:
        write_text(file, text)


def _pattern(path: PurePath) -> str:
    literal = re.sub(r"[\\*?\[\]]", r"\\\g<0>", path.as_posix())
    literal = re.sub("[\0-\x1f\ud800-\udfff]", _ODD_CHARACTER, literal)
    return re.sub(r"\s$", r"[\g<0>]", literal)


def link_code(workspace: Workspace) -> None:
    """Stages depend on `.mixrformer/code`, so that DVC sees an upgrade or an edit of the code."""
    link, package = workspace.root / ".mixrformer" / "code", Path(mixrformer.__file__).parent
    if link.resolve() == package.resolve():
        return
    link.parent.mkdir(exist_ok=True)
    if link.is_symlink():
        link.unlink()
    elif link.exists():
        shutil.rmtree(link)
    try:
        os.symlink(package, link, target_is_directory=True)  # noqa: PTH211
    except OSError:  # exFAT has no links, and Windows keeps them from most users.
        shutil.copytree(package, link, ignore=shutil.ignore_patterns("__pycache__"))
