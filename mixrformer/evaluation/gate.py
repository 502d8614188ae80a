"""The gate's rules: from per-picture scores to a verdict. No promotion without evidence."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from mixrformer.data.fingerprints import has_twin, stack
from mixrformer.data.manifests import Pair
from mixrformer.enhancing.engine import NonFiniteOutput
from mixrformer.evaluation.baselines import BASELINES, Method
from mixrformer.evaluation.statistics import Estimate, share_of_try
from mixrformer.params import GateParams

CANDIDATE, CHAMPION, STARTER = "candidate", "champion", "starter"
NAMES = {
    "input": "the unchanged input",
    "stretch": "a percentile stretch",
    CHAMPION: "the champion",
    STARTER: "the starter model",
}
_BEYOND_LUCK_DB = 3
"""No number of tries makes luck this large, so such a gain is not held to their count."""


@dataclass(frozen=True)
class Finding:
    passed: bool
    text: str


@dataclass(frozen=True)
class Verdict:
    findings: list[Finding]
    limits: Sequence[str] = ()
    """What the evidence does not show."""

    @property
    def passed(self) -> bool:
        return bool(self.findings) and all(finding.passed for finding in self.findings)

    @property
    def reasons(self) -> list[str]:
        """The failures of a rejection, or the evidence of a pass; and then its limits."""
        found = [finding.text for finding in self.findings if finding.passed == self.passed]
        return [*found, *self.limits]


def unseen(pairs: Sequence[Pair], seen: np.ndarray, similarity: float) -> list[Pair]:
    """The pairs of scenes in which no picture is, or nearly is, one that a model has seen."""
    twins = has_twin(stack([pair.fingerprint for pair in pairs]), seen, similarity)
    tainted = {pair.scene for pair, twin in zip(pairs, twins, strict=True) if twin}
    return [pair for pair in pairs if pair.scene not in tainted]


def too_few(fair: Sequence[Pair], tests: Sequence[Pair], fewest: int) -> Finding | None:
    scenes = len({pair.scene for pair in fair})
    if scenes >= fewest:
        return None
    return Finding(
        False,
        f"No fair test is possible: {len(tests) - len(fair)} of the {len(tests)} test pictures, or "
        f"their near-duplicates, taught one of the models or an ancestor. That leaves {scenes} "
        f"scenes, and the gate needs {fewest}. Grade new scenes, or train from "
        "scratch against the baselines alone with `mixrformer new-lineage`.",
    )


def finite_on_hard_inputs(method: Method) -> Finding:
    noise = np.random.default_rng(0).random((97, 131, 3), np.float32)
    hard = {
        "a black picture": 0 * noise,
        "a white picture": 0 * noise + 1,
        "flat grey": 0 * noise + 0.5,
        "noise": noise,
        "a nearly black picture": noise / 100,
        "a picture with no red": noise * np.array([0, 1, 1], np.float32),
        "a single pixel": noise[:1, :1],
    }
    for name, picture in hard.items():
        try:
            method(picture)
        except NonFiniteOutput:
            return Finding(False, f"Its output is not finite on {name}.")
    return Finding(True, "Its output is finite on black, white, flat, dark and noisy pictures.")


def judge(scores: pd.DataFrame, params: GateParams, tries: int = 1, parts: int = 1) -> Verdict:
    """`scores` is as `scoring.score` gives it, for one of a candidate's `parts` and each rival.

    `tries` counts this one. It is allowed for against the rival that would be replaced, as it is
    by beating that one that a lucky candidate does harm.
    """
    table = scores.set_index(["method", "dive", "scene", "picture"])
    rivals = [rival for rival in scores.method.unique() if rival != CANDIDATE]
    replaced = [rival for rival in (CHAMPION, STARTER) if rival in rivals][:1] or rivals
    spent = params.significance * share_of_try(tries) / parts
    findings: list[Finding] = []
    for rival in rivals:
        significance = spent if rival in replaced else params.significance
        findings += _against(rival, table.loc[CANDIDATE] - table.loc[rival], params, significance)
    counted = f"This is try {tries} on these scenes, and the gate allows for that."
    return Verdict(findings, [f"{counted} New scenes earn new tries."] if tries > 1 else [])


def _against(
    rival: str, gains: pd.DataFrame, params: GateParams, significance: float
) -> Iterator[Finding]:
    name = NAMES[rival]
    if gains[["psnr", "ssim"]].isna().any(axis=None):
        yield Finding(False, f"Some of its scores against {name} are not numbers.")
        return
    needed = 0 if rival in BASELINES else params.min_gain_db
    mean, gain = Estimate.over_scenes(gains.psnr).mean, Estimate.of_gains(gains.psnr)
    if gain.at_least(params.significance) > needed + _BEYOND_LUCK_DB:
        significance = params.significance
    surely = min(gain.at_least(significance), mean)
    found = f"{mean:+.2f} dB over {gain.count} scenes"
    evidence = f"{found}, at least {surely:+.2f} dB with {100 * (1 - significance):.4g}% confidence"
    if surely > needed:
        yield Finding(True, f"It beats {name}: {evidence}.")
    elif gain.mean + gain.margin(params.significance) < 0:
        yield Finding(False, f"It is worse than {name}: {found}.")
    else:
        text = (
            f"No clear difference from {name}: {evidence}; that limit must pass {needed:+.2f} dB."
        )
        if mean > needed and (scenes := gain.count_to_show(needed, significance)):
            text += f" A gain like this would show with about {scenes} test scenes."
        yield Finding(False, text)

    loss = -Estimate.over_scenes(gains.ssim).mean
    if loss > params.max_ssim_loss:
        limit = params.max_ssim_loss
        yield Finding(False, f"Its SSIM is {loss:.3f} below that of {name}; {limit} is allowed.")
    if rival == CHAMPION:
        yield from _vetoes(gains.psnr, params)


def _vetoes(gains: pd.Series, params: GateParams) -> Iterator[Finding]:
    dives = {dive: Estimate.over_scenes(group) for dive, group in gains.groupby("dive")}
    testable = {dive: gain for dive, gain in dives.items() if gain.count > 1}
    for dive, gain in testable.items():
        margin = gain.margin(params.significance / len(testable))  # Bonferroni.
        if len(dives) > 1 and gain.mean + margin < -params.min_gain_db:
            yield Finding(
                False,
                f"It is significantly worse than the champion on dive {dive}: "
                f"{gain.mean:+.2f} dB over {gain.count} scenes.",
            )
