"""How the latest run came out, from the reports that it left."""

import json
from contextlib import suppress
from dataclasses import dataclass

from mixrformer.errors import FILE_ERRORS
from mixrformer.files import read_text
from mixrformer.registry.snapshot import is_marked_stale
from mixrformer.workspace import Workspace


@dataclass(frozen=True)
class Outcome:
    verdict: str
    """As in `reports/metrics.json`."""
    headline: str
    has_failed_files: bool
    is_overtaken: bool
    """The champion has changed since, so the results are another model's."""


def latest_outcome(workspace: Workspace) -> Outcome | None:
    with suppress(*FILE_ERRORS, ValueError, KeyError):
        headline = read_text(workspace.report("training.txt")).partition("\n")[0]
        return Outcome(
            json.loads(workspace.report("metrics.json").read_bytes())["verdict"],
            headline.removeprefix("Nothing new to train. "),
            any(workspace.retry_mark(stage).exists() for stage in ("ingest", "enhance")),
            is_marked_stale(workspace),
        )
    return None
