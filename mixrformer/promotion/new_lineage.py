"""Starting a new lineage, which either happens or leaves the splits as they were."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from mixrformer import events
from mixrformer.data.splitting.ledger import read_ledger, write_ledger
from mixrformer.errors import UserError
from mixrformer.registry import lineage, opened_registry
from mixrformer.workspace import Workspace


@contextmanager
def starting_lineage(workspace: Workspace, reason: str) -> Iterator[None]:
    """The block runs the pipeline. If that is stopped before a promotion, the request is undone."""
    splits = None
    with suppress(UserError):  # Lost splits are one reason to start again.
        splits = read_ledger(workspace)
    with opened_registry(workspace) as registry:
        registry.store.marker.unlink(missing_ok=True)  # So is a lost registry.
        earlier = lineage.latest_request(registry)
    try:
        with opened_registry(workspace) as registry:
            lineage.start_lineage(registry, reason)
        write_ledger(workspace, [])
        yield
    except BaseException:
        with opened_registry(workspace) as registry:
            if splits is not None and lineage.withdraw_lineage(registry, earlier):
                write_ledger(workspace, splits)
                events.message("No new lineage was started, and the splits are restored.")
        raise
