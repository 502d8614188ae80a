"""The registry's versions, and changing the champion. MLflow is imported on first use."""

from typing import Annotated, Any

from fastapi import APIRouter, Body

from mixrformer.app.session import TheDesk
from mixrformer.orchestration.background import starting
from mixrformer.orchestration.servers import answers, free_port
from mixrformer.registry import opened_registry

router = APIRouter()
_NEXT = "The next run makes its results."


@router.get("/models")
def versions(desk: TheDesk) -> list[Any]:
    if not desk.workspace.may_have_registry:
        return []
    with opened_registry(desk.workspace) as registry:
        from mixrformer.promotion.history import history

        return history(registry)


@router.get("/models/{number}")
def comparison(desk: TheDesk, number: int) -> Any:
    with opened_registry(desk.workspace) as registry:
        from mixrformer.promotion.comparing import compare

        return compare(registry, registry.version(number))


@router.post("/models/{number}/promote")
def promote(desk: TheDesk, number: int, reason: Annotated[str, Body(embed=True)]) -> str:
    with opened_registry(desk.workspace) as registry:
        from mixrformer.registry import lineage

        replaced = lineage.choose(registry, number, reason)
        lost = lineage.lost_looks(registry, replaced, registry.version(number)) if replaced else ""
    return f"Version {number} is the champion. {_NEXT}{lost}"


@router.post("/rollback")
def rollback(desk: TheDesk) -> str:
    with opened_registry(desk.workspace) as registry:
        from mixrformer.registry import lineage

        undone, restored = lineage.rollback(registry)
        lost = lineage.lost_looks(registry, undone, restored)
    return f"Version {restored.number} is the champion again. {_NEXT}{lost}"


@router.post("/mlflow")
def mlflow(desk: TheDesk, run: Annotated[str, Body(embed=True)]) -> str:
    """The address of a run's page. The workspace's own server is started if need be."""
    with opened_registry(desk.workspace) as registry:
        store = registry.store
    if not store.shown.startswith("http") and not (desk.mlflow and desk.mlflow[0].poll() is None):
        port = free_port()
        for process in starting(desk.workspace, "ui", f"--port={port}"):
            if answers(port, "health"):
                desk.mlflow = process, f"http://127.0.0.1:{port}"
                break
    with opened_registry(desk.workspace) as registry:
        return registry.store.page(desk.mlflow[1] if desk.mlflow else "", f"runs/{run}")
