"""The model as plain MLflow loads it. Registered versions name this module: never move it."""

from pathlib import Path
from typing import Any

import numpy as np

from mixrformer.enhancing.engine import Engine
from mixrformer.model.stored import StoredModel


class Predictor(Engine):
    def predict(self, pictures: Any, params: Any = None) -> Any:
        """An HxWx3 array as for `Enhancer`, or a list or a stack of them."""
        if isinstance(pictures, list):
            return [self(picture) for picture in pictures]
        if np.ndim(pictures) == 4:
            return np.stack([self(picture) for picture in pictures])
        return self(pictures)


def _load_pyfunc(path: str) -> Predictor:
    return Predictor(StoredModel.load(Path(path)))
