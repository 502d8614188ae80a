"""What does not change results: addresses, device and threads, from the environment or `.env`."""

import difflib
import io
import os
from pathlib import Path
from typing import Annotated, Literal

from dotenv.parser import parse_stream
from pydantic import Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from mixrformer.errors import UserError
from mixrformer.files import read_text
from mixrformer.parallel import cores
from mixrformer.params import AnyCase, describe

_PREFIX = "MIXRFORMER_"


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix=_PREFIX, env_ignore_empty=True, frozen=True)

    device: Annotated[Literal["auto", "cpu", "cuda", "mps"], AnyCase] = "auto"
    threads: int = Field(default_factory=cores, ge=1)
    torchrun: str = ""
    """Arguments for torchrun, such as `--standalone --nproc-per-node 4`."""
    settle_seconds: float = Field(default=60, ge=0)
    """How long a dive must lie unchanged before a scheduled run takes it."""
    webhook_url: SecretStr | None = None
    work_pool: str = ""
    mlflow_ui_url: str = "http://127.0.0.1:5000"


def load_settings(env_file: Path | None) -> Settings:
    """Also exports `env_file`, for MLflow, Prefect and DVC to see. The environment wins over it."""
    if env_file and not env_file.exists() and env_file.with_name(".env.txt").exists():
        raise UserError(f"{env_file}.txt has gained an extension from its editor. Name it .env")
    text = read_text(env_file) if env_file and env_file.is_file() else ""
    for line in parse_stream(io.StringIO(text)):
        if line.error or "\0" in line.original.string:
            raise UserError(
                f"{env_file}, line {line.original.line}: expected NAME=value, in UTF-8."
            )
        if line.key and line.value:
            os.environ.setdefault(line.key, line.value)
    for name in filter(lambda name: name.upper().startswith(_PREFIX), os.environ):
        given = name[len(_PREFIX) :].lower()
        close = difflib.get_close_matches(given, Settings.model_fields, 1, 0.75)
        if close and close != [given]:
            raise UserError(
                f"There is no setting {name}. Did you mean {_PREFIX}{close[0].upper()}?"
            )
    try:
        return Settings()
    except ValidationError as error:
        raise UserError(f"A MIXRFORMER_ setting is wrong. {describe(error)}") from None
