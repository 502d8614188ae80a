"""Learning a team's denoising and sharpening, where their grades show any."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from mixrformer.model.architecture import DETAIL_REACH
from mixrformer.model.detail import FROM_OPPONENTS, TERMS, TO_OPPONENTS, Detail, mixed, terms
from mixrformer.model.picture_model import PictureModel
from mixrformer.training.dataset import Windows

_MAX_WINDOWS = 96
_RIDGE = 3e-8
_WORTH_IT = 0.8  # Detail must leave at most this share of the squared error,
_VISIBLE = (1 / 255) ** 2  # and take at least this much away.
# What straightening, and then our own alignment, do to a picture along each axis.
_RESAMPLING = torch.tensor([0, 0, 1, 0, 0]) - 0.45 / 16 * torch.tensor([1, -4, 6, -4, 1])


@torch.no_grad()
def fit_detail(model: PictureModel, pairs: Sequence[Windows]) -> Detail | None:
    """By least squares, on what is left of the references once `model` has given the colours."""
    if not pairs:
        return None
    each = max(1, _MAX_WINDOWS // len(pairs))
    offered, wanted = (
        torch.cat(parts)
        for parts in zip(*(_terms_and_rest(model, w, each) for w in pairs), strict=True)
    )
    sizes = wanted.square().mean((1, 2), keepdim=True)
    trust = (1 + sizes / (4 * sizes.median() + 1e-9)) ** -0.5  # Local edits count little.
    x = (offered * trust[..., None]).transpose(0, 1).flatten(1, 2)
    y = (wanted * trust).transpose(0, 1).flatten(1)[..., None]
    products = (x.mT @ x).double() / x.shape[1] + _RIDGE * torch.eye(TERMS)
    gains = torch.linalg.solve(products, (x.mT @ y).double() / x.shape[1]).float()

    before, after = (
        float((FROM_OPPONENTS @ e[..., 0]).square().mean()) for e in (y, y - x @ gains)
    )
    if after > _WORTH_IT * before or before - after < _VISIBLE:
        return None
    detail = Detail()
    detail.gains[:] = gains[..., 0].t()
    return detail


def _terms_and_rest(model: PictureModel, windows: Windows, count: int) -> tuple[Tensor, Tensor]:
    """The stage's terms (T, 3, pixels, TERMS), and what they should add up to (T, 3, pixels)."""
    assert model.field
    raw, places = windows.raw[:count], windows.places[:count]
    field = model.field(windows.small).expand(len(raw), -1, -1, -1)
    maps = F.grid_sample(field, places, "bilinear", "border", align_corners=False)
    ours = model.coloured(raw, maps).clamp(0, 1)

    def as_seen(planes: Tensor) -> Tensor:
        return _centred(_resampled(planes) if windows.resampled else planes)

    theirs = _centred(mixed(windows.reference[:count].clamp(0, 1), TO_OPPONENTS))
    offered = torch.stack([as_seen(term) for term in terms(ours)], -1)
    return offered, theirs - as_seen(mixed(ours, TO_OPPONENTS))


def _resampled(planes: Tensor) -> Tensor:
    kernel = _RESAMPLING.outer(_RESAMPLING).expand(3, 1, -1, -1)
    return F.conv2d(planes, kernel, padding="same", groups=3)


def _centred(planes: Tensor) -> Tensor:
    """The pixels that no edge affects, less their mean: an error of colour is none of detail."""
    inner = planes[..., DETAIL_REACH:-DETAIL_REACH, DETAIL_REACH:-DETAIL_REACH].flatten(2)
    return inner - inner.mean(2, keepdim=True)
