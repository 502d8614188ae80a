"""How both flows report: to Prefect's server and its pages, and to the webhook."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from prefect import get_client, get_run_logger, task
from prefect.cache_policies import NO_CACHE
from prefect.exceptions import MissingContextError

from mixrformer import events, webhook
from mixrformer.errors import UserError
from mixrformer.workspace import Workspace


def check_server() -> None:
    with get_client(sync_client=True) as client:
        if client.api_healthcheck():
            raise UserError(
                "The server at PREFECT_API_URL does not answer. Start it, or unset that."
            )


@contextmanager
def logging_events() -> Iterator[None]:
    """Messages also go to the log of the task or flow in which they are emitted."""

    def log(event: events.Event) -> None:
        if isinstance(event, events.Message | events.Listing):
            with suppress(MissingContextError):  # On a thread that Prefect does not know.
                get_run_logger().info(events.as_text(event))

    with events.subscribed(log):
        yield


@task(cache_policy=NO_CACHE, retries=2, retry_delay_seconds=[1, 5])
def alert(root: Path) -> None:
    webhook.send_alerts(Workspace(root))


def send_alerts(workspace: Workspace) -> None:
    """A webhook that fails fails nothing else."""
    if webhook.has_alerts(workspace):
        try:
            alert(workspace.root)
        except webhook.WebhookFailed as error:
            events.message(str(error))
