"""The real command in a real browser, beside runs that it and the terminal start."""

import re
from pathlib import Path

import pandas as pd
import psutil
import pytest
from playwright.sync_api import expect

from mixrformer.orchestration.background import stop_run, stop_schedule
from mixrformer.workspace import Workspace
from tests.browsing import add_dive, button, correct, go_to, running_app
from tests.making import make_dive
from tests.processes import kill_group, running, shell
from tests.workspaces import link_dive, models, set_params, stale

A_RUN = 400_000  # Milliseconds.


@pytest.fixture(autouse=True)
def nothing_left_running():
    yield
    stop_schedule(Workspace.around())
    stop_run(Workspace.around())


def expect_run(page, words):
    expect(page.locator("#run-control")).to_contain_text(re.compile(words), timeout=A_RUN)


def test_five_corrections_give_a_promoted_look_across_a_reload_and_a_restart(
    page, tmp_path, monkeypatch
):
    card = make_dive(tmp_path / "card", range(9), raw="DCIM/100GOPRO", reference=None)
    (root := tmp_path / "empty").mkdir()
    monkeypatch.chdir(root)
    with running_app(root, tmp_path / "log") as (process, address):
        page.goto(address)
        button(page, "Make the workspace").click()
        add_dive(page, card, "reef")
        page.locator(".dive").get_by_role("link", name="Review").click()
        button(page, "Correct").click()
        for exposure in (0.5, 0.6, 0.45, 0.55, 0.7):
            correct(page, exposure=exposure, temperature=25, contrast=20)
            button(page, "→").click()
        button(page, "Train and enhance").click()
        expect_run(page, "Stop")
        page.reload()
        expect_run(page, "Stop")
        kill_group(process)
        expect(page.get_by_role("alert")).to_contain_text("The app is closed")

    with running_app(root, tmp_path / "log") as (_, address):
        page.goto(address)
        expect(page.locator(".steps [aria-current]")).to_be_visible()
        expect_run(page, "The run is done")
        expect(page.locator(".run-panel .notice")).to_have_text(
            "Version 1 was promoted to champion."
        )
        assert not stale()
        go_to(page, "Models")
        expect(page.locator("main")).to_contain_text("5 began as results of the starter model")
        expect(page.get_by_role("row", name="reef")).to_contain_text(re.compile(r"\+\S+ to \+"))

        go_to(page, "Review")
        page.get_by_label("Order").select_option("doubt")
        expect(page.locator(".cell")).to_have_count(9)
        button(page, "Export…").click()
        button(page, "Export").click()
        expect(page.locator("#notices")).to_contain_text("Exported 9 files")
    (folder,) = root.glob("handover/reef*")
    made_by = pd.read_csv(folder / "files.csv").model.value_counts().to_dict()
    assert made_by == {"the starter model": 5, "version 1": 4}
    said = "enhanced 4 files.*On 5 scenes held out.*For 5 other photos, the result of the software"
    assert re.search(said, (folder / "methods.txt").read_text())
    assert "came out the same" in shell(root, "mixrformer", "remake", 1)


def test_the_terminal_s_runs_and_the_app_s_choices_are_seen_by_both(page, workspace, tmp_path):
    disk = link_dive("reef", tmp_path / "disk")
    with running_app(workspace, tmp_path / "log") as (_, address):
        page.goto(address)
        with running(workspace, tmp_path / "run.log", "mixrformer", "run") as run:
            expect(page.locator("[aria-current=step]")).to_contain_text("Learning", timeout=A_RUN)
            children = psutil.Process(run.pid).children(recursive=True)
            button(page, "Stop").click()
            expect_run(page, "The run was stopped")
            assert run.wait() != 0
            assert not psutil.wait_procs(children, 15)[1]
        shell(workspace, "dvc", "repro")
        expect_run(page, "The run is done")
        expect(page.locator(".run-panel details")).to_contain_text(
            re.compile("Version 1.*enhanced", re.S)
        )
        set_params(workspace, train={"seed": 1})
        shell(workspace, "mixrformer", "run")

        go_to(page, "Models")
        expect(page.locator(".versions button")).to_have_count(2)
        other = next(entry["version"] for entry in models() if not entry["champion"])
        page.locator(".versions button", has_text=f"Version {other}").click()
        button(page, "Promote…").click()
        page.get_by_label("Reason").fill("<b>truer</b> greens")
        button(page, "Promote").click()
        expect(page.locator("main .notice")).to_contain_text("<b>truer</b> greens")
        assert models()[other - 1]["champion"]
        with page.context.expect_page(timeout=A_RUN) as opened:
            button(page, "Open MLflow").click()
        assert models()[other - 1]["run_id"] in opened.value.url
        opened.value.close()
        button(page, "Roll back…").click()
        button(page, "Roll back").click()
        expect(page.locator("main .notice")).to_contain_text("was rolled back")

        go_to(page, "Dives")
        expect(page.locator(".run-panel")).to_contain_text("The model in use has changed")
        away = disk.rename(tmp_path / "away")
        button(page, "Train and enhance").click()
        expect_run(page, "The run failed")
        expect(page.locator(".run-panel .error")).to_contain_text("plug that in")
        away.rename(disk)


def test_the_schedule_is_turned_on_and_off(page, workspace, tmp_path):
    Path(".env").write_text("MIXRFORMER_SETTLE_SECONDS=0\n")
    with running_app(workspace, tmp_path / "log") as (_, address):
        page.goto(address)
        page.get_by_label("Schedule").select_option("1h")
        prefect = page.get_by_role("link", name="Open Prefect")
        health = prefect.get_attribute("href", timeout=A_RUN) + "/api/health"
        assert page.request.get(health).ok
        expect_run(page, "The run is done")
        assert len(list(Path("enhanced/reef/raw").glob("?.png"))) == 10
        page.get_by_label("Schedule").select_option("")
        expect(prefect).to_be_hidden(timeout=A_RUN)
    assert not Path(".mixrformer/schedule.json").exists()
