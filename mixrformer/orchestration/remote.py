"""Sharing dives through a DVC remote, straight from and to `data/`.

`dvc push` and `dvc pull` go through the cache, and handle cached outputs alone.
"""

import os
import subprocess
from typing import Any

from mixrformer import events
from mixrformer.data.inventory import Inventory, check_known_dives
from mixrformer.data.splitting.ledger import read_ledger, write_ledger
from mixrformer.errors import UserError
from mixrformer.files import remove_empty_folders, written_whole
from mixrformer.orchestration.dvc import repository, reproduce
from mixrformer.orchestration.remote_store import RemoteStore, opened_remote
from mixrformer.orchestration.tracking import recorded_outputs, track_data
from mixrformer.orchestration.yaml_files import read_yaml
from mixrformer.parallel import in_parallel
from mixrformer.text import counted
from mixrformer.workspace import Workspace

_DOWNLOADS = 8  # At once.


def is_configured(workspace: Workspace) -> bool:
    with repository(workspace) as repo:
        return bool(repo.config["core"].get("remote"))


def push(workspace: Workspace) -> None:
    """Record `data/` in `data.dvc`, and upload the splits and what the remote lacks."""
    track_data(workspace, Inventory.take(workspace.data))
    reproduce(workspace, "data.dvc")
    outputs = recorded_outputs(read_yaml(workspace.data_file))
    with opened_remote(workspace) as remote:
        for md5 in remote.committed().values():
            if md5 not in (*remote.synced, *outputs.values()) and remote.holder(md5) is not None:
                raise UserError(
                    "The committed data.dvc names dives that were never fetched here, and a push "
                    "would drop them for the whole team. First run: mixrformer pull"
                )
        sent = sum(_upload(remote, path, md5) for path, md5 in outputs.items())
        if workspace.manifest("splits").exists() and read_ledger(workspace):
            remote.send_splits()
    events.message(f"Pushed {counted(sent, 'file')}. Commit data.dvc, to share them.")


def _upload(remote: RemoteStore, path: str, md5: str) -> int:
    """Send one output. Returns how many of its files the remote lacked."""
    from dvc_data.hashfile.build import build
    from dvc_data.hashfile.transfer import transfer

    repo, place = remote.repo, str(remote.workspace.root / path)
    files, _, found = build(repo.cache.local, place, repo.fs, "md5", ignore=repo.dvcignore)
    if found.hash_info.value != md5:
        raise UserError(f"{path} is still changing. Push again when the copy is done.")
    with events.activity(f"Uploading {path}"):
        result = transfer(files, remote.objects, {found.hash_info}, shallow=False)
    if result.failed:
        failed = counted(len(result.failed), "file")
        raise UserError(f"{failed} of {path} could not be uploaded. Push again.")
    remote.synced.append(md5)
    return sum(not item.isdir for item in result.transferred)


def pull(workspace: Workspace, mirror: bool = False) -> None:
    """Fetch the files that `data.dvc` names; and the team's splits, if there are none here.

    Only a copy that an earlier pull fetched is ever replaced or removed, and only while the
    remote holds it. In a `mirror`, each file that equals the team's counts as such a copy.
    """
    from dvc_data.hashfile.hash import file_md5, hash_file

    def content(path: str) -> str | None:
        return hash_file(str(root / path), remote.repo.fs, "md5", remote.repo.state)[1].value

    def is_copy(path: str) -> bool:
        return fetched.get(path) == content(path) and remote.holder(fetched[path]) is not None

    def download(path: str) -> None:
        store = stores[path]
        with written_whole(root / path) as partial:
            store.fs.get_file(store.oid_to_path(wanted[path]), str(partial))
            if file_md5(str(partial)) != wanted[path]:
                raise UserError(f"The remote's copy of {path} is damaged.")
        fetched[path] = wanted[path]

    check_known_dives(workspace, Inventory.take(workspace.data))
    with opened_remote(workspace) as remote:
        root, fetched, outputs = workspace.root, remote.fetched, _shared_outputs(remote)
        wanted: dict[str, str] = {}
        stores: dict[str, Any] = {}
        for (path, md5), store in outputs.items():
            wanted |= (files := remote.files(path, md5, store))
            stores |= dict.fromkeys(files, store)

        present = {path for path in {*wanted, *fetched} if (root / path).is_file()}
        equal = {path for path in present if content(path) == wanted.get(path)}
        outdated = set(filter(is_copy, present - equal))
        own = {path for path in wanted.keys() - equal - outdated if os.path.lexists(root / path)}
        downloads, dropped = sorted(wanted.keys() - equal - own), sorted(outdated - wanted.keys())
        if mirror:
            fetched |= {path: wanted[path] for path in equal}
        done = in_parallel(download, downloads, _DOWNLOADS)
        list(events.progress(done, "Fetching dives", len(downloads)))
        for path in dropped:
            (root / path).unlink()
            remove_empty_folders((root / path).parent, workspace.data)
            del fetched[path]
        remote.synced += [md5 for _, md5 in outputs]
        if not read_ledger(workspace) and (splits := remote.splits()):
            write_ledger(workspace, splits)

    if downloads or not mirror:
        events.message(f"Fetched {counted(len(downloads), 'file')}.")
    kept = "differs from the team's, and is kept; move it away to fetch theirs"
    events.listing([f"{path} {kept}" for path in sorted(own)], "kept likewise")
    removed = "was dropped by the team, so our copy is removed; the remote keeps it"
    events.listing([f"{path} {removed}" for path in dropped], "removed likewise")


def _shared_outputs(remote: RemoteStore) -> dict[tuple[str, str], Any]:
    """The store of each committed output, by its path and hash; then of those pushed since."""
    committed = remote.committed()
    working = recorded_outputs(read_yaml(remote.workspace.data_file))
    stores = {
        (path, md5): remote.holder(md5) for path, md5 in [*committed.items(), *working.items()]
    }
    for path, md5 in committed.items():
        if stores[path, md5] is None:
            raise UserError(
                f"data.dvc names a version of {path} that the remote lacks. If the remote is on "
                "another disk, plug that in. Or else whoever committed it must run: mixrformer push"
            )
    return {output: store for output, store in stores.items() if store is not None}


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
