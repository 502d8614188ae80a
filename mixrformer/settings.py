"""What does not change results: addresses, device and threads, from the environment or `.env`."""

import io
import os
from pathlib import Path
from typing import Literal

from dotenv.parser import parse_stream
from pydantic import Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from mixrformer.errors import UserError
from mixrformer.files import read_text
from mixrformer.parallel import cores
from mixrformer.params import describe


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="MIXRFORMER_", env_ignore_empty=True, frozen=True)

    device: Literal["auto", "cpu", "cuda", "mps"] = "auto"
    threads: int = Field(default_factory=cores, ge=1)
    torchrun: str = ""
    """Arguments for torchrun, such as `--standalone --nproc-per-node 4`."""
    settle_seconds: float = Field(default=60, ge=0)
    """How long a dive must lie unchanged before a scheduled run takes it."""
    webhook_url: SecretStr | None = None
    work_pool: str = ""
    mlflow_ui_url: str = "http://127.0.0.1:5000"


def load_settings(root: Path) -> Settings:
    """Also exports `.env`, for MLflow, Prefect and DVC to see. The environment wins over it."""
    file = root / ".env"
    for line in parse_stream(io.StringIO(read_text(file) if file.is_file() else "")):
        if line.error or "\0" in line.original.string:
            raise UserError(f"{file}, line {line.original.line}: expected NAME=value, in UTF-8.")
        if line.key and line.value:
            os.environ.setdefault(line.key, line.value)
    known = [f"MIXRFORMER_{name.upper()}" for name in Settings.model_fields]
    for name in os.environ:
        if name.upper().startswith("MIXRFORMER_") and name.upper() not in known:
            raise UserError(f"There is no setting {name}. Known: {', '.join(known)}.")
    try:
        return Settings()
    except ValidationError as error:
        raise UserError(f"A MIXRFORMER_ setting is wrong. {describe(error)}") from None
