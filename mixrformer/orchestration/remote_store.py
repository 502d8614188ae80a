"""The dives on a DVC remote, and what this clone remembers of them."""

import json
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import Any

from mixrformer.data.manifests import Placement, read_manifest
from mixrformer.errors import UserError, is_disk_full
from mixrformer.files import digest, write_text
from mixrformer.orchestration.dvc import repository
from mixrformer.orchestration.tracking import recorded_outputs
from mixrformer.orchestration.yaml_files import parse_yaml
from mixrformer.workspace import Workspace


class RemoteStore:
    """Objects are named by their MD5, as `data.dvc` has it. A folder's object lists its files."""

    def __init__(self, workspace: Workspace, repo: Any) -> None:
        from dvc_data.hashfile.db import get_odb

        self.workspace, self.repo = workspace, repo
        remote = repo.cloud.get_remote(command="push")
        # Apart from DVC's own objects: `dvc gc --cloud` removes all of those that no cached output
        # uses. What `dvc push` put there is still read.
        folder = remote.fs.join(remote.path, "dives")
        self.objects = get_odb(remote.fs, folder, hash_name="md5", **remote.config)
        self._splits = remote.fs.join(folder, "splits.parquet")
        self._stores = self.objects, remote.odb

        self.memory = workspace.state(f"remote-{digest(remote.path)}.json")
        remembered = {}
        with suppress(OSError, ValueError):
            remembered = json.loads(self.memory.read_bytes())
        self.synced: list[str] = remembered.get("synced", [])
        """The hashes of the outputs that this clone has pushed or pulled."""
        self.fetched: dict[str, str] = remembered.get("fetched", {})
        """The hash of each file that is a copy from the remote, by its path in the workspace."""

    def remember(self) -> None:
        synced = list(dict.fromkeys(self.synced))
        write_text(self.memory, json.dumps({"synced": synced, "fetched": self.fetched}))

    def holder(self, md5: str) -> Any:
        """The object store that has it, or None."""
        return next((store for store in self._stores if store.exists(md5)), None)

    def send_splits(self) -> None:
        self.objects.fs.put_file(str(self.workspace.manifest("splits")), self._splits)

    def splits(self) -> list[Placement]:
        """The ledger of whoever pushed last."""
        if not self.objects.fs.exists(self._splits):
            return []
        with tempfile.TemporaryDirectory() as folder:
            self.objects.fs.get_file(self._splits, f"{folder}/the team's splits.parquet")
            return read_manifest(Path(folder, "the team's splits.parquet"), Placement)

    def committed(self) -> dict[str, str]:
        """The outputs of `data.dvc` in git's HEAD. A run rewrites the file to what is here."""
        name = self.workspace.data_file.relative_to(self.repo.scm.root_dir).as_posix()
        with suppress(FileNotFoundError):
            return recorded_outputs(parse_yaml(self.repo.scm.get_fs("HEAD").read_text(f"/{name}")))
        return {}

    def files(self, path: str, md5: str, store: Any) -> dict[str, str]:
        """The hash of each file of one output, by its path in the workspace."""
        from dvc_data.hashfile.hash_info import HashInfo
        from dvc_data.hashfile.tree import Tree

        files = {path: md5}
        if md5.endswith(".dir"):
            tree = Tree.load(store, HashInfo("md5", md5))
            files = {"/".join([path, *parts]): item.value for parts, _, item in tree}
        for file in map(PurePosixPath, files):
            if file.parts[0] != "data" or ".." in file.parts:
                raise UserError(f"data.dvc names {file}, which is not in data/.")
        return files


@contextmanager
def opened_remote(workspace: Workspace) -> Iterator[RemoteStore]:
    """The default remote, with plain messages for its failures."""
    with repository(workspace) as repo:
        remote = RemoteStore(workspace, repo)
        try:
            if remote.synced and all(remote.holder(md5) is None for md5 in remote.synced[::-1]):
                raise UserError(
                    "The remote has none of the dives that it had. If it is on another disk, plug "
                    f"that in. To fill an empty remote afresh, first delete {remote.memory}"
                )
            yield remote
        except UserError:
            raise
        except Exception as error:  # Each kind of remote has errors of its own.
            if is_disk_full(error):
                raise
            raise UserError(
                f"The transfer stopped ({type(error).__name__}: {error}). Check the remote and "
                "its keys in .env, and run again: finished files are kept."
            ) from None
        finally:
            remote.remember()
