"""The registered model: its versions, its champion, and what is recorded about each."""

import json
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mixrformer import events
from mixrformer.errors import UserError
from mixrformer.model.stored import StoredModel
from mixrformer.registry import recovery
from mixrformer.registry.database import ALIAS, MODEL_FILE, NAME
from mixrformer.registry.snapshot import Snapshot, mark_stale, note_change, write_snapshot
from mixrformer.registry.store import MlflowException, Store

PROMOTED, REJECTED, PASSED = "promoted", "rejected", "passed"
"""The gate's outcomes. An experiment that would have been promoted has passed."""
FOLDER_TAG = "folder"
"""Where among its run's files a version's model lies."""
NEW_LINEAGE, RETRAIN = "new_lineage", "retrain"
"""The notes in which people ask for a training."""
_UNREADABLE = (MlflowException, OSError, UserError)


@dataclass(frozen=True)
class Version:
    number: int
    run_id: str
    tags: dict[str, str]

    @property
    def simulated(self) -> bool:
        return self.tags.get("simulated") == "true"

    @property
    def ids(self) -> list[str]:
        """Those of the shared model and of each look."""
        return self.tags.get("look_ids", self.tags.get("model_id", "")).split()


class Registry:
    def __init__(self, store: Store) -> None:
        self.store = store

    @contextmanager
    def changing(self) -> Iterator[None]:
        """Held from reading the champion to replacing it: aliases have no compare-and-swap."""
        with self.store.workspace.lock("registry", "another promotion or rollback"):
            yield
            note_change(self.store.workspace, self.snapshot())
            self.back_up()

    def publish(self) -> None:
        """End the `train` stage: write its output for DVC, and back up what it has done."""
        with self.store.workspace.lock("registry", "another promotion or rollback"):
            write_snapshot(self.store.workspace, self.snapshot())
            if self.store.workspace.settings.experiment:
                mark_stale(self.store.workspace)
            self.back_up()

    def refresh(self) -> None:
        """Show DVC what was changed elsewhere, such as in MLflow's pages or by another clone."""
        with self.changing():
            if self.store.exists:
                self.store.experiment()

    def snapshot(self) -> Snapshot:
        champion = self.champion()
        return {
            "version": champion and champion.number,
            "model_id": champion and champion.tags.get("model_id"),
            **{request: self.note(request).get("at") for request in (NEW_LINEAGE, RETRAIN)},
        }

    def back_up(self) -> None:
        """The default store's database, and its champion's files. A team backs up its own."""
        if not self.store.is_default or not self._model():
            return
        recovery.back_up_database(self.store.workspace)
        if champion := self.champion():
            with suppress(UserError):  # What is damaged is not backed up. Its next use says so.
                self.load(champion)
                recovery.back_up_files(self.store.workspace, champion.run_id)

    def champion_number(self) -> int | None:
        model = self._model()
        return int(model.aliases[ALIAS]) if model and ALIAS in model.aliases else None

    def champion(self) -> Version | None:
        number = self.champion_number()
        return self.version(number) if number else None

    def version(self, number: int) -> Version:
        found = self.versions(f" and version_number = {number}") if number < 2**31 else []
        if not found:
            raise UserError(f"There is no version {number}. List them with: mixrformer models")
        return found[0]

    def versions(self, condition: str = "") -> list[Version]:
        if not self._model():
            return []
        found, token, wanted = [], None, f"name = '{NAME}'{condition}"
        while token != "":
            page = self.store.client.search_model_versions(wanted, 1000, None, token)
            found += [Version(int(v.version), v.run_id or "", dict(v.tags)) for v in page]
            token = page.token or ""
        return sorted(found, key=lambda version: version.number)

    def numbers_by_id(self) -> dict[str, int]:
        """The latest version that holds each model."""
        return {v.tags["model_id"]: v.number for v in self.versions() if "model_id" in v.tags}

    def of_run(self, run_id: str) -> Version | None:
        """The latest."""
        return next(reversed(self.versions(f" and run_id = '{run_id}'")), None)

    def read[T](self, version: Version, path: str, parse: Callable[[Path], T]) -> T:
        return self.read_run(version.run_id, path, parse, f"version {version.number}")

    def read_run[T](self, run_id: str, path: str, parse: Callable[[Path], T], whose: str = "") -> T:
        """One of a run's files. A missing or damaged one is restored, if it is backed up."""
        whose = whose or f"run {run_id}"
        with suppress(*_UNREADABLE):
            return self._read(run_id, path, parse)
        self.store.client.get_run(run_id)  # If the store has stopped answering, that is the cause.
        restored = self.store.is_default and recovery.restore_files(self.store.workspace, run_id)
        try:
            value = self._read(run_id, path, parse)
        except _UNREADABLE:
            raise UserError(
                f"The file {path} of {whose} is missing or damaged. Restore the "
                "artifact store (mlartifacts/, by default) from a backup; or train a model to "
                "take its place: mixrformer new-lineage"
            ) from None
        if restored:
            events.message(f"The files of {whose} are restored from a backup.")
        return value

    def _read[T](self, run_id: str, path: str, parse: Callable[[Path], T]) -> T:
        with tempfile.TemporaryDirectory() as folder:
            return parse(Path(self.store.client.download_artifacts(run_id, path, folder)))

    def load(self, version: Version) -> StoredModel:
        folder = version.tags.get(FOLDER_TAG, "model")
        return self.read(version, f"{folder}/data/{MODEL_FILE}", StoredModel.load)

    def register(self, run_id: str, tags: dict[str, str]) -> Version:
        """Make a version of the model that the run has logged."""
        self._ensure_model()
        artifacts = self.store.client.get_run(run_id).info.artifact_uri
        source = f"{artifacts}/{tags.get(FOLDER_TAG, 'model')}"
        created = self.store.client.create_model_version(NAME, source, run_id, tags)
        return self.version(int(created.version))

    def tag(self, version: Version, **tags: str) -> None:
        for key, value in tags.items():
            self.store.client.set_model_version_tag(NAME, str(version.number), key, value)

    def describe(self, version: Version, text: str) -> None:
        self.store.client.update_model_version(NAME, str(version.number), text)

    def set_champion(self, version: Version | None) -> None:
        if version:
            self.store.client.set_registered_model_alias(NAME, ALIAS, str(version.number))
        else:
            self.store.client.delete_registered_model_alias(NAME, ALIAS)

    def note(self, key: str) -> dict[str, str]:
        """Notes are kept on the registered model, where every clone sees them."""
        model = self._model()
        return json.loads(model.tags.get(key, "{}")) if model else {}

    def set_note(self, key: str, note: dict[str, str]) -> None:
        self._ensure_model()
        self.store.client.set_registered_model_tag(NAME, key, json.dumps(note))

    def _ensure_model(self) -> None:
        if not self._model():
            self.store.client.create_registered_model(NAME)
            self._model()

    def _model(self) -> Any:
        """MLflow's entry, or None if nothing was ever registered."""
        model = None
        try:
            model = self.store.client.get_registered_model(NAME) if self.store.exists else None
        except MlflowException as error:
            if error.error_code != "RESOURCE_DOES_NOT_EXIST":
                raise
        marker = self.store.marker
        if model and self.store.workspace.is_set_up and not marker.exists():
            self.store.workspace.state(marker.name).touch()
        if not model and marker.exists():
            raise UserError(
                f"This workspace has registered models in {self.store.shown}, and they are gone. "
                "Restore them from a backup (mlflow.db and mlartifacts/, by default; an empty "
                "mlartifacts/ is filled from ours), or start again: mixrformer new-lineage"
            )
        return model
