"""Model files, and the exported graph."""

from pathlib import Path

import numpy as np
import onnxruntime
import pytest

from mixrformer.enhancing.engine import Engine
from mixrformer.errors import UserError
from mixrformer.model import stored
from mixrformer.model.export import export
from mixrformer.model.stored import StoredModel
from mixrformer.pictures.levels import resize, to_unit
from tests.making import command, gap


def test_a_model_file_opens_whole(model, model_file):
    loaded = StoredModel.load(model_file)
    assert (loaded.arch, loaded.id, loaded.graph) == (model.arch, model.id, model.graph)


def test_a_newer_format_and_a_stray_file_are_named(model, monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(stored, "FORMAT", stored.FORMAT + 1)
        model.save(Path("newer"))
    with pytest.raises(UserError, match="newer MixRformer"):
        StoredModel.load(Path("newer"))
    Path("stray").write_text("hello")
    with pytest.raises(UserError, match="not a MixRformer model"):
        StoredModel.load(Path("stray"))


@pytest.mark.parametrize("kind", ["model", "native_model", "look_model", "detail_model"])
def test_an_export_matches_at_every_size(kind, request, picture):
    model = request.getfixturevalue(kind)
    model.save(Path("m.safetensors"))
    assert command("export", "--model", "m.safetensors", "-o", "m.onnx").status == 0
    session, engine = onnxruntime.InferenceSession("m.onnx"), Engine(model)
    for size in [(1, 1), (7, 13), (64, 64), (255, 257), (30, 900), (540, 610)]:
        sized = resize(picture, size)
        (result,) = session.run(["enhanced"], {"picture": sized})
        assert result.dtype == np.uint8
        assert gap(result, engine(sized)) <= 1


@pytest.mark.long
def test_an_export_of_floats_at_half_strength(model, engine, picture):
    deep, dtype = to_unit(picture), "float32"
    (result,) = onnxruntime.InferenceSession(export(model, dtype, 0.5)).run(None, {"picture": deep})
    assert result.dtype == dtype
    assert gap(result, engine(deep, 0.5)) < 0.1
