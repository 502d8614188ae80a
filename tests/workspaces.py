"""Looking into workspaces, and changing them."""

import json
import os
from pathlib import Path
from unittest.mock import patch

import numpy as np
from ruamel.yaml import YAML

from mixrformer import Enhancer, events
from mixrformer.files import walk
from mixrformer.registry.runs import Run, recent_runs
from mixrformer.registry.store import Store
from mixrformer.registry.versions import Registry
from mixrformer.workspace import Workspace
from tests.making import command, load
from tests.processes import shell


def set_params(root, **sections):
    yaml, path = YAML(), Path(root, "params.yaml")
    params = yaml.load(path)
    for name, values in sections.items():
        params[name].update(values)
    yaml.dump(params, path)


def registry(root=None):
    return Registry(Store(Workspace.around(root)))


def add_version(model, **tags):
    """Registered without training or a verdict."""
    logged = Run.start(registry().store, {})
    logged.log_model(model)
    return registry().register(logged.id, tags | {"model_id": model.id})


def make_champion(model):
    """Make `model` the champion from outside, as MLflow's own pages can."""
    registry().set_champion(add_version(model, replaced=str(registry().champion_number())))


def runs(root=None):
    """The oldest first."""
    return recent_runs(registry(root).store)[::-1]


def stages(*names):
    """Run stages in this process, which spares their imports. Returns what they printed."""
    text = ""
    for name in names or ("ingest", "pair", "validate", "train"):
        result = command("stage", name)
        assert result.status == 0, result.text
        text += result.text
    return text


def stages_in_this_process(monkeypatch):
    """DVC still decides and records all. Only starting a new Python for our stages is spared."""
    from dvc.stage import run as running
    from dvc.stage.exceptions import StageCmdFailedError

    in_a_shell = running._run

    def start(executable, line, **options):
        if not line.startswith("mixrformer stage"):
            return in_a_shell(executable, line, **options)
        with patch.dict(os.environ, options["env"]), patch.object(events, "_subscribers", []):
            result = command(*line.split()[1:])
        print(result.text, end="")
        if result.status:
            raise StageCmdFailedError(line, result.status)
        return None

    monkeypatch.setattr(running, "_run", start)


def run(*arguments, status=0):
    result = command("run", *arguments)
    assert result.status == status, result.text
    return result.text


def dvc(*arguments):
    """DVC's own command line, in this process. Returns its exit status."""
    from dvc.cli import main

    return main(list(arguments))


def stale():
    """The stages that `dvc status` names."""
    from dvc.repo import Repo

    with Repo() as repo:
        return set(repo.status())


def git(*arguments):
    return shell(Path(), "git", *arguments)


def contents(folder):
    """Each file's bytes, through links, by its path in `folder`."""
    files = (path for path in walk(Path(folder)) if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def link_dive(name, disk):
    """Move a dive to another disk, and leave a link to it."""
    disk.mkdir(exist_ok=True)
    Path("data", name).symlink_to(Path("data", name).rename(disk / name))
    return disk / name


def assert_results_are_the_champions(but=()):
    champion = Enhancer.load(strength=Workspace.around().params().enhance.strength)
    raws = [name for name in contents("data") if "/raw/" in name and name not in but]
    assert raws
    for name in raws:
        assert np.array_equal(load(Path("enhanced", name)), champion(load(Path("data", name)))), (
            name
        )


def models():
    return json.loads(command("models", "--json").text)
