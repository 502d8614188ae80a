"""Telling a chat or another service of promotions, rejections and failures.

An alert waits in `.mixrformer/alerts/` until the webhook has accepted it.
"""

import html
import json
import time
import urllib.request
from urllib.error import HTTPError

from mixrformer.errors import UserError
from mixrformer.files import write_text
from mixrformer.workspace import Workspace

_TIMEOUT_SECONDS = 10
_MAX_WAITING = 20  # Beyond these, the oldest are dropped.


class WebhookFailed(UserError):
    """An alert was not accepted. The text holds nothing of the address, which is a secret."""


def queue_alert(workspace: Workspace, event: str, message: str, link: str | None = None) -> None:
    """Does nothing unless MIXRFORMER_WEBHOOK_URL is set."""
    if not workspace.settings.webhook_url:
        return
    name, folder = workspace.home.name, workspace.state("alerts")
    body = {"event": event, "workspace": name, "message": message, "link": link}
    # Slack and its kin show `text`, and read angle brackets in it as commands.
    body["text"] = html.escape(f"MixRformer in {name}: {message}\n{link or ''}".strip(), False)
    write_text(folder / f"{time.time_ns()}.json", json.dumps(body))
    for old in sorted(folder.glob("*.json"))[:-_MAX_WAITING]:
        old.unlink()


def has_alerts(workspace: Workspace) -> bool:
    return bool(workspace.settings.webhook_url) and any(workspace.state("alerts").glob("*.json"))


def send_alerts(workspace: Workspace) -> None:
    """The oldest first. Stops at one that is not accepted."""
    url = workspace.settings.webhook_url
    assert url
    with workspace.lock("alerts", "another command"):
        for alert in sorted(workspace.state("alerts").glob("*.json")):
            try:
                request = urllib.request.Request(
                    url.get_secret_value(), alert.read_bytes(), {"Content-Type": "application/json"}
                )
                urllib.request.urlopen(request, timeout=_TIMEOUT_SECONDS).close()
            except Exception as error:
                cause = error.code if isinstance(error, HTTPError) else type(error).__name__
                raise WebhookFailed(
                    f"The webhook did not take an alert ({cause}). The next run sends it again."
                ) from None
            alert.unlink()
