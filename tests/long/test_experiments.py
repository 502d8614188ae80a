import json
from pathlib import Path

from tests.making import make_dive
from tests.processes import shell
from tests.workspaces import contents, registry, runs


def test_dvc_experiments_reach_the_workspaces_registry_and_lose_no_file(workspace):
    """Also the one test of the flow on Prefect's temporary server."""
    shell(workspace, "git", "config", "user.name", "Test")
    shell(workspace, "git", "config", "user.email", "test@localhost")
    shell(workspace, "dvc", "repro")
    results = contents("enhanced")
    copied = "-C", "data", "-C", ".mixrformer/code"
    make_dive(Path("data/new"), [40])
    shell(workspace, "dvc", "exp", "run", "-S", "train.steps=12")
    shell(workspace, "dvc", "exp", "run", "--temp", *copied, "-S", "train.steps=11")
    assert Path("data/new/raw/40.png").exists()
    assert (registry().champion_number(), contents("enhanced")) == (1, results)
    assert [run.data.params["train.steps"] for run in runs()] == ["30", "12", "11"]
    assert "test_psnr" in json.dumps(json.loads(shell(workspace, "dvc", "exp", "show", "--json")))
