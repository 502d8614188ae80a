"""Where a workspace keeps things, with its settings and parameters."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from mixrformer.errors import UserError
from mixrformer.files import digest, locked

if TYPE_CHECKING:
    from mixrformer.params import Params
    from mixrformer.settings import Settings


@dataclass(frozen=True)
class Workspace:
    root: Path
    """Holds the data, the parameters and the stages' outputs."""

    @classmethod
    def around(cls, folder: Path | None = None) -> Workspace:
        """The workspace that holds `folder` (the current one), or else that folder itself."""
        start = (folder or Path.cwd()).resolve()
        return cls(next((path for path in (start, *start.parents) if _is_workspace(path)), start))

    @classmethod
    def require(cls) -> Workspace:
        workspace = cls.around()
        if not workspace.is_set_up:
            raise UserError(
                f"{Path.cwd()} is not in a workspace. Go to one, or make one: mixrformer init DIR"
            )
        return workspace

    @cached_property
    def home(self) -> Path:
        """Holds the registry and the state. `dvc exp run --temp` has its `root` deep inside."""
        for folder in self.root.parents:
            if folder.name == ".dvc":
                return folder.parent
        return self.root

    @property
    def is_set_up(self) -> bool:
        return _is_workspace(self.root)

    @property
    def may_have_registry(self) -> bool:
        """False spares importing MLflow."""
        if self.settings.tracking_uri or self.database.exists():
            return True
        return any(self.home.glob(".mixrformer/registry-*"))

    @cached_property
    def settings(self) -> Settings:
        from mixrformer.settings import load_settings

        # Outside a workspace, a .env is some other program's.
        return load_settings(self.home / ".env" if self.is_set_up else None)

    def params(self) -> Params:
        """Read `params.yaml`, as it is at this moment."""
        from mixrformer.params import load_params

        return load_params(self.root / "params.yaml")

    @property
    def data(self) -> Path:
        return self.root / "data"

    @property
    def data_file(self) -> Path:
        """DVC's record of `data`."""
        return self.root / "data.dvc"

    @property
    def enhanced(self) -> Path:
        return self.root / "enhanced"

    @property
    def database(self) -> Path:
        """The database of the default MLflow store. Its files are in `artifacts`."""
        return self.home / "mlflow.db"

    @property
    def artifacts(self) -> Path:
        return self.home / "mlartifacts"

    def manifest(self, name: str) -> Path:
        return self.root / "manifests" / f"{name}.parquet"

    @property
    def champion_file(self) -> Path:
        """DVC's view of the registry: see `registry.snapshot`."""
        return self.root / "manifests" / "champion.json"

    @property
    def starter(self) -> Path:
        """The starter model as this workspace first met it, whatever a later release ships."""
        return self.state("starter.safetensors")

    def report(self, name: str) -> Path:
        return self.root / "reports" / name

    def state(self, name: str) -> Path:
        """A place for caches, checkpoints, locks and backups."""
        folder = self.home / ".mixrformer"
        folder.mkdir(exist_ok=True)
        return folder / name

    def retry_mark(self, stage: str) -> Path:
        """Exists while the stage's last run has left files undone."""
        return self.state(f"retry-{digest(stage)}")

    def lock(self, name: str, holder: str) -> AbstractContextManager[None]:
        """Wait for a lock, saying for whom."""
        waiting = f"Waiting for {holder} in this workspace to finish."
        return locked(self.state(f"{name}.lock"), waiting)


def _is_workspace(folder: Path) -> bool:
    return (folder / "dvc.yaml").is_file() and (folder / "data.dvc").is_file()
