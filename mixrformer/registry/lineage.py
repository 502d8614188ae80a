"""Changes of champion that people ask for: choosing, going back, training again, starting again."""

import getpass
import json
from contextlib import suppress
from datetime import UTC, datetime

import numpy as np

from mixrformer.errors import UserError
from mixrformer.registry.standing import Standing, choice_tag, choices_of, gate_outcome, restate
from mixrformer.registry.versions import NEW_LINEAGE, PROMOTED, RETRAIN, Registry, Version
from mixrformer.text import printable

_DECIDED = "decided"
_REASON_LENGTH = 1000


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


def rollback(registry: Registry) -> tuple[Version, Version]:
    """Restore the version that the champion replaced. Returns the two, old champion first."""
    with registry.changing():
        champion = registry.champion()
        if not champion:
            raise UserError("There is no champion, so there is nothing to roll back.")
        choice = Standing(champion, champion).choice
        replaced = (choice or champion.tags).get("replaced")
        if not replaced:
            raise UserError(
                f"Version {champion.number} replaced no champion. To choose another version: "
                'mixrformer promote VERSION --reason "why"'
            )
        previous = registry.version(int(replaced))
        registry.load(previous)  # Never promote what cannot be loaded.
        registry.tag(champion, rolled_back=now())
        _hand_over(registry, previous)
        if choice:
            tag = choice_tag(choices_of(champion).index(choice) + 1)
            registry.tag(champion, **{tag: json.dumps(choice | {"undone": now()})})
        _restate_around(registry, champion, previous)
        return champion, previous


def choose(registry: Registry, number: int, reason: str) -> Version | None:
    """Make a version the champion, whatever the gate said. Returns the one that it replaced."""
    reason = printable(" ".join(reason.split()))
    if not 0 < len(reason) <= _REASON_LENGTH:
        raise UserError(f"Give a reason of up to {_REASON_LENGTH} characters.")
    person = "a person"
    with suppress(KeyError, OSError):  # A container's user may have no name.
        person = getpass.getuser()
    with registry.changing():
        version, champion = registry.version(number), registry.champion()
        if version == champion:
            raise UserError(f"Version {number} is the champion already.")
        parts = registry.load(version).parts
        if not all(np.isfinite(w).all() for part in parts for w in part.weights.values()):
            raise UserError(f"Version {number} cannot enhance: its weights are not all numbers.")
        replaced = str(champion.number) if champion else ""
        choice = {"at": now(), "by": person, "reason": reason, "replaced": replaced}
        tag = choice_tag(len(choices_of(version)) + 1)
        registry.tag(version, **{tag: json.dumps(choice, ensure_ascii=False)})
        _hand_over(registry, version)
        _restate_around(registry, champion, version)
        return champion


def lost_looks(registry: Registry, before: Version, after: Version) -> str:
    """A sentence, after a space, on the dives whose looks a change of champion takes away."""
    with suppress(UserError):  # A damaged model file may be why the champion is changed.
        if lost := registry.load(before).looks.keys() - registry.load(after).looks.keys():
            return (
                f" It has no look for {', '.join(sorted(lost))}. To keep today's results there, "
                f"freeze them at version {before.number} in params.yaml first."
            )
    return ""


def _hand_over(registry: Registry, version: Version) -> None:
    registry.set_note(_DECIDED, {"at": now()})
    registry.set_champion(version)


def _restate_around(registry: Registry, old: Version | None, new: Version) -> None:
    changed = {str(version.number) for version in (old, new) if version}
    for version in registry.versions():
        if changed & {str(version.number), version.tags.get("rival")}:
            restate(registry, version)


def was_decided_after(registry: Registry, milliseconds: int) -> bool:
    """Whether a person has set the champion since that time, which is as MLflow's runs have it."""
    at = registry.note(_DECIDED).get("at")
    return bool(at and 1000 * datetime.fromisoformat(at).timestamp() > milliseconds)


def start_lineage(registry: Registry, reason: str) -> None:
    """Record that the next champion is to be trained from scratch, and need not face this one."""
    with registry.changing():
        registry.set_note(NEW_LINEAGE, {"at": now(), "reason": reason})


def withdraw_lineage(registry: Registry, earlier: dict[str, str]) -> bool:
    """Put back the `earlier` request. False if the latest has given a champion already."""
    with registry.changing():
        request = latest_request(registry)
        if request != earlier and not is_open(registry, request):
            return False
        registry.set_note(NEW_LINEAGE, earlier)
        return True


def request_retrain(registry: Registry) -> None:
    """Record that a candidate is to be trained, even on the same data and parameters."""
    with registry.changing():
        registry.set_note(RETRAIN, {"at": now()})


def latest_request(registry: Registry) -> dict[str, str]:
    return registry.note(NEW_LINEAGE)


def is_open(registry: Registry, request: dict[str, str]) -> bool:
    """A request stands until a version trained under it has been champion, or one is chosen."""
    if not request:
        return False
    champion = registry.champion()
    return not any(
        any(choice["at"] > request["at"] for choice in choices_of(version))
        or (
            version.tags.get("lineage") == request["at"]
            and (
                version == champion
                or "rolled_back" in version.tags
                or gate_outcome(version) == PROMOTED
            )
        )
        for version in registry.versions()
    )
