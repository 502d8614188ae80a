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
_VISIBLE = (1 / 255) ** 2  # and take at least this much away: twice that after resampling.
# What straightening, and then our own alignment, may do to a picture along each axis: from
# nothing, by way of cubic interpolation, to linear. The usual one is the first.
_RESAMPLINGS = [
    torch.tensor([0, 0, 1, 0, 0]) + share * torch.tensor(loss)
    for loss, shares in (
        ((-1, 4, -6, 4, -1), (0.028, 0.0, 0.014, 0.044)),
        ((0, 1, -2, 1, 0), (0.17,)),
    )
    for share in shares
]


@torch.no_grad()
def fit_detail(model: PictureModel, pairs: Sequence[Windows]) -> Detail | None:
    """By least squares, on what is left of the references once `model` has given the colours.

    None unless it explains clearly more of that than resampling alone can.
    """
    if not pairs:
        return None
    each = max(1, _MAX_WINDOWS // len(pairs))
    ours = torch.cat([_coloured(model, windows, each) for windows in pairs])
    theirs = mixed(torch.cat([w.reference[:each] for w in pairs]).clamp(0, 1), TO_OPPONENTS)
    resampled = torch.tensor([w.resampled for w in pairs for _ in w.raw[:each]]).view(-1, 1, 1, 1)

    def as_seen(planes: Tensor, kernel: Tensor = _RESAMPLINGS[0]) -> Tensor:
        blurred = F.conv2d(planes, kernel.outer(kernel).expand(3, 1, -1, -1), padding=2, groups=3)
        return _centred(blurred.where(resampled, planes))

    rests = [_centred(theirs) - as_seen(mixed(ours, TO_OPPONENTS), k) for k in _RESAMPLINGS]
    sizes = rests[0].square().mean((1, 2), keepdim=True)
    trust = (1 + sizes / (4 * sizes.median() + 1e-9)) ** -0.5  # Local edits count little.

    def by_channel(values: Tensor) -> Tensor:
        return (values * trust).transpose(0, 1).flatten(1)

    x = torch.stack([by_channel(as_seen(term)) for term in terms(ours)], -1)
    y = by_channel(rests[0])[..., None]
    products = (x.mT @ x).double() / x.shape[1] + _RIDGE * torch.eye(TERMS)
    gains = torch.linalg.solve(products, (x.mT @ y).double() / x.shape[1]).float()

    before = min(_in_rgb(by_channel(rest)) for rest in rests)
    after = _in_rgb((y - x @ gains)[..., 0])
    if after > _WORTH_IT * before or before - after < _VISIBLE * (1 + resampled.float().mean()):
        return None
    detail = Detail()
    detail.gains[:] = gains[..., 0].t()
    return detail


@torch.no_grad()
def squared_error(model: PictureModel, detail: Detail | None, pairs: Sequence[Windows]) -> float:
    """Of the colours and the detail together, in the median window."""
    ours = torch.cat([_coloured(model, windows, len(windows.raw)) for windows in pairs])
    errors = (detail(ours) if detail else ours) - torch.cat([w.reference for w in pairs]).clamp(
        0, 1
    )
    return float(errors.square().mean((1, 2, 3)).median())


def _coloured(model: PictureModel, windows: Windows, count: int) -> Tensor:
    assert model.field
    raw, places = windows.raw[:count], windows.places[:count]
    field = model.field(windows.small).expand(len(raw), -1, -1, -1)
    maps = F.grid_sample(field, places, "bilinear", "border", align_corners=False)
    return model.coloured(raw, maps).clamp(0, 1)


def _in_rgb(opponents: Tensor) -> float:
    return float((FROM_OPPONENTS @ opponents).square().mean())


def _centred(planes: Tensor) -> Tensor:
    """The pixels that no edge affects, less their mean: an error of colour is none of detail."""
    inner = planes[..., DETAIL_REACH:-DETAIL_REACH, DETAIL_REACH:-DETAIL_REACH].flatten(2)
    return inner - inner.mean(2, keepdim=True)
