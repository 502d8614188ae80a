"""The `mixrformer` command. Each subcommand imports what it needs, so that all start quickly."""

import io
import os
import signal
import sys
from typing import Annotated

import typer

from mixrformer import __version__, events
from mixrformer.cli import enhancing, evaluating, models, pipeline
from mixrformer.cli.app import app as open_app
from mixrformer.cli.terminal import showing_events
from mixrformer.errors import STOPPED, plain_errors
from mixrformer.startup import collect_less

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    open_app,
    enhancing.enhance,
    pipeline.init,
    pipeline.run,
    pipeline.schedule,
    pipeline.push,
    pipeline.pull,
    evaluating.evaluate,
    models.models,
    models.promote,
    models.rollback,
    models.remake,
    pipeline.new_lineage,
    models.ui,
    enhancing.export,
    enhancing.serve,
):
    app.command()(command)
app.command(hidden=True)(pipeline.stage)


@app.callback(invoke_without_command=True)
def options(version: Annotated[bool, typer.Option("--version", help="Show it.")] = False) -> None:
    """Train an underwater enhancement model that you can trust, and enhance photos and video."""
    if version:
        typer.echo(f"mixrformer {__version__}")
        raise typer.Exit


def main() -> None:
    collect_less()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # A name that it cannot show is no error.
    # torch's waiting threads spin for long, which slows training severalfold beside a busy
    # program. Never spinning would halve its speed on an idle machine.
    os.environ.setdefault("GOMP_SPINCOUNT", "1000")
    # SIGTERM unwinds as Ctrl-C does, so that partial files and child processes are cleared away.
    signal.signal(signal.SIGTERM, lambda number, _frame: sys.exit(128 + number))
    with plain_errors(), showing_events():
        try:
            app(prog_name="mixrformer")
        except SystemExit as end:  # Typer ends so on Ctrl-C, and says nothing.
            if end.code == STOPPED and "DVC_STAGE" not in os.environ:
                events.message("Stopped. Run the command again to go on: finished work is kept.")
            raise
