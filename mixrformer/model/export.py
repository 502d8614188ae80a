"""From torch to ONNX: the graph inside a model file, and the file that users take elsewhere."""

import io
import tempfile
import warnings
from dataclasses import replace
from typing import Any

import numpy as np
import onnx
import onnxruntime
import torch
from torch import Tensor, nn

from mixrformer.model.picture_model import PictureModel
from mixrformer.model.stored import StoredModel
from mixrformer.pictures.levels import white

_OPSET = 20


def with_graph(stored: StoredModel) -> StoredModel:
    model = PictureModel.of(stored)
    if not (model.field and model.side):
        return stored
    small = torch.zeros(1, 3, model.side, model.side)
    return replace(stored, graph=_folded(to_onnx(model.field, small, "small", "field")))


def _folded(graph: bytes) -> bytes:
    """With sizes, masks and biases worked out now, which halves the time of each load."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.log_severity_level = 3
    with tempfile.TemporaryDirectory() as folder:
        options.optimized_model_filepath = f"{folder}/folded.onnx"
        onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        folded = onnx.load(options.optimized_model_filepath)
    # It lists every operator set of this runtime, which another's need not have.
    del folded.opset_import[:]
    folded.opset_import.add(version=_OPSET)
    return folded.SerializeToString()


def export(stored: StoredModel, dtype: str = "uint8", strength: float = 1.0) -> bytes:
    """One graph from `picture` to `enhanced`, both (height, width, 3) of `dtype`."""
    example = torch.from_numpy(np.zeros((70, 90, 3), dtype))
    sizes = {name: {0: "height", 1: "width"} for name in ("picture", "enhanced")}
    pixels = _Pixels(PictureModel.of(stored), white(dtype), strength)
    graph = onnx.load_from_string(to_onnx(pixels, example, *sizes, dynamic_axes=sizes))
    graph.graph.output[0].type.tensor_type.shape.dim[2].dim_value = 3
    onnx.helper.set_model_props(graph, {"model": stored.id, "strength": str(strength)})
    return graph.SerializeToString()


class _Pixels(nn.Module):
    def __init__(self, model: PictureModel, white: float, strength: float) -> None:
        super().__init__()
        self.model, self.white, self.strength = model, white, strength

    def forward(self, pixels: Tensor) -> Tensor:
        picture = pixels.float().permute(2, 0, 1)[None] / self.white
        blended = self.model(picture, strength=self.strength)
        scaled = blended.clamp(0, 1)[0].permute(1, 2, 0) * self.white
        return (scaled if pixels.is_floating_point() else scaled.round()).to(pixels.dtype)


def to_onnx(module: nn.Module, example: Tensor, takes: str, gives: str, **options: Any) -> bytes:
    buffer: Any = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        # The tracing exporter takes a second, where the newer one takes many.
        torch.onnx.export(
            module.eval(),
            (example,),
            buffer,
            input_names=[takes],
            output_names=[gives],
            opset_version=_OPSET,
            dynamo=False,
            **options,
        )
    return buffer.getvalue()
