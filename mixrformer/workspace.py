"""Where a workspace keeps things."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from mixrformer.errors import UserError

if TYPE_CHECKING:
    from mixrformer.params import Params
    from mixrformer.settings import Settings


@dataclass(frozen=True)
class Workspace:
    root: Path
    """Holds the data, the parameters and the stages' outputs."""
    home: Path
    """Holds the registry and the state. It differs from `root` under `dvc exp run --temp`."""

    @classmethod
    def around(cls, folder: Path | None = None) -> "Workspace":
        """The workspace that holds `folder` (the current one), or else that folder itself."""
        start = (folder or Path.cwd()).resolve()
        root = next((path for path in (start, *start.parents) if _is_workspace(path)), start)
        home = Path(os.environ.get("DVC_ROOT", root)).resolve()
        return cls(root, home if root.is_relative_to(home / ".dvc") else root)

    @classmethod
    def require(cls) -> "Workspace":
        workspace = cls.around()
        if not workspace.is_set_up:
            raise UserError(
                f"{Path.cwd()} is not in a workspace. Go to one, or make one: mixrformer init DIR"
            )
        return workspace

    @property
    def is_set_up(self) -> bool:
        return _is_workspace(self.root)

    @property
    def may_have_registry(self) -> bool:
        """False spares importing MLflow."""
        if "MLFLOW_TRACKING_URI" in os.environ or self.database.exists():
            return True
        return any(self.home.glob(".mixrformer/registry-*"))

    def settings(self) -> "Settings":
        from mixrformer.settings import load_settings

        # Outside a workspace, a .env is some other program's.
        return load_settings(self.home / ".env" if self.is_set_up else None)

    def params(self) -> "Params":
        from mixrformer.params import load_params

        return load_params(self.root / "params.yaml")

    @property
    def data(self) -> Path:
        return self.root / "data"

    @property
    def enhanced(self) -> Path:
        return self.root / "enhanced"

    @property
    def database(self) -> Path:
        """With `artifacts`, the default MLflow store."""
        return self.home / "mlflow.db"

    @property
    def artifacts(self) -> Path:
        return self.home / "mlartifacts"

    def manifest(self, name: str) -> Path:
        return self.root / "manifests" / f"{name}.parquet"

    def report(self, name: str) -> Path:
        return self.root / "reports" / name

    def state(self, name: str) -> Path:
        """A place for caches, checkpoints and locks."""
        folder = self.home / ".mixrformer"
        folder.mkdir(exist_ok=True)
        return folder / name

    @contextmanager
    def lock(self, name: str, holder: str) -> Iterator[None]:
        """Wait for a lock, saying for whom. The system frees it when its holder dies."""
        from filelock import FileLock, Timeout

        from mixrformer import events

        lock = FileLock(self.state(f"{name}.lock"))
        try:
            lock.acquire(timeout=0.5)
        except Timeout:
            events.message(f"Waiting for {holder} in this workspace to finish.")
            lock.acquire()
        try:
            yield
        finally:
            lock.release()


def _is_workspace(folder: Path) -> bool:
    return (folder / "dvc.yaml").is_file() and (folder / "data.dvc").is_file()
