"""A training's MLflow run."""

import math
import shutil
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

from mlflow.entities import Metric, Param, RunTag

import mixrformer
from mixrformer.files import digest, file_hash
from mixrformer.model.stored import StoredModel
from mixrformer.registry.database import MODEL_FILE
from mixrformer.registry.store import Store

_PACKAGE = Path(mixrformer.__file__).parent
_RUNTIME = ["numba", "numpy", "onnxruntime", "pillow", "safetensors", "scipy"]


class Run:
    def __init__(self, store: Store, run_id: str) -> None:
        self.store, self.id = store, run_id
        self._logged_step: int | None = None

    @classmethod
    def start(cls, store: Store, tags: dict[str, str]) -> Run:
        run = store.client.create_run(store.experiment(), tags=tags | code_version())
        return cls(store, run.info.run_id)

    def log_params(self, params: Mapping[str, Any]) -> None:
        """MLflow lets no value change, so a resumed run keeps those that it began with."""
        if not self.store.client.get_run(self.id).data.params:
            logged = [Param(key, str(value)) for key, value in params.items()]
            self.store.client.log_batch(self.id, params=logged)

    @property
    def tags(self) -> dict[str, str]:
        return self.store.client.get_run(self.id).data.tags

    @property
    def metrics(self) -> dict[str, float]:
        return self.store.client.get_run(self.id).data.metrics

    def curve(self, name: str) -> dict[int, float]:
        return {m.step: m.value for m in self.store.client.get_metric_history(self.id, name)}

    def tag(self, **tags: str) -> None:
        self.store.client.log_batch(self.id, tags=[RunTag(k, v) for k, v in tags.items()])

    def set_status(self, status: str) -> None:
        if status == "RUNNING":
            self.store.client.update_run(self.id, status)
        else:
            self.store.client.set_terminated(self.id, status)

    def log(self, metrics: Mapping[str, float], step: int = 0) -> None:
        now = int(1000 * time.time())
        finite = [Metric(k, v, now, step) for k, v in metrics.items() if math.isfinite(v)]
        self.store.client.log_batch(self.id, metrics=finite)

    def log_history(self, history: list[dict[str, float]]) -> None:
        """Only the rows that the run lacks, so that a resumed run has each step once."""
        if self._logged_step is None:
            self._logged_step = max(self.curve("loss"), default=0)
        for row in history:
            if (step := int(row["step"])) > self._logged_step:
                self.log({name: value for name, value in row.items() if name != "step"}, step)
                self._logged_step = step

    @contextmanager
    def artifacts(self) -> Iterator[Path]:
        """A folder whose content is logged at the end of the block."""
        with tempfile.TemporaryDirectory() as folder:
            yield Path(folder)
            self.store.client.log_artifacts(self.id, folder)

    def log_model(self, model: StoredModel, name: str = "model") -> None:
        """Log it as a pyfunc that carries its own code, and no pickle."""
        import mlflow.pyfunc

        # Never "mixrformer" itself: that name on a package index is not ours.
        needs = _RUNTIME if all(m.graph for m in model.parts) else [*_RUNTIME, "torch"]
        with self.artifacts() as folder, tempfile.TemporaryDirectory() as scratch:
            model.save(Path(scratch) / MODEL_FILE)
            code = Path(scratch, _PACKAGE.name)
            shutil.copytree(
                _PACKAGE, code, ignore=shutil.ignore_patterns("__pycache__", "*.safetensors")
            )
            mlflow.pyfunc.save_model(
                str(folder / name),
                loader_module="mixrformer.registry.pyfunc",
                data_path=str(Path(scratch) / MODEL_FILE),
                code_paths=[str(code)],
                pip_requirements=[f"{need}=={version(need).split('+')[0]}" for need in needs],
            )


def recent_runs(store: Store, filter: str = "", limit: int = 1000) -> list[Any]:
    """The newest first."""
    if not store.exists:
        return []
    order = ["attributes.start_time DESC"]
    return store.client.search_runs([store.experiment()], filter, max_results=limit, order_by=order)


def training_code() -> str:
    """A digest of the code that decides a candidate's weights."""
    return _code_digest(_PACKAGE / "model", _PACKAGE / "training")


def _code_digest(*folders: Path) -> str:
    return digest(sorted(file_hash(path) for folder in folders for path in folder.rglob("*.py")))


def code_version() -> dict[str, str]:
    tags = {"code_version": mixrformer.__version__, "code_digest": _code_digest(_PACKAGE)}
    tags["training_code"] = training_code()
    if (_PACKAGE.parent / ".git").exists():
        from dulwich.repo import Repo

        with Repo(str(_PACKAGE.parent)) as checkout, suppress(KeyError):  # No commit yet.
            tags["mlflow.source.git.commit"] = checkout.head().decode()
    return tags
