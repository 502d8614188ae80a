"""What `mixrformer models` tells of each version."""

from contextlib import suppress
from dataclasses import dataclass, field

from mixrformer.data.manifests import TEST, Pair, Picture, read_manifest
from mixrformer.errors import UserError
from mixrformer.registry.runs import recent_runs
from mixrformer.registry.standing import ROLLED_BACK, Standing, choices_of
from mixrformer.registry.versions import REJECTED, Registry, Version


@dataclass(frozen=True)
class Entry:
    version: int | None
    """None for a trial that ended without a model."""
    champion: bool
    verdict: str
    reasons: list[str]
    run_id: str
    model_id: str = ""
    psnr: float | None = None
    ssim: float | None = None
    parent: str = ""
    dives: str = ""
    data_digest: str = ""
    simulated: bool = False
    rolled_back: bool = False
    withdrawn: int | None = None
    """References that it or an ancestor learnt from, and that are no longer in the data."""
    looks: str = ""
    """The dives that have a look of their own in it."""
    standing: str = ""
    """What holds now, in a sentence."""
    choices: list[dict[str, str]] = field(default_factory=list)
    """Each time that a person made it the champion."""


def history(registry: Registry) -> list[Entry]:
    champion, versions = registry.champion(), registry.versions()
    withdrawn = _withdrawn(registry, versions)
    entries = [
        Entry(
            version.number,
            version == champion,
            Standing(version, champion).verdict,
            version.tags.get("reasons", "").splitlines(),
            version.run_id,
            version.tags.get("model_id", ""),
            psnr=float(version.tags["psnr"]) if "psnr" in version.tags else None,
            ssim=float(version.tags["ssim"]) if "ssim" in version.tags else None,
            parent=version.tags.get("parent", ""),
            dives=version.tags.get("dives", ""),
            data_digest=version.tags.get("data_digest", ""),
            simulated=version.simulated,
            rolled_back=Standing(version, champion).verdict == ROLLED_BACK,
            withdrawn=withdrawn.get(version.number),
            looks=version.tags.get("looks", ""),
            standing=Standing(version, champion).headline,
            choices=choices_of(version),
        )
        for version in versions
    ]
    for run in recent_runs(registry.store, "tags.trial != ''", limit=1):
        tags = run.data.tags
        if tags.get("verdict") == REJECTED and "version" not in tags:
            reasons = tags["reasons"].splitlines()
            entries.append(Entry(None, False, REJECTED, reasons, run.info.run_id))
    return entries


def _withdrawn(registry: Registry, versions: list[Version]) -> dict[int, int]:
    manifest = registry.store.workspace.manifest("pictures")
    if not manifest.exists():
        return {}
    present = {picture.sha256 for picture in read_manifest(manifest, Picture)}
    gone: dict[str, set[str | None]] = {}
    for version in versions:  # Parents come first.
        with suppress(UserError):  # A version whose files are lost is still listed.
            pairs = registry.read(version, "pairs.parquet", lambda file: read_manifest(file, Pair))
            learnt = {pair.reference_sha256 for pair in pairs if pair.split != TEST}
            gone[str(version.number)] = learnt - present | gone.get(version.tags["parent"], set())
    return {int(number): len(references) for number, references in gone.items()}
