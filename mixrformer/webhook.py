"""Telling a chat or another service of promotions, rejections and failures."""

import html
import json
import urllib.request

from mixrformer import events
from mixrformer.workspace import Workspace

_TIMEOUT_SECONDS = 10


def notify(workspace: Workspace, event: str, message: str, link: str | None = None) -> None:
    """Does nothing unless MIXRFORMER_WEBHOOK_URL is set. A failure here fails nothing else."""
    url = workspace.settings().webhook_url
    if not url:
        return
    name = workspace.home.name
    body = {"event": event, "workspace": name, "message": message, "link": link}
    # Slack and its kin show `text`, and read angle brackets in it as commands.
    body["text"] = html.escape(f"MixRformer in {name}: {message}\n{link or ''}".strip(), False)
    try:
        request = urllib.request.Request(
            url.get_secret_value(), json.dumps(body).encode(), {"Content-Type": "application/json"}
        )
        urllib.request.urlopen(request, timeout=_TIMEOUT_SECONDS).close()
    except Exception as error:  # Its text may hold the address, which is a secret.
        events.message(f"The webhook could not be reached ({type(error).__name__}).")
