"""What comes before DVC reproduces the pipeline, for `mixrformer run` and the schedule alike."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager

from mixrformer import events
from mixrformer.data.inventory import Inventory
from mixrformer.data.layout import DEMO
from mixrformer.files import walk, write_text
from mixrformer.orchestration import remote
from mixrformer.orchestration.creation import FILES, ensure_git, template
from mixrformer.orchestration.journal import recording
from mixrformer.orchestration.migration import migrate
from mixrformer.orchestration.processes import taking_down_children
from mixrformer.orchestration.tracking import link_code, recorded_outputs, track_data
from mixrformer.orchestration.yaml_files import read_yaml
from mixrformer.registry import opened_registry
from mixrformer.workspace import Workspace


@contextmanager
def sole_writer(workspace: Workspace) -> Iterator[None]:
    """Hold the workspace, in this release's format. No process outlives the block."""
    workspace.params()  # A mistake in them is better told by us than by DVC.
    with workspace.lock("run", "another run"), recording(workspace), taking_down_children():
        with workspace.lock("stage", "the stage of a run that was killed"):
            ensure_git(workspace.root)
            _mend_emptied_files(workspace)
            link_code(workspace)
            migrate(workspace)
        yield


def _mend_emptied_files(workspace: Workspace) -> None:
    """DVC rewrites these in place, so a kill can leave one blank. The run fills it again."""
    for name in ("dvc.lock", "data.dvc", ".dvc/tmp/rwlock"):
        path = workspace.root / name
        if path.exists() and not path.read_bytes().strip(b"\0"):
            if name in FILES:
                write_text(path, template(name))
            else:
                path.unlink()


def fill_data(workspace: Workspace, demo: bool) -> None:
    """Make `data/` if it is not there: from the team's remote, or with the demo."""
    data, had_dives = workspace.data, recorded_outputs(read_yaml(workspace.data_file))
    if not os.path.lexists(data):
        if had_dives and remote.is_configured(workspace):
            remote.pull(workspace)
        elif had_dives:
            events.message("data/ is gone, and there is no remote to fetch its dives from.")
        data.mkdir(exist_ok=True)
    if demo and not had_dives and not next(walk(data), None):
        from mixrformer.data.demo.reef import simulate_dive

        events.message(f"There are no dives yet, so here is a simulated one: data/{DEMO}")
        partial = workspace.state("demo")
        simulate_dive(partial)
        shutil.move(partial, data / DEMO)


def update_dependencies(workspace: Workspace, inventory: Inventory) -> None:
    """Bring in what DVC cannot see by itself: new links in `data/`, and the registry."""
    track_data(workspace, inventory)
    if workspace.may_have_registry:
        with opened_registry(workspace) as registry:
            registry.refresh()
