"""What holds now of a version: the gate's verdict, and what people have decided since."""

import json
from dataclasses import dataclass

from mixrformer.registry.runs import Run
from mixrformer.registry.versions import PASSED, PROMOTED, REJECTED, Registry, Version
from mixrformer.text import escape_markdown

CHOSEN, ROLLED_BACK, UNJUDGED = "chosen", "rolled back", "not judged yet"
_OUTCOMES = {
    PROMOTED: "was promoted to champion",
    REJECTED: "was rejected",
    PASSED: "passed the gate in an experiment, which moves no champion",
    UNJUDGED: "is not judged yet",
}


def gate_outcome(version: Version) -> str:
    """Up to 0.5.0, the tag `verdict` was the gate's alone."""
    return version.tags.get("gate") or version.tags.get("verdict", UNJUDGED)


def choice_tag(number: int) -> str:
    return f"choice_{number}"


def choices_of(version: Version) -> list[dict[str, str]]:
    """Each time a person made it champion: `at`, `by`, `reason`, `replaced`, and any `undone`."""
    choices: list[dict[str, str]] = []
    while text := version.tags.get(choice_tag(len(choices) + 1)):
        choices.append(json.loads(text))
    return choices


@dataclass(frozen=True)
class Standing:
    version: Version
    champion: Version | None

    @property
    def is_champion(self) -> bool:
        return bool(self.champion and self.champion.number == self.version.number)

    @property
    def choice(self) -> dict[str, str] | None:
        """The latest that has not been rolled back."""
        return next((c for c in choices_of(self.version)[::-1] if "undone" not in c), None)

    @property
    def verdict(self) -> str:
        chosen_at = self.choice["at"] if self.choice else ""
        if self.version.tags.get("rolled_back", "") > chosen_at and not self.is_champion:
            return ROLLED_BACK
        return CHOSEN if self.choice else gate_outcome(self.version)

    @property
    def former_rival(self) -> str | None:
        """The version that it lost to, if a person has since taken that one's place away."""
        rival = self.version.tags.get("rival")
        if self.verdict != REJECTED or not rival or not self.champion or self.is_champion:
            return None
        by_hand = self.champion.number < int(rival) or choices_of(self.champion)
        return rival if by_hand and int(rival) != self.champion.number else None

    @property
    def headline(self) -> str:
        version, outcome = self.version, gate_outcome(self.version)
        subject = f"Version {version.number}"
        subject += " (trained on simulated pictures)" if version.simulated else ""
        now = f"The champion is version {self.champion.number}." if self.champion else ""
        if self.verdict == ROLLED_BACK:
            return f"{subject} was rolled back. {now}".strip()
        if choice := self.choice:
            tense = "is" if self.is_champion else "was"
            overruled = ", though the gate rejected it" if outcome == REJECTED else ""
            made = f"{subject} {tense} the champion by the choice of {choice['by']}{overruled}"
            return f'{made}: "{choice["reason"]}". {"" if self.is_champion else now}'.strip()
        if rival := self.former_rival:
            return f"{subject} lost to version {rival}, which is no longer the champion. {now}"
        if outcome == PROMOTED and self.champion and not self.is_champion:
            return f"{subject} was the champion, and has been replaced. {now}"
        return f"{subject} {_OUTCOMES[outcome]}."

    @property
    def next_step(self) -> str:
        promote = f'mixrformer promote {self.version.number} --reason "why"'
        if self.is_champion:
            return "Next: check the results at the top of reports/doubt.csv, and grade wrong ones."
        if self.former_rival:
            return f"Next: train against today's champion: mixrformer run --retrain; or: {promote}"
        if self.verdict == REJECTED:
            return f"Next: grade more scenes; or, if you judge it better yourself: {promote}"
        return f"To make it the champion: {promote}"

    @property
    def lines(self) -> list[str]:
        return [self.headline, *self.version.tags.get("reasons", "").splitlines(), self.next_step]


def restate(registry: Registry, version: Version) -> None:
    """Have MLflow's pages say what holds now."""
    standing = Standing(version, registry.champion())
    markdown = as_markdown(standing.lines)
    registry.tag(version, gate=gate_outcome(version), verdict=standing.verdict)
    registry.describe(version, markdown)
    run = Run(registry.store, version.run_id)
    if run.tags.get("version") == str(version.number):
        name = f"version {version.number}, {standing.verdict}"
        run.tag(
            verdict=standing.verdict, **{"mlflow.runName": name, "mlflow.note.content": markdown}
        )


def as_markdown(lines: list[str]) -> str:
    """Dives' names and people's reasons are among the words, and must stay text."""
    items = [
        f"{'  ' * line.startswith(' ')}- {escape_markdown(line.strip())}" for line in lines[1:]
    ]
    return "\n".join([f"**{escape_markdown(lines[0])}**", "", *items])[:4900]
