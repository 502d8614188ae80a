"""`params.yaml`, `.env` and `init`."""

import os
from pathlib import Path
from unittest.mock import patch

import pytest

from mixrformer import Enhancer
from mixrformer.errors import UserError
from mixrformer.orchestration.creation import template
from mixrformer.orchestration.servers import free_port
from mixrformer.params import Params, load_params, quote_dive_names
from mixrformer.settings import load_settings
from tests.making import command


def loaded(text, encoding="utf-8"):
    Path("params.yaml").write_bytes(text.encode(encoding))
    return load_params(Path("params.yaml"))


def test_the_shipped_parameters_are_the_defaults():
    assert loaded(template("params.yaml")) == Params()


def test_parameters_as_windows_saves_them():
    text = "# é\r\ntrain:\r\n  learning_rate: 1e-3\r\n  recipe: Full\r\n"
    train = loaded(text, "utf-8-sig").train
    assert (train.learning_rate, train.recipe) == (0.001, "full")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("train:\n  step: 5", "no parameter 'step'. Did you mean 'steps'"),
        ("trian:\n  steps: 5", "Did you mean 'train'"),
        ("train:\n  steps: 0", "train.steps: .* greater than or equal to 1"),
        ("gate:\n  min_gain_db: 0,1", "gate.min_gain_db: .* not '0,1'"),
        ("train:\n\tsteps: 5", "not valid YAML"),
        ("train:\n  seed: 1\n  seed: 2", "duplicate key"),
    ],
)
def test_a_wrong_parameter_is_named(text, message):
    with pytest.raises(UserError, match=message):
        loaded(text)


def test_env_as_windows_saves_it_and_the_environment_wins():
    Path(".env").write_bytes("\ufeffMIXRFORMER_DEVICE = CPU\r\nMIXRFORMER_THREADS=7\r\n".encode())
    with patch.dict(os.environ, MIXRFORMER_THREADS="3"):
        settings = load_settings(Path(".env"))
    assert (settings.device, settings.threads) == ("cpu", 3)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("MIXRFORMER_THREAD=2", "no setting"),
        ("MLFLOW_TRACKING_URI: x", "line 1"),
        ("MIXRFORMER_DEVICE=tpu", "device"),
    ],
)
def test_a_wrong_setting_is_named(line, message):
    Path(".env").write_text(line)
    with patch.dict(os.environ), pytest.raises(UserError, match=message):
        load_settings(Path(".env"))


def test_an_env_that_notepad_renamed_is_not_passed_over():
    Path(".env.txt").write_text("MLFLOW_TRACKING_URI=http://127.0.0.1")
    with pytest.raises(UserError, match=r"Name it \.env"):
        load_settings(Path(".env"))


def test_init_keeps_what_is_there():
    Path("w/data").mkdir(parents=True)
    Path("w/.gitignore").write_text("mine")
    assert command("init", "w").status == 0
    assert Path("w/.gitignore").read_text().startswith("mine\n/data")
    Path("w/params.yaml").write_text("edited")
    assert command("init", "w").status == 1
    assert Path("w/params.yaml").read_text() == "edited"
    assert "mixrformer init DIR" in command("run").text


def test_two_workspaces_in_one_process_keep_their_own_settings(monkeypatch):
    monkeypatch.delenv("MIXRFORMER_THREADS")
    unreachable = f"MLFLOW_TRACKING_URI=http://127.0.0.1:{free_port()}\n"
    unreachable += "MLFLOW_HTTP_REQUEST_MAX_RETRIES=0\n"
    monkeypatch.delenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES")
    for name, text in (
        ("a", f"MIXRFORMER_THREADS=3\n{unreachable}"),
        ("b", "MIXRFORMER_THREADS=5"),
    ):
        command("init", name)
        Path(name, ".env").write_text(text)
    with pytest.raises(ValueError, match="does not answer"):
        Enhancer.load(workspace="a")
    assert Enhancer.load("starter", workspace="a").threads == 3
    monkeypatch.chdir("b")
    assert (Enhancer.load().name, Enhancer.load().threads) == ("the starter model", 5)
    assert not {"MIXRFORMER_THREADS", "MLFLOW_TRACKING_URI"} & os.environ.keys()


def test_dives_are_found_by_their_names_as_typed():
    dives = ["2025-06-01", "Récif nord", "007"]
    text = "dives:\n  2025-06-01: {freeze: 3}\n  récif nord/: {train: no}\n  '007': {transect: yes}"
    found = loaded(text).of_dives(dives).values()
    assert [(own.freeze, own.train, own.transect) for own in found] == [
        (3, True, False),
        (None, False, False),
        (None, True, True),
    ]
    with pytest.raises(UserError, match="as a number, unless it is in quotes"):
        loaded(text.replace("'", "")).of_dives(dives)
    quote_dive_names(Path("params.yaml"))
    assert '"2025-06-01": {freeze: 3}' in Path("params.yaml").read_text()
    assert list(load_params(Path("params.yaml")).of_dives(dives).values()) == list(found)


def test_slips_under_dives_are_explained():
    with pytest.raises(UserError, match=r"remove the {} after dives"):
        loaded("dives: {}\n  reef:\n    freeze: 1")
    with pytest.raises(UserError, match="must be indented under dives"):
        loaded("dives:\nreef:\n  freeze: 1")
