"""Importing an optional dependency."""

from importlib import import_module
from types import ModuleType

from mixrformer.errors import UserError


def library(module: str, extra: str) -> ModuleType:
    try:
        return import_module(module)
    except ImportError:
        raise UserError(
            f'reading it needs the {extra} extra: run pip install ".[{extra}]" in '
            "MixRformer's folder"
        ) from None
