import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

from mixrformer.model.architecture import Architecture
from mixrformer.orchestration.servers import free_port
from mixrformer.training import loop
from mixrformer.training.batches import Batches
from mixrformer.training.dataset import stored_side
from mixrformer.training.distributed import train_with_torchrun
from mixrformer.training.grids import CHANNELS, grids_of
from mixrformer.training.loop import TrainingJob, train
from mixrformer.training.optimisers import Muon
from mixrformer.training.progress import Progress
from mixrformer.training.recipes import RECIPES
from mixrformer.training.trainer import Trainer
from tests.making import scene, zero_a_block

CPU = torch.device("cpu")
TINY = Architecture(
    width=12, levels=1, window=(2, 4), working_size=16, statistics=True, slopes=True
)


@pytest.fixture
def task(monkeypatch):
    monkeypatch.setattr(loop, "_INTERVAL_LIMITS", (3, 500))
    pairs = grids_of([[picture[::2, :96:2] for picture in scene(n)] for n in range(14)])
    recipe = replace(RECIPES["quick"], arch=TINY, steps=6, batch_size=4, varied_water=0.5)
    return TrainingJob(recipe, 0, pairs[:11], pairs[11:], key="one")


def with_recipe(task, **changes):
    return replace(task, recipe=replace(task.recipe, **changes))


def interrupted(task, checkpoint):
    def stop(_history):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(task, CPU, checkpoint, stop)


def same(one, other):
    return all(torch.equal(one[name], other[name]) for name in one)


def test_training_learns_and_keeps_the_best_weights(task):
    result = train(with_recipe(task, steps=60), CPU)
    fresh = Trainer(task.recipe, 0, CPU)
    untrained = fresh.psnr(task.validation).mean()
    fresh.start_from(result.best)
    best = next(r["validation_psnr"] for r in result.history if r["step"] == result.best_step)
    assert fresh.psnr(task.validation).mean() == pytest.approx(best)
    assert best > untrained + 5


@pytest.mark.parametrize(
    ("later", "kept"),
    [([21, 21, 21, 21], 2), ([18, 22, 19, 20.5], 2), ([19.5, 19.4, 19.6, 19.5], 1)],
    ids=["better", "worse by chance", "surely worse"],
)
def test_later_weights_are_kept_unless_validation_shows_them_worse(later, kept):
    progress = Progress()
    for step, scores in enumerate(([20] * 4, later), 1):
        progress.record({"step": step}, torch.tensor(scores).float(), {"of": torch.tensor(step)})
    assert progress.best_step == progress.best["of"] == kept


def test_small_losses_do_not_add_up_unseen():
    progress, wobble = Progress(), torch.tensor([1.0, -1, 1, -1])
    for step in range(1, 20):
        progress.record({"step": step}, 20 - 0.25 * step + wobble * (step > 1), {})
    assert progress.best_step == 6  # 1.25 dB under the peak; the standard error is 0.58.


@pytest.mark.parametrize(("steps", "share"), [(6, 0.95), (60, 0.5), (200, 0.5)])
def test_a_longer_training_keeps_less_of_its_start(task, monkeypatch, steps, share):
    fresh = Trainer(task.recipe, task.seed, CPU).kept_weights()
    start = {name: weight + 0.01 for name, weight in fresh.items()}
    monkeypatch.setattr("mixrformer.training.trainer.make_optimisers", lambda *_: [])
    interrupted(replace(with_recipe(task, steps=steps), start=start), Path("checkpoint"))
    begun = loop.read_checkpoint(Path("checkpoint"), task.key)["progress"]["best"]
    torch.testing.assert_close(begun, {name: w + 0.01 * share for name, w in fresh.items()})


def test_an_ensembles_members_learn_apart_and_answer_together(task):
    recipe = replace(task.recipe, arch=replace(TINY, members=2))
    trainer, batches = Trainer(recipe, 0, CPU), Batches(task.training, recipe, 0, slice(None))
    for step in range(3):
        trainer.step(step, batches[step])
    ensemble, small = trainer.model.network, batches[0].small
    one, other = (member(small) for member in ensemble)
    assert len(small) == 2 * recipe.batch_size
    assert not torch.allclose(one, other, atol=1e-3)
    torch.testing.assert_close(ensemble(small), torch.cat([one[:4], other[4:]]))
    torch.testing.assert_close(ensemble.eval()(small), (one + other) / 2)


def test_three_steps_and_three_more_equal_six(task):
    whole = train(task, CPU)
    interrupted(task, Path("checkpoint"))
    reports = []
    resumed = train(task, CPU, Path("checkpoint"), lambda history: reports.append(len(history)))
    assert reports == [2]
    assert resumed.history == whole.history
    assert same(resumed.best, whole.best)


@pytest.mark.parametrize("damage", [zero_a_block, lambda path: os.truncate(path, 5000)])
def test_a_damaged_checkpoint_is_not_resumed(task, damage):
    interrupted(task, Path("checkpoint"))
    damage("checkpoint")
    assert same(train(task, CPU, Path("checkpoint")).best, train(task, CPU).best)


def test_another_tasks_checkpoint_is_not_resumed(task):
    interrupted(task, Path("checkpoint"))
    other = replace(task, seed=1, key="two")
    assert same(train(other, CPU, Path("checkpoint")).best, train(other, CPU).best)
    assert not same(train(other, CPU).best, train(task, CPU).best)


def test_a_nan_loss_stops_with_the_last_good_checkpoint(task, monkeypatch):
    step = Trainer.step

    def poisoned(self, number, batch):
        return step(self, number, replace(batch, raw=batch.raw * np.nan) if number == 4 else batch)

    monkeypatch.setattr(Trainer, "step", poisoned)
    assert train(task, CPU, Path("checkpoint")).diverged
    saved = loop.read_checkpoint(Path("checkpoint"), task.key)
    assert [row["step"] for row in saved["progress"]["history"]] == [3]
    assert all(weight.isfinite().all() for weight in saved["trainer"][0].values())


def test_training_stops_when_validation_stalls(task):
    assert train(with_recipe(task, steps=30, learning_rate=0), CPU).step == 18


def test_length_follows_the_data_and_memory_does_not():
    quick = RECIPES["quick"]
    assert quick.sized(20).steps < quick.sized(300).steps <= quick.sized(20_000).steps
    assert quick.sized(320, from_a_model=True).steps == quick.sized(320).steps / 2
    assert quick.sized(10, from_a_model=True).steps == 200
    assert replace(quick, steps=7).sized(300, from_a_model=True).steps == 7
    assert 20_000 * 2 * CHANNELS * stored_side(20_000) ** 2 <= 1.5e9


def test_augmentation_keeps_raw_and_reference_aligned(task):
    twins = task.training[..., [0, 1, 2] * 3 + [9]]
    for arch in (TINY, Architecture()):
        recipe = replace(task.recipe, arch=arch, varied_water=0)
        batch = Batches(twins, recipe, 0, slice(None))[5]
        assert torch.equal(batch.raw, batch.reference)


def test_muon_matches_torchs():
    torch.manual_seed(0)
    ours, theirs = (torch.nn.Parameter(torch.zeros(24, 16)) for _ in range(2))
    optimisers = Muon([ours], 0.1), torch.optim.Muon([theirs], 0.1, weight_decay=0.01)
    for _ in range(3):
        ours.grad = torch.randn(24, 16)
        theirs.grad = ours.grad.clone()
        for optimiser in optimisers:
            optimiser.step()
    assert (ours - theirs).norm() < 0.03 * theirs.norm()  # torch's works in bfloat16.


@pytest.mark.long
def test_two_processes_reach_the_weights_of_one(task, tmp_path):
    reports = []
    arguments = f"--nproc-per-node 2 --master-addr 127.0.0.1 --master-port {free_port()}"
    task = with_recipe(task, steps=3, arch=replace(TINY, members=2))
    shared = train_with_torchrun(task, "cpu", tmp_path / "checkpoint", reports.append, arguments)
    alone = train(task, CPU)
    assert reports[-1] == shared.history
    assert shared.history[-1] == pytest.approx(alone.history[-1], rel=1e-4)
    # A bias on all of a softmax's inputs has no effect, so Adam follows its rounding noise.
    weights = [name for name in alone.best if name.endswith("weight")]
    for name in weights:
        torch.testing.assert_close(shared.best[name], alone.best[name], atol=2e-4, rtol=0)


@pytest.mark.parametrize("had_one", [False, True])
def test_a_network_starts_from_one_with_or_without_a_tone_curve(task, had_one):
    old, new = (
        replace(task.recipe, arch=replace(TINY, tone_curve=has)) for has in (had_one, not had_one)
    )
    parent, child = Trainer(old, 0, CPU), Trainer(new, 1, CPU)
    torch.nn.init.normal_(parent.kept.network.head.weight, std=0.01)
    child.start_from(parent.kept_weights())
    torch.testing.assert_close(child.psnr(task.validation), parent.psnr(task.validation))


def test_a_checkpoint_without_a_tone_curve_goes_on_with_one(task):
    interrupted(task, Path("checkpoint"))
    curved = with_recipe(task, arch=replace(TINY, tone_curve=True))
    resumed, plain = train(curved, CPU, Path("checkpoint")), train(task, CPU)
    assert resumed.history[0] == plain.history[0]
    assert resumed.best["lift.weight"].any()
    assert resumed.history[1]["loss"] == pytest.approx(plain.history[1]["loss"], rel=0.02)
