"""The command that opens the workspace in a browser."""

import secrets
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from mixrformer import events
from mixrformer.errors import UserError

_CLOSING_SECONDS = 2  # A video may be streaming.


def app(
    folder: Annotated[Path, Argument(help="A workspace, or where to offer to make one.")] = Path(),
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free one.")] = 0,
) -> None:
    """Add dives, review, correct, train and export, all in your browser."""
    import webbrowser

    from mixrformer.app.server import create_app
    from mixrformer.app.session import Session
    from mixrformer.isolation import always_spawn
    from mixrformer.serving.listening import listening, serve

    if not folder.is_dir():
        raise UserError(f"There is no folder {folder}.")
    always_spawn()
    with listening("127.0.0.1", port) as listener:
        session, token = Session(folder.resolve()), secrets.token_urlsafe(24)
        address = f"http://127.0.0.1:{listener.getsockname()[1]}/{token}/"
        events.message(f"MixRformer is at {address}\nKeep this window open. Ctrl-C closes the app.")
        if sys.stdout.isatty():
            webbrowser.open(address)
        try:
            with events.subscribed(session.tasks):
                serve(create_app(session, token), listener, _CLOSING_SECONDS)
        except KeyboardInterrupt:
            events.message("The app is closed. A run or a schedule that is under way goes on.")
        finally:
            session.close()
