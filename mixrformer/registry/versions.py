"""The registered model: its versions, its champion, and what is recorded about each."""

import json
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mixrformer.errors import UserError
from mixrformer.model.stored import StoredModel
from mixrformer.registry.database import ALIAS, MODEL_FILE, NAME
from mixrformer.registry.store import MlflowException, Store

PROMOTED, REJECTED = "promoted", "rejected"


@dataclass(frozen=True)
class Version:
    number: int
    run_id: str
    tags: dict[str, str]

    @property
    def simulated(self) -> bool:
        return self.tags.get("simulated") == "true"


class Registry:
    def __init__(self, store: Store) -> None:
        self.store = store

    @contextmanager
    def changing(self) -> Iterator[None]:
        """Held from reading the champion to replacing it: aliases have no compare-and-swap."""
        with self.store.workspace.lock("registry", "another promotion or rollback"):
            yield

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

    def of_run(self, run_id: str) -> Version | None:
        return next(iter(self.versions(f" and run_id = '{run_id}'")), None)

    @contextmanager
    def artifact(self, version: Version, path: str) -> Iterator[Path]:
        with tempfile.TemporaryDirectory() as folder:
            try:
                file = self.store.client.download_artifacts(version.run_id, path, folder)
            except (MlflowException, OSError) as error:
                raise UserError(
                    f"The files of version {version.number} cannot be read ({error}). Restore the "
                    "artifact store (mlartifacts/, by default) from a backup."
                ) from None
            yield Path(file)

    def load(self, version: Version) -> StoredModel:
        with self.artifact(version, f"model/data/{MODEL_FILE}") as file:
            return StoredModel.load(file)

    def register(self, run_id: str, tags: dict[str, str]) -> Version:
        """Of the model that the run has logged."""
        self._ensure_model()
        source = f"{self.store.client.get_run(run_id).info.artifact_uri}/model"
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
                "Restore them from a backup (mlflow.db and mlartifacts/, by default), or start "
                "again without them: mixrformer new-lineage"
            )
        return model
