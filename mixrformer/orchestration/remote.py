"""Sharing dives through a DVC remote, straight from and to `data/`.

`dvc push` and `dvc pull` go through the cache, and handle cached outputs alone. The remote gets
the same objects as from them.
"""

import json
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from mixrformer import events
from mixrformer.data.inventory import Inventory, check_known_dives
from mixrformer.errors import UserError, is_disk_full
from mixrformer.files import remove_empty_folders, write_text, written_whole
from mixrformer.orchestration.dvc import repository, reproduce
from mixrformer.orchestration.tracking import recorded_outputs, track_data
from mixrformer.orchestration.yaml_files import parse_yaml, read_yaml
from mixrformer.parallel import in_parallel
from mixrformer.text import counted
from mixrformer.workspace import Workspace

_FETCHED = "fetched.json"
_DOWNLOADS = 8  # At once.


def is_configured(workspace: Workspace) -> bool:
    with repository(workspace) as repo:
        return bool(repo.config["core"].get("remote"))


def push(workspace: Workspace) -> None:
    """Record `data/` in `data.dvc`, and upload what the remote lacks."""
    from dvc_data.hashfile.build import build
    from dvc_data.hashfile.transfer import transfer

    track_data(workspace, Inventory.take(workspace.data))
    with events.activity("Hashing data/"):
        reproduce(workspace, "data.dvc")
    sent = 0
    with _remote(workspace) as (repo, remote):
        for path, md5 in recorded_outputs(read_yaml(workspace.data_file)).items():
            place = str(workspace.root / path)
            files, _, found = build(repo.cache.local, place, repo.fs, "md5", ignore=repo.dvcignore)
            if found.hash_info.value != md5:
                raise UserError(f"{path} is still changing. Push again when the copy is done.")
            with events.activity(f"Uploading {path}"):
                result = transfer(files, remote, {found.hash_info}, shallow=False)
            if result.failed:
                failed = counted(len(result.failed), "file")
                raise UserError(f"{failed} of {path} could not be uploaded. Push again.")
            sent += sum(not item.isdir for item in result.transferred)
    events.message(f"Pushed {counted(sent, 'file')}. Commit data.dvc, to share them.")


def pull(workspace: Workspace, mirror: bool = False) -> None:
    """Fetch the files that `data.dvc` names.

    Only a copy that an earlier pull fetched is ever replaced or removed, and only while the
    remote holds it. In a `mirror`, each file that equals the team's counts as such a copy.
    """
    from dvc_data.hashfile.hash import file_md5, hash_file

    check_known_dives(workspace, Inventory.take(workspace.data))
    root, record = workspace.root, workspace.state(_FETCHED)
    fetched: dict[str, str] = {}
    with suppress(OSError, ValueError):
        fetched = json.loads(record.read_bytes())

    with _remote(workspace) as (repo, remote):

        def content(path: str) -> str | None:
            return hash_file(str(root / path), repo.fs, "md5", state=repo.state)[1].value

        def is_copy(path: str) -> bool:
            return fetched.get(path) == content(path) and remote.exists(fetched[path])

        def download(path: str) -> None:
            with written_whole(root / path) as partial:
                remote.fs.get_file(remote.oid_to_path(wanted[path]), str(partial))
                if file_md5(str(partial)) != wanted[path]:
                    raise UserError(f"The remote's copy of {path} is damaged. Push it again.")
            fetched[path] = wanted[path]

        wanted = _team_files(workspace, repo, remote)
        present = {path for path in {*wanted, *fetched} if (root / path).is_file()}
        equal = {path for path in present if content(path) == wanted.get(path)}
        outdated = set(filter(is_copy, present - equal))
        own = {path for path in wanted.keys() - equal - outdated if _is_taken(root / path)}
        downloads = sorted(wanted.keys() - equal - own)
        fetched |= {path: wanted[path] for path in equal if mirror}
        try:
            done = in_parallel(download, downloads, _DOWNLOADS)
            list(events.progress(done, "Fetching dives", len(downloads)))
            for path in outdated - wanted.keys():
                (root / path).unlink()
                remove_empty_folders((root / path).parent, workspace.data)
                del fetched[path]
        finally:
            write_text(record, json.dumps(fetched))
    if downloads or not mirror:
        events.message(f"Fetched {counted(len(downloads), 'file')}.")
    kept = "differs from the team's, and is kept; move it away to fetch theirs"
    events.listing([f"{path} {kept}" for path in sorted(own)], "likewise")


def _is_taken(path: Path) -> bool:
    return path.is_symlink() or path.exists()


def _team_files(workspace: Workspace, repo: Any, remote: Any) -> dict[str, str]:
    """The hash of each file, by its path in the workspace.

    A run rewrites `data.dvc` to what is here, so the committed one counts too.
    """
    from dvc_data.hashfile.hash_info import HashInfo
    from dvc_data.hashfile.tree import Tree

    committed: dict[str, str] = {}
    with suppress(FileNotFoundError):
        name = workspace.data_file.relative_to(repo.scm.root_dir).as_posix()
        committed = recorded_outputs(parse_yaml(repo.scm.get_fs("HEAD").read_text(f"/{name}")))
    working = recorded_outputs(read_yaml(workspace.data_file))

    files: dict[str, str] = {}
    for path, md5 in dict.fromkeys([*committed.items(), *working.items()]):
        if not remote.exists(md5):
            if committed.get(path) == md5:
                raise UserError(
                    f"data.dvc names a version of {path} that the remote lacks. Whoever committed "
                    "it must run: mixrformer push"
                )
        elif md5.endswith(".dir"):
            tree = Tree.load(remote, HashInfo("md5", md5))
            files |= {"/".join([path, *parts]): item.value for parts, _, item in tree}
        else:
            files[path] = md5
    for path in files:
        if Path(path).parts[0] != "data" or ".." in Path(path).parts:
            raise UserError(f"data.dvc names {path}, which is not in data/. Nothing was fetched.")
    return files


@contextmanager
def _remote(workspace: Workspace) -> Iterator[tuple[Any, Any]]:
    """DVC's repository, and the object store of its default remote."""
    with repository(workspace) as repo:
        remote = repo.cloud.get_remote(command="push").odb
        try:
            yield repo, remote
        except UserError:
            raise
        except Exception as error:  # Each kind of remote has errors of its own.
            if is_disk_full(error):
                raise
            raise UserError(
                f"The transfer stopped ({type(error).__name__}: {error}). Check the remote and "
                "its keys in .env, and run again: finished files are kept."
            ) from None


def fast_forward(workspace: Workspace) -> None:
    """Bring a worker's clone up to date with the team's. Uncommitted work is never replaced."""

    def git(*arguments: str) -> str:
        done = subprocess.run(
            ["git", *arguments], cwd=workspace.root, capture_output=True, text=True
        )
        if done.returncode:  # Its own words may show a remote's password.
            raise UserError(
                f"`git {' '.join(arguments)}` failed in the worker's clone; try it there."
            )
        return done.stdout.strip()

    git("fetch", "--quiet")
    if git("rev-list", "HEAD..@{upstream}"):
        # Each run writes these anew.
        (workspace.root / "dvc.lock").unlink(missing_ok=True)
        git("checkout", "HEAD", "--", "data.dvc", ".dvcignore")
        git("merge", "--ff-only", "@{upstream}")
