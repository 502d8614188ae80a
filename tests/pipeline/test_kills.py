"""SIGKILL on real processes. `tests/long` has many more."""

from pathlib import Path

import httpx
import psutil
import pytest

from mixrformer.orchestration.servers import free_port
from tests.processes import answers, kill_group, running, wait_until
from tests.workspaces import assert_results_are_the_champions, run, runs, set_params


@pytest.mark.long
def test_a_run_that_is_killed_in_training_goes_on_and_leaves_no_server(workspace, tmp_path):
    """On Prefect's bare server, whose history is damaged, and behind a proxy that is not there."""
    set_params(workspace, train={"steps": 30, "start_from": "champion"})
    home = tmp_path / "prefect"
    home.mkdir()
    (home / "prefect.db").write_text("damaged" * 1000)
    log, proxy = tmp_path / "log", f"http://127.0.0.1:{free_port()}"
    settings = {"PREFECT_API_URL": "", "PREFECT_HOME": str(home), "HTTP_PROXY": proxy}
    with running(
        workspace, log, "mixrformer", "run", NO_PROXY="", no_proxy="", **settings
    ) as first:
        checkpoint = Path(".mixrformer/training/checkpoint.pt")
        wait_until(lambda: checkpoint.exists() or first.poll() is not None, pause=0.01)
        assert first.poll() is None, log.read_text()
        family = psutil.Process(first.pid).children(recursive=True)
        stage = next(child for child in family if "stage" in child.cmdline())
        server = next(child for child in family if "prefect-bare" in child.cmdline())
        stage.kill()
        assert first.wait(30) == 1
        wait_until(lambda: not server.is_running() or server.status() == "zombie", 10)
    assert "Prefect's history was damaged" in log.read_text()
    text = run()
    assert "Going on from step" in text
    assert [each.info.status for each in runs()] == ["FINISHED"] * 2
    assert_results_are_the_champions()


@pytest.mark.long
def test_a_schedule_that_is_killed_in_a_tick_goes_on_and_refuses_other_sites(workspace, tmp_path):
    port, log = free_port(), tmp_path / "log"
    command = "mixrformer", "schedule", "--every", "1h", "--port", port
    settings = {"PREFECT_API_URL": "", "PREFECT_HOME": str(tmp_path / "prefect")}
    settings |= {"MIXRFORMER_SETTLE_SECONDS": "0"}
    own = "  slow:\n    cmd: test -f begun || (touch begun; sleep 300)\n"
    text = Path("dvc.yaml").read_text()
    Path("dvc.yaml").write_text(text.replace("stages:\n", f"stages:\n{own}", 1))
    with running(workspace, log, *command, **settings) as first:
        wait_until(lambda: Path("begun").exists() or first.poll() is not None)
        assert first.poll() is None, log.read_text()
        kill_group(first)  # The server is in a group of its own.
    wait_until(lambda: not answers(port), 10)

    Path("enhanced/wreck/raw/24.png").unlink()
    with running(workspace, log, *command, **settings):
        wait_until(lambda: "up to date" in log.read_text(), 120)
        api = f"http://127.0.0.1:{port}/api"

        def states():
            ticks = httpx.post(f"{api}/flow_runs/filter", json={}).json()
            return sorted(tick["state_name"] for tick in ticks if tick["start_time"])

        wait_until(lambda: states() == ["Completed", "Crashed"], 20)
        for headers, status in (
            ({"Origin": "https://other.example"}, 403),
            ({"Origin": "null"}, 403),
            ({"Host": "rebound.example"}, 400),
            ({"Origin": f"http://127.0.0.1:{port}"}, 201),
        ):
            answer = httpx.post(
                f"{api}/variables/", json={"name": "a", "value": 1}, headers=headers
            )
            assert answer.status_code == status
    assert_results_are_the_champions()
