"""What users stored with a release must give the same results in every later one."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from mixrformer.data.fingerprints import fingerprint, has_twin, stack
from mixrformer.enhancing.engine import Engine
from mixrformer.enhancing.torch_runner import TorchRunner
from mixrformer.model.stored import FORMAT, STARTER, StoredModel
from mixrformer.pictures.levels import resize
from mixrformer.training.recipes import RECIPES
from tests.making import gap, load, zero_a_block

HERE = Path(__file__).parent


@pytest.mark.parametrize("format", range(1, FORMAT + 1))
def test_a_model_file_of_each_format(format):
    model = StoredModel.load(HERE / f"format-{format}.safetensors")
    picture, expected = np.hsplit(load(HERE / f"format-{format}.png"), 2)
    assert gap(picture, expected) > 20
    assert gap(Engine(model)(picture), expected) <= 1
    model = Engine(model).matching([picture]).model
    assert gap(TorchRunner(model, "cpu")(picture, 1), expected) <= 1
    assert has_twin(stack([fingerprint(resize(picture.copy(), (64, 64)))]), model.seen, 0.99).all()


@pytest.mark.parametrize(("name", "version"), [("first-look", 1), ("second-look", 2)])
def test_a_fitted_look_of_each_version(name, version):
    model = StoredModel.load(HERE / f"{name}.safetensors")
    picture, expected = np.hsplit(load(HERE / f"{name}.png"), 2)
    assert model.arch.look_version == version
    assert gap(picture, expected) > 20
    assert gap(Engine(model)(picture), expected) <= 1
    assert gap(TorchRunner(model, "cpu")(picture, 1), expected) <= 1


def test_the_starter_is_small_and_can_start_the_default_recipe():
    starter = StoredModel.load(STARTER)
    assert STARTER.stat().st_size < 5_000_000
    assert starter.arch == RECIPES["quick"].arch
    assert len(starter.seen) == len(starter.waters) > 500


@pytest.mark.parametrize("source", [HERE / "format-1.safetensors", STARTER, None])
def test_a_zeroed_block_anywhere_is_refused(source, model_file):
    """The first two have no checksum."""
    for share in [0, *np.random.default_rng(0).uniform(0, 0.99, 25)]:
        zero_a_block(shutil.copyfile(source or model_file, "damaged"), share)
        with pytest.raises(ValueError, match="damaged"):
            StoredModel.load(Path("damaged"))
