"""Seeded sequences of what people ordinarily do to a workspace, and what must hold throughout."""

import os
import random
import shutil
import time
from pathlib import Path

from tests.making import command, edit, make_dive, save, scene
from tests.processes import kill_group, start
from tests.workspaces import (
    assert_results_are_the_champions,
    contents,
    dvc,
    git,
    link_dive,
    make_champion,
    run,
    set_params,
    stale,
)


class Season:
    """Knows what `data/` and the edited results must hold, from the person's own acts alone."""

    def __init__(self, seed, scratch, model):
        self.random, self.scratch = random.Random(seed), scratch
        self.numbers, self.experiments, self.edits = iter(range(40, 1000)), [], {}
        set_params(".", train={"steps": 2})
        git("commit", "-am", "Train briefly")
        make_champion(model)
        self.originals = contents("data")

    def play(self, length):
        own = [self.add, self.add_linked, self.rename, self.swap, self.regrade, self.remove]
        others = [self.unplug, self.move, self.edit, self.checkout, self.experiment, self.apply]
        others += [self.git_checkout, self.kill, self.roll_back, self.strength, self.run, self.run]
        for act in [*self.random.choices(own + others, k=length), self.run]:
            print("Act:", act.__name__)
            act()
            if act in own:
                self.originals = contents("data")
            assert contents("data") == self.originals
            assert self.edits.items() <= contents("enhanced").items()

    def dive(self):
        return self.random.choice(sorted(Path("data").iterdir()))

    def add(self):
        dive = self.random.choice([self.dive(), Path(f"data/dive {next(self.numbers)}")])
        make_dive(dive, [next(self.numbers)], reference=self.random.choice([None, "reference"]))

    def add_linked(self):
        number = next(self.numbers)
        link_dive(make_dive(Path(f"data/{number}"), [number]).name, self.scratch / "disk")

    def rename(self):
        self.dive().rename(f"data/renamed {next(self.numbers)}")

    def swap(self):
        one, other = self.random.sample(sorted(Path("data").glob("*/raw/*")), 2)
        for old, new in ((one, "spare"), (other, one), ("spare", other)):
            shutil.move(old, new)

    def regrade(self):
        reference = self.random.choice(sorted(Path("data").glob("*/reference/*")))
        save(reference, scene(int(reference.stem))[1] // 16 * self.random.randint(14, 16))

    def remove(self):
        raws = sorted(self.dive().glob("raw/*"))
        if len(raws) > 1:
            self.random.choice(raws).unlink()

    def unplug(self):
        dive = self.dive()
        disk = dive.resolve() if dive.is_symlink() else link_dive(dive.name, self.scratch / "disk")
        self.run()
        away = disk.rename(self.scratch / "unplugged")
        disk.mkdir()
        assert f"{dive} held pictures" in run(status=1)
        away.replace(disk)

    def move(self):
        os.chdir(Path.cwd().rename(self.scratch / f"moved {next(self.numbers)}"))

    def edit(self):
        name = self.random.choice(sorted(contents("enhanced")))
        self.edits[name] = edit(Path("enhanced", name))

    def checkout(self):
        assert dvc("checkout", *self.random.choice([[], ["-f"]])) == 0

    def experiment(self):
        """It fails, harmlessly, where `data.dvc` still names a dive that was renamed."""
        name = f"e{next(self.numbers)}"
        if dvc("exp", "run", "-n", name, "-S", f"train.seed={name[1:]}") == 0:
            self.experiments.append(name)

    def apply(self):
        if not self.experiments:
            self.experiment()
        if self.experiments:
            assert dvc("exp", "apply", self.random.choice(self.experiments)) == 0

    def git_checkout(self):
        git("checkout", ".")

    def kill(self):
        process = start(Path(), self.scratch / "killed.log", "mixrformer", "run")
        time.sleep(self.random.uniform(0.3, 6))
        kill_group(process)

    def roll_back(self):
        result = command("rollback")
        assert result.status == 0 or "first champion" in result.text

    def strength(self):
        set_params(".", enhance={"strength": self.random.choice([0.3, 0.6, 1.0])})

    def run(self):
        run()
        assert_results_are_the_champions(but=self.edits)
        assert not stale()
