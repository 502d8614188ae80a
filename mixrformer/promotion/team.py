"""What a team's registry knows of the splits, for its clones to follow."""

from contextlib import suppress

from mixrformer.data.manifests import Pair, read_manifest
from mixrformer.errors import UserError
from mixrformer.registry import lineage
from mixrformer.registry.versions import Registry


def pairs_in_use(registry: Registry) -> list[Pair]:
    """Those of this lineage's newest version and then of its champion, each with its split."""
    started = lineage.latest_request(registry).get("at")
    versions = [v for v in registry.versions() if v.tags.get("lineage") == started]
    champion = registry.champion_number()
    pairs = []
    for version in versions[-1:] + [v for v in versions[:-1] if v.number == champion]:
        with suppress(UserError):  # The gate still knows what each model has seen.
            pairs += registry.read(version, "pairs.parquet", lambda file: read_manifest(file, Pair))
    return pairs
