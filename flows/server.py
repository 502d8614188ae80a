"""What both flows need of Prefect's server."""

from prefect import get_client
from prefect.artifacts import create_markdown_artifact

from mixrformer.errors import UserError
from mixrformer.promotion import reports
from mixrformer.registry.runs import Run
from mixrformer.workspace import Workspace


def check_server() -> None:
    with get_client(sync_client=True) as client:
        if client.api_healthcheck():
            raise UserError(
                "The server at PREFECT_API_URL does not answer. Start it, or unset that."
            )


def show_verdict(workspace: Workspace, run: Run) -> None:
    text = reports.as_markdown(reports.verdict_lines(run))
    create_markdown_artifact(f"{text}\n\n[MLflow run]({reports.link(workspace, run)})", "verdict")
