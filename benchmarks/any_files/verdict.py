"""The counts for a whole run, and the files behind each."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from benchmarks.any_files.embedded import embedded_losses, stale_claims
from benchmarks.any_files.location import locations_left
from benchmarks.any_files.losses import CAPTURE_TIME, Loss
from benchmarks.any_files.reading import Reading
from benchmarks.any_files.running import Run, Statement
from benchmarks.any_files.structure import structure_losses
from benchmarks.any_files.tags import tag_losses

LEAST_SHARE = 0.98
_CALLED_DAMAGED = re.compile("damaged|cut short|corrupt|truncated", re.IGNORECASE)
_EXAMPLES = 4


@dataclass
class Case:
    """One file given, and what became of it."""

    name: str
    original: Reading
    result: Reading | None
    said: Statement | None

    @property
    def detail(self) -> str:
        return self.said.detail if self.said else ""

    @property
    def is_enhanced(self) -> bool:
        """A result counts only if the readers open it, or don't open its original either."""
        return bool(self.result and (self.result.opens or not self.original.opens))


class Verdict:
    def __init__(self, cases: list[Case], run: Run, remove_location: bool) -> None:
        self.cases, self.remove_location = cases, remove_location
        self.losses = {case.name: self._unmentioned_losses(case) for case in cases}
        self.faults = {
            "Tracebacks": run.tracebacks,
            "Batches ended early": run.early_ends,
            "Silent skips": self._where(_silent_skip),
            "Files with an unmentioned loss": self._where(lambda c: _listed(self.losses[c.name])),
            "Files with a stale claim": self._where(_stale),
            "Healthy files called damaged": self._where(_wrongly_called_damaged),
            "Results that the readers cannot open": self._where(_unreadable),
            "Outcomes that disagree": run.disagreements | self._where(_false_outcome),
        }
        if remove_location:
            self.faults["Results with a location left"] = self._where(_location)
        self.colour = [case for case in cases if case.original.opens and case.original.is_colour]

    @property
    def passes(self) -> bool:
        counted = [case for case in self.colour if not case.original.is_animation]
        enhanced = sum(case.is_enhanced for case in counted)
        return not any(self.faults.values()) and enhanced >= LEAST_SHARE * len(counted) > 0

    def counts(self) -> Iterator[tuple[str, object]]:
        opened = [case for case in self.cases if case.original.opens]
        videos = sum(case.original.is_video for case in opened)
        yield "Files given", len(self.cases)
        yield "Photos and videos that the readers open", f"{len(opened) - videos} and {videos}"
        yield from ((fault, len(files)) for fault, files in self.faults.items())
        animations = [case for case in self.colour if case.original.is_animation]
        counted = [case for case in self.colour if not case.original.is_animation]
        for label, cases in {
            "Colour photos and videos enhanced": counted,
            "Of them, photos": [case for case in counted if not case.original.is_video],
            "Of them, videos": [case for case in counted if case.original.is_video],
            "Of them, those read without complaint": [
                case for case in counted if not case.original.complaints
            ],
            "Colour animations enhanced": animations,
            "Enhanced, with animations included": self.colour,
        }.items():
            done = sum(case.is_enhanced for case in cases)
            yield label, f"{done} of {len(cases)} ({done / len(cases):.1%})" if cases else "none"

    def files_by_kind_of_loss(self) -> list[tuple[str, int]]:
        kinds = ({loss.kind for loss in losses} for losses in self.losses.values())
        return Counter(kind for own in kinds for kind in sorted(own)).most_common()

    def not_enhanced(self) -> dict[str, str]:
        return {
            case.name: f"{case.said.outcome}: {case.detail}" if case.said else "nothing was said"
            for case in self.colour
            if not case.is_enhanced
        }

    def _where(self, fault: Callable[[Case], str]) -> dict[str, str]:
        return {case.name: found for case in self.cases if (found := fault(case))}

    def _unmentioned_losses(self, case: Case) -> list[Loss]:
        if not case.result:
            return []
        checks = (structure_losses, embedded_losses, tag_losses)
        losses = [loss for check in checks for loss in check(case.original, case.result)]
        if self.remove_location:  # Whatever is not known to be safe may go: the user asked for it.
            may_go = ("georeferencing", "data tracks", "subtitles", "chapters", "layers")
            losses = [loss for loss in losses if not loss.name and loss.kind not in may_go]
        unmentioned = [loss for loss in losses if not loss.is_mentioned_in(case.detail)]
        return sorted(unmentioned, key=lambda loss: loss.kind != CAPTURE_TIME)


def _listed(losses: list[Loss]) -> str:
    by_kind = defaultdict(list)
    for loss in losses:
        by_kind[loss.kind].append(loss.what)
    return "; ".join(f"{kind}: {_some(things)}" for kind, things in by_kind.items())


def _some(things: list[str]) -> str:
    things = list(dict.fromkeys(things))
    more = f" and {len(things) - _EXAMPLES} more" if len(things) > _EXAMPLES else ""
    return ", ".join(things[:_EXAMPLES]) + more


def _silent_skip(case: Case) -> str:
    if case.result or case.said:
        return ""
    return "the readers open it" if case.original.opens else "the readers do not open it"


def _stale(case: Case) -> str:
    return _some(list(stale_claims(case.original, case.result))) if case.result else ""


def _location(case: Case) -> str:
    return _some(list(locations_left(case.original, case.result))) if case.result else ""


def _wrongly_called_damaged(case: Case) -> str:
    return case.detail if case.original.is_healthy and _CALLED_DAMAGED.search(case.detail) else ""


def _unreadable(case: Case) -> str:
    if not case.result or not case.original.opens:
        return ""
    if not case.result.opens:
        return "no reader opens it"
    if case.original.is_healthy and case.result.complaints:
        return case.result.complaints[0]
    return ""


def _false_outcome(case: Case) -> str:
    if not case.said or (case.said.outcome == "enhanced") == bool(case.result):
        return ""
    return f"{case.said.outcome}, {'with' if case.result else 'without'} a result"
