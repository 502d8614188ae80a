"""The model of the simulated dive gives way to real pictures, for good."""

from mixrformer import events
from mixrformer.data.manifests import Picture, read_manifest
from mixrformer.registry.standing import Standing
from mixrformer.registry.versions import Registry

_REAL_DIVES = "real_dives"


def retire_demo(registry: Registry) -> None:
    pictures = read_manifest(registry.store.workspace.manifest("pictures"), Picture)
    if all(picture.simulated or not picture.was_read for picture in pictures):
        return
    with registry.store.reachable(), registry.changing():
        champion = registry.champion()
        if not is_retired(registry) and registry.versions():
            registry.set_note(_REAL_DIVES, {"arrived": "true"})
        if champion and champion.simulated and not Standing(champion, champion).choice:
            registry.set_champion(None)
            events.message(
                f"Real pictures have arrived, so the demo's version {champion.number} is retired."
            )


def is_retired(registry: Registry) -> bool:
    return bool(registry.note(_REAL_DIVES))
