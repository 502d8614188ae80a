"""Scoring methods on pairs, picture by picture."""

from collections.abc import Callable, Container, Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from mixrformer import events
from mixrformer.data.manifests import Pair
from mixrformer.enhancing.engine import Engine
from mixrformer.enhancing.looks import waters_by_dive
from mixrformer.evaluation import metrics
from mixrformer.evaluation.baselines import Method
from mixrformer.evaluation.viewing import Viewing
from mixrformer.parallel import in_parallel

METRICS = ("psnr", "ssim", "uiqm", "uciqe")
Source = Callable[[Pair, np.ndarray], np.ndarray]
"""Gives a method's result for a pair, at the size of the raw picture that it is handed."""


def computed(method: Method) -> Source:
    return lambda _pair, raw: method(raw)


def by_dive(engine: Engine, pairs: Sequence[Pair]) -> Source:
    """Each dive of the pairs with its own look, or its best match."""
    engines = {dive: engine.for_waters(w, dive) for dive, w in waters_by_dive(pairs).items()}
    return lambda pair, raw: engines[pair.dive](raw)


def score(
    sources: Mapping[str, Source],
    pairs: Sequence[Pair],
    data: Path,
    protocol: Viewing,
    threads: int,
    rivals: Container[str] = (),
) -> pd.DataFrame:
    """A row for each method and picture: method, dive, scene, picture, and the metrics.

    `rivals` get no UIQM or UCIQE, which decide nothing. PSNR and SSIM need a reference.
    """

    def measure(name: str, result: np.ndarray, reference: np.ndarray | None) -> list[float]:
        errors = metrics.psnr, metrics.ssim
        return [
            *(np.nan if reference is None else f(result, reference) for f in errors),
            *(np.nan if name in rivals else f(result) for f in (metrics.uiqm, metrics.uciqe)),
        ]

    def rows(pair: Pair) -> list[tuple[object, ...]]:
        view = protocol.view(data, pair)
        results = ((name, view.scored(source(pair, view.raw))) for name, source in sources.items())
        return [
            (name, pair.dive, pair.scene, pair.raw, *measure(name, result, view.reference))
            for name, result in results
        ]

    scored = events.progress(in_parallel(rows, pairs, threads), "Scoring", len(pairs))
    columns = ["method", "dive", "scene", "picture", *METRICS]
    return pd.DataFrame([row for group in scored for row in group], columns=columns)
