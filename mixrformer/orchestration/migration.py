"""Bringing a workspace to today's format: DVC caches no original, and tracks all params.

Each step can be repeated, and the mark of the new format is written last, so a migration that
was killed is finished by the next. Git can bring the old files back, and then it runs again.
"""

import json
import re
from contextlib import suppress
from pathlib import PurePosixPath
from typing import Any

from mixrformer import events
from mixrformer.data.inventory import KNOWN_FOLDERS
from mixrformer.errors import UserError
from mixrformer.files import read_text, write_text
from mixrformer.orchestration import old_revisions
from mixrformer.orchestration.creation import FORMAT_MARK, template
from mixrformer.orchestration.dvc import repository
from mixrformer.orchestration.old_cache import clear_old_cache
from mixrformer.orchestration.tracking import forget_links
from mixrformer.orchestration.yaml_files import parse_yaml, read_yaml, write_yaml
from mixrformer.workspace import Workspace

_HISTORY_NOTE = "# Earlier commits cache data/. A run guards it against them, in each clone.\n"
_OLD_HEADER = re.compile(r"\A# Stages marked always_changed.*\n#.*\n")
_OLD_ENTRIES = {"reports/metrics.json", "manifests/splits.parquet", "gate.min_test_scenes"}
"""Dependencies, parameters and outputs that one of our stages no longer has."""
_LATER_SECTIONS = {"ingest": "ingest", "dives": "enhance"}
"""Of params.yaml, each with a stage that depends on it."""


def migrate(workspace: Workspace) -> None:
    mark = workspace.state(FORMAT_MARK)
    caches_data = any(out.get("cache", True) for out in read_yaml(workspace.data_file)["outs"])
    ignore_file = workspace.root / ".dvcignore"
    ignored = read_text(ignore_file) if ignore_file.exists() else ""
    missing = [line for line in template(".dvcignore").splitlines() if line not in ignored.split()]
    old_files = caches_data or _has_old_stages(workspace)
    if old_files:
        mark.unlink(missing_ok=True)
        missing += [] if _HISTORY_NOTE in ignored else [_HISTORY_NOTE.strip()]
    if missing:
        ignored = "\n".join([*ignored.splitlines(), *missing, ""])
        write_text(ignore_file, ignored)

    pending, has_cache = not mark.exists(), (workspace.root / ".dvc" / "cache").exists()
    if _HISTORY_NOTE in ignored or (pending and has_cache):
        old_revisions.set_guard(workspace)
    if pending:
        _rewrite_dvc_files(workspace, stage_in_git=_HISTORY_NOTE in ignored)
        _adopt_manifests(workspace)
        clear_old_cache(workspace)
        mark.touch()
    if old_files:
        events.message(
            "The workspace is upgraded: DVC now keeps no copy of data/, and never deletes from it. "
            "Commit data.dvc, dvc.yaml and .dvcignore. With a remote, use `mixrformer push` and "
            "`mixrformer pull` in place of DVC's."
        )
    old_revisions.stand_down(workspace)
    stages, outdated = read_yaml(workspace.root / "dvc.yaml")["stages"], []
    for section, name in _LATER_SECTIONS.items():
        _add_section(workspace, section)
        if isinstance(stage := stages.get(name), dict) and section not in (
            stage.get("params") or []
        ):
            outdated.append(f"`{section}`")
    if outdated:
        _rewrite_stages(workspace)
        events.message(
            f"The workspace is upgraded for {' and '.join(outdated)}. Commit dvc.yaml and "
            "params.yaml."
        )


def _add_section(workspace: Workspace, name: str) -> None:
    """DVC fails on a parameter that a stage names and params.yaml lacks."""
    if name in workspace.params().model_fields_set:
        return
    path = workspace.root / "params.yaml"
    sections = template(path.name).partition("\n")[2].split("\n\n")
    section = next(text for text in sections if name in parse_yaml(text))
    document = parse_yaml(read_text(path))
    if document.fa.flow_style():
        write_yaml(path, document | parse_yaml(section))
    else:
        write_text(path, f"{read_text(path).rstrip()}\n\n{section.rstrip()}\n")


def _rewrite_dvc_files(workspace: Workspace, stage_in_git: bool) -> None:
    data_file = read_yaml(workspace.data_file)
    if any(out.get("cache", True) for out in data_file["outs"]):
        for out in data_file["outs"]:
            out["cache"] = False
        write_yaml(workspace.data_file, data_file)
    forget_links(workspace)
    if _has_old_stages(workspace):
        _rewrite_stages(workspace)
    if stage_in_git:  # Or `git checkout .` would undo it.
        with repository(workspace) as repo:
            repo.scm.add([".dvcignore", "data.dvc", "dvc.yaml"])


def _has_old_stages(workspace: Workspace) -> bool:
    ingest = read_yaml(workspace.root / "dvc.yaml")["stages"].get("ingest")
    return isinstance(ingest, dict) and "manifests/pictures.parquet" in (ingest.get("outs") or [])


def _rewrite_stages(workspace: Workspace) -> None:
    """The user's own stages stay, and so does what they added to ours."""
    path, new = workspace.root / "dvc.yaml", template("dvc.yaml")
    document = parse_yaml(_OLD_HEADER.sub(new.partition("stages:\n")[0], read_text(path)))
    for name, ours in parse_yaml(new)["stages"].items():
        if stage := document["stages"].get(name):
            stage.pop("always_changed", None)
            for place, key in enumerate(list(ours)[1:], 1):  # All after `cmd`.
                known = _OLD_ENTRIES | {_name(entry) for entry in ours[key]}
                if key not in stage:
                    stage.insert(min(place, len(stage)), key, [])
                stage[key] = ours[key] + [e for e in stage[key] if _name(e) not in known]
    write_yaml(path, document, indent_lists=True)


def _name(entry: Any) -> str:
    """An entry is a path, or a mapping from one path to its options."""
    return entry if isinstance(entry, str) else next(iter(entry))


def _adopt_manifests(workspace: Workspace) -> None:
    """Back up the splits, and learn which dives there were: one may be unplugged right now."""
    from mixrformer.data.manifests import Pair, read_manifest
    from mixrformer.data.splitting.ledger import read_ledger, write_ledger

    with suppress(UserError):  # `validate` says what is wrong with the splits.
        if workspace.manifest("splits").exists() or not workspace.database.exists():
            write_ledger(workspace, read_ledger(workspace))
    if not workspace.state(KNOWN_FOLDERS).exists():
        with suppress(UserError):
            rows = read_manifest(workspace.manifest("pairs"), Pair)
            paths = {PurePosixPath(path) for r in rows for path in (r.raw, r.reference) if path}
            known = {
                str(folder): len(folder.parts) == 1 or (workspace.data / folder).is_symlink()
                for folder in {folder for path in paths for folder in path.parents}
            }
            write_text(workspace.state(KNOWN_FOLDERS), json.dumps(known))
