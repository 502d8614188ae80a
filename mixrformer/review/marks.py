"""The flags that people put on results: `marks.json`, by each photo's path in `data/`."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from pydantic import TypeAdapter, ValidationError

from mixrformer.errors import UserError
from mixrformer.files import read_text, write_text
from mixrformer.workspace import Workspace

Mark = Literal["good", "bad"]
_MARKS = TypeAdapter(dict[str, Mark])


def marks_file(workspace: Workspace) -> Path:
    return workspace.root / "marks.json"


def read_marks(workspace: Workspace) -> dict[str, Mark]:
    file = marks_file(workspace)
    try:
        return _MARKS.validate_json(read_text(file)) if file.exists() else {}
    except ValidationError as error:
        raise UserError(
            f"{file} cannot be read ({error.errors()[0]['msg']}). Mend it, or move it away."
        ) from None


def set_marks(workspace: Workspace, paths: Iterable[str], mark: Mark | None) -> None:
    with workspace.lock("marks", "other marks"):
        marks = read_marks(workspace) | dict.fromkeys(paths, mark)
        kept = {path: mark for path, mark in sorted(marks.items()) if mark}
        write_text(marks_file(workspace), json.dumps(kept, indent=1, ensure_ascii=False) + "\n")
