"""Underwater picture enhancement. `Enhancer` is the Python interface."""

import os
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mixrformer.enhancer import Enhancer

__all__ = ["Enhancer"]
__version__ = "0.9.0"

# Libraries read these on import, and child processes inherit them: nothing phones home.
for _name, _value in {
    "DO_NOT_TRACK": "1",
    "DVC_NO_ANALYTICS": "1",
    "GX_ANALYTICS_ENABLED": "false",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "ORT_DISABLE_TELEMETRY": "1",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
}.items():
    os.environ.setdefault(_name, _value)


def __getattr__(name: str) -> Any:
    if name != "Enhancer":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from mixrformer.enhancer import Enhancer

    return Enhancer
