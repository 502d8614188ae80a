"""Looking into workspaces, and changing them."""

import json
from pathlib import Path

from ruamel.yaml import YAML

from mixrformer.registry.runs import Run, recent_runs
from mixrformer.registry.store import Store
from mixrformer.registry.versions import Registry
from mixrformer.workspace import Workspace
from tests.making import command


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
    run = Run.start(registry().store, {})
    run.log_model(model)
    return registry().register(run.id, tags)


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


def models():
    return json.loads(command("models", "--json").text)
