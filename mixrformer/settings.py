"""What does not change results: addresses, device and threads, from the environment or `.env`."""

import difflib
import io
import os
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Literal

from dotenv.parser import parse_stream
from pydantic import BaseModel, ConfigDict, Field, PrivateAttr, SecretStr, ValidationError

from mixrformer.errors import UserError
from mixrformer.files import read_text
from mixrformer.parallel import cores
from mixrformer.params import AnyCase, describe

_PREFIX = "MIXRFORMER_"
_LOOPBACK = "127.0.0.1,localhost"
_exporting = threading.RLock()


class Settings(BaseModel):
    """Each field is the variable of its name after `MIXRFORMER_`."""

    model_config = ConfigDict(frozen=True)

    device: Annotated[Literal["auto", "cpu", "cuda", "mps"], AnyCase] = "auto"
    """Where torch runs."""
    threads: int = Field(default_factory=cores, ge=1)
    """How many pictures are worked on at once, and torch's threads."""
    torchrun: str = ""
    """Arguments for torchrun, such as `--standalone --nproc-per-node 4`."""
    settle_seconds: float = Field(default=60, ge=0)
    """How long a dive must lie unchanged before a scheduled run takes it."""
    webhook_url: SecretStr | None = None
    """Hears of verdicts and failures."""
    work_pool: str = ""
    """The Prefect work pool that runs the schedule. Empty runs it in the command itself."""
    mlflow_ui_url: str = "http://127.0.0.1:5000"
    """Where links to runs point, with the default store."""

    _variables: dict[str, str] = PrivateAttr(default_factory=dict)

    @property
    def variables(self) -> Mapping[str, str]:
        """The whole environment that MLflow, Prefect and DVC are to see."""
        return self._variables

    @property
    def tracking_uri(self) -> str | None:
        """The team's MLflow store, if the workspace does not use its own."""
        return self._variables.get("MLFLOW_TRACKING_URI") or None

    @property
    def experiment(self) -> str | None:
        """The name of the `dvc exp run` that this process is a stage of."""
        return self._variables.get("DVC_EXP_NAME") or None

    @property
    def prefect_url(self) -> str | None:
        """The team's Prefect server, if the workspace does not start its own."""
        return self._variables.get("PREFECT_API_URL") or None


def load_settings(env_file: Path | None) -> Settings:
    """The environment wins over `env_file`, and is not changed."""
    variables = (_read(env_file) if env_file else {}) | dict(os.environ)
    for name in ("NO_PROXY", "no_proxy"):  # A proxy cannot reach the servers on this machine.
        others = variables.get(name, variables.get(name.swapcase(), ""))
        if others != "*" and _LOOPBACK not in others:
            variables[name] = f"{others},{_LOOPBACK}".removeprefix(",")

    ours = {}
    for name in filter(lambda name: name.upper().startswith(_PREFIX), variables):
        given = name[len(_PREFIX) :].lower()
        close = difflib.get_close_matches(given, Settings.model_fields, 1, 0.75)
        if close and close != [given]:
            raise UserError(
                f"There is no setting {name}. Did you mean {_PREFIX}{close[0].upper()}?"
            )
        if variables[name]:
            ours[given] = variables[name]
    try:
        settings = Settings.model_validate(ours)
    except ValidationError as error:
        raise UserError(f"A MIXRFORMER_ setting is wrong. {describe(error)}") from None
    settings._variables = variables
    return settings


def _read(env_file: Path) -> dict[str, str]:
    if not env_file.exists() and env_file.with_name(".env.txt").exists():
        raise UserError(f"{env_file}.txt has gained an extension from its editor. Name it .env")
    values: dict[str, str] = {}
    for line in parse_stream(io.StringIO(read_text(env_file) if env_file.is_file() else "")):
        if line.error or "\0" in line.original.string:
            raise UserError(
                f"{env_file}, line {line.original.line}: expected NAME=value, in UTF-8."
            )
        if line.key and line.value:
            values.setdefault(line.key, line.value)
    return values


@contextmanager
def exported(settings: Settings) -> Iterator[None]:
    """Libraries take their credentials from the process's environment alone: lend it to them."""
    with _exporting:
        changed = {k: os.environ.get(k) for k, v in settings.variables.items() if os.getenv(k) != v}
        os.environ.update(settings.variables)
        try:
            yield
        finally:
            for name, before in changed.items():
                if before is None:
                    del os.environ[name]
                else:
                    os.environ[name] = before
