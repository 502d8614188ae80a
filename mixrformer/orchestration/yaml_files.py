"""Changing DVC's files, with their comments and their order kept."""

import io
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError

from mixrformer.errors import UserError
from mixrformer.files import read_text, write_text


def parse_yaml(text: str) -> Any:
    return YAML().load(text)


def read_yaml(path: Path) -> Any:
    """`dvc.yaml` or `data.dvc`. DVC itself checks what lies under the top level."""
    text = read_text(path)
    if path.name == "data.dvc" and "<<<<<<<" in text:
        raise UserError(
            "data.dvc has a git conflict, as two people shared dives at once. Run `git checkout "
            "--theirs data.dvc` and commit; then `mixrformer pull`, `mixrformer push`, and commit."
        )
    try:
        document = parse_yaml(text)
    except YAMLError as error:
        raise UserError(f"{path.name} is not valid YAML: {error}") from None
    section, kind = ("outs", list) if path.suffix == ".dvc" else ("stages", dict)
    if not isinstance(document, dict) or not isinstance(document.get(section), kind):
        raise UserError(f"{path.name} has no `{section}:`. Mend it, or restore it from git.")
    return document


def write_yaml(path: Path, document: Any, indent_lists: bool = False) -> None:
    yaml, text = YAML(), io.StringIO()
    if indent_lists:
        yaml.indent(sequence=4, offset=2)
    yaml.dump(document, text)
    write_text(path, text.getvalue())
