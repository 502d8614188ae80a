"""Changes of champion that people ask for: going back, training again, starting again."""

from datetime import UTC, datetime

from mixrformer.errors import UserError
from mixrformer.registry.versions import NEW_LINEAGE, RETRAIN, Registry, Version


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


def rollback(registry: Registry) -> tuple[Version, Version]:
    """Restore the version that the champion replaced. Returns the two, old champion first."""
    with registry.changing():
        champion = registry.champion()
        if not champion:
            raise UserError("There is no champion, so there is nothing to roll back.")
        replaced = champion.tags.get("replaced")
        if not replaced:
            raise UserError(f"Version {champion.number} is the first champion of its kind here.")
        previous = registry.version(int(replaced))
        registry.load(previous)  # Never promote what cannot be loaded.
        registry.tag(champion, rolled_back=now())
        registry.set_champion(previous)
        return champion, previous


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
    """A request stands until a version trained under it has been champion."""
    champion = registry.champion()
    return bool(request) and not any(
        version.tags.get("lineage") == request["at"]
        and (version == champion or "rolled_back" in version.tags)
        for version in registry.versions()
    )
