"""What became of each file of a batch, for the terminal and for the report."""

from collections import defaultdict
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from mixrformer.pictures.findings import PART_OF_NOTES, PREVIEWS, SENSOR_DATA, Findings
from mixrformer.text import counted

_USUAL_LOSSES = {PREVIEWS, SENSOR_DATA, PART_OF_NOTES}
_MOST_NAMED = 10  # With only those, which nearly every camera's photo has.


class Outcome(StrEnum):
    ENHANCED = "enhanced"
    UP_TO_DATE = "already done"
    EDITED = "kept as edited"
    A_RESULT = "a result"
    A_TWIN = "a twin"
    NOT_A_PICTURE = "not a picture"
    REFUSED = "refused"


_IN_COUNTS = {
    Outcome.UP_TO_DATE: "already done",
    Outcome.EDITED: "kept as edited",
    Outcome.A_RESULT: "left out as results themselves",
    Outcome.A_TWIN: "left out as twins",
    Outcome.NOT_A_PICTURE: "not pictures",
    Outcome.REFUSED: "failed",
}


class Entry(NamedTuple):
    source: Path
    outcome: Outcome
    result: Path | None = None
    reason: str = ""
    """Why it has no result; if it is refused, with the remedy."""
    findings: Findings = Findings()

    @property
    def detail(self) -> str:
        damage = self.findings.damage and f"the original is damaged: {self.findings.damage}"
        lost = self.findings.lost and f"not kept: {'; '.join(self.findings.lost)}"
        return "; ".join(str(part) for part in (self.reason, damage, lost) if part)


@dataclass
class Tally:
    entries: list[Entry] = field(default_factory=list)
    """One for each file."""

    def of(self, *outcomes: Outcome) -> list[Entry]:
        return [entry for entry in self.entries if entry.outcome in outcomes]

    @property
    def failures(self) -> list[str]:
        return [f"{entry.source}: {entry.reason}" for entry in self.of(Outcome.REFUSED)]

    @property
    def edits(self) -> list[str]:
        return [
            f"{e.result} was edited or damaged, and is kept; move or delete it to have it redone"
            for e in self.of(Outcome.EDITED)
        ]

    @property
    def remarks(self) -> list[str]:
        """On the files that were left out or are damaged, and on all that their results lack."""
        lines, groups, usual = [], defaultdict(list), set()
        for entry in self.entries:
            if entry.findings.damage:
                lines.append(
                    f"{entry.source} is damaged: {entry.findings.damage}. "
                    "The rest is saved; copy it again if you can."
                )
            if entry.outcome in (Outcome.A_RESULT, Outcome.A_TWIN, Outcome.NOT_A_PICTURE):
                groups[f"Left out, as {entry.reason}"].append(str(entry.source))
            elif entry.findings.lost:
                heading = f"Not kept: {'; '.join(entry.findings.lost)}. From"
                groups[heading].append(str(entry.source))
                if _USUAL_LOSSES.issuperset(entry.findings.lost):
                    usual.add(heading)
        for heading, names in groups.items():
            if heading in usual and len(names) > _MOST_NAMED:
                names = [counted(len(names), "file")]
            lines.append(f"{heading}: {', '.join(names)}")
        return lines

    def as_csv(self) -> str:
        import pandas as pd

        from mixrformer.spreadsheets import to_csv

        rows = [
            (str(e.source), str(e.outcome), str(e.result or ""), e.detail) for e in self.entries
        ]
        return to_csv(pd.DataFrame(sorted(rows), columns=_COLUMNS, dtype=object))

    def __str__(self) -> str:
        counts = {words: len(self.of(outcome)) for outcome, words in _IN_COUNTS.items()}
        others = [f"{count} {words}" for words, count in counts.items() if count]
        enhanced = f"{counted(len(self.of(Outcome.ENHANCED)), 'file')} enhanced"
        return ", ".join([enhanced, *others]).replace(", 1 not pictures", ", 1 not a picture")


_COLUMNS = ["file", "outcome", "result", "detail"]
REPORT_HEADER = ",".join(_COLUMNS).encode()
