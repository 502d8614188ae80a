"""The look that the starter aims at. Pictures here are (H, W, 3) float32 in sRGB, from 0 to 1."""

import cv2
import numpy as np
import torch

from mixrformer.model import transfer

LUMA = np.array([0.299, 0.587, 0.114], np.float32)
SEABED_LUMA = 104 / 255
SEABED_COLOUR = np.array([1.09, 0.98, 0.92], np.float32)
"""A survey team's graded seabed: its median luma, and its channel means over their mean."""
SAND_COLOUR = np.array([1.03, 1.01, 0.96], np.float32)
"""Bare sediment and sunlit seabed would look pink in that colour."""
BLACK, WHITE = 14 / 255, 246 / 255

_MOST_LIFT = 4.0
_BURNT = (0.88, 0.98)  # Between these raw levels, a target turns white.
_FULL_RANGE_SHARE = 0.45
_NARROWEST = 0.5  # A reference's nearly absent channel is not stretched into a cast.
_RECORDED = (0.3, 0.8)  # A raw channel's range: too narrow to stretch, and wide enough.
_ABSENT, _MOSTLY = 0.04, (0.2, 0.5)  # A level; and shares of pixels with a channel under it.
_RAW_SHARE = 0.55
_CLARITY, _NEIGHBOURHOOD = 0.75, 0.1
_VIVIDNESS = 0.3  # In the shadows, and less toward white.
_PALENESS_KEPT = 0.95


def lifted(picture: np.ndarray, lift: float) -> np.ndarray:
    """The model's tone curve: shadows `lift` times as bright, with white and hues as they are."""
    planes = torch.from_numpy(picture).permute(2, 0, 1)[None]
    return transfer.lifted(planes, torch.tensor(lift))[0].permute(1, 2, 0).numpy()


def exposed(picture: np.ndarray, median: float, least_lift: float = 1 / _MOST_LIFT) -> np.ndarray:
    """With about that median luma, unless this takes more than two stops."""
    now = float(np.clip(np.median(picture @ LUMA), 0.01, 0.95))
    lift = (median / (1 - median)) / (now / (1 - now))
    return lifted(picture, float(np.clip(lift, least_lift, _MOST_LIFT)))


def stretched(picture: np.ndarray, narrowest: float) -> tuple[np.ndarray, float]:
    """Each channel over the full range, and the range that the narrowest had."""
    low, high = np.percentile(picture, [0.5, 99.5], axis=(0, 1)).astype(np.float32)
    full = (picture - low) / np.maximum(high - low, narrowest)
    return full.clip(0, 1), float((high - low).min())


def with_contrast(picture: np.ndarray) -> np.ndarray:
    """With black and white points set, within limits and for all channels alike. No darker."""
    low, middle, high = np.percentile(picture @ LUMA, [1, 50, 99.5])
    black = np.clip(low - BLACK, 0, 0.4 * middle)
    white = np.clip(high / WHITE, 0.8, 1)
    return exposed(((picture - black) / (white - black)).clip(0, 1), middle, least_lift=1)


def with_clarity(picture: np.ndarray) -> np.ndarray:
    """More contrast within each neighbourhood, and more of each unusual colour."""
    luma = (picture @ LUMA).clip(0.02, 0.98).astype(np.float32)
    stops = np.log(luma / (1 - luma))
    detail = stops - cv2.GaussianBlur(stops, (0, 0), len(luma) * _NEIGHBOURHOOD)
    wanted = 1 / (1 + np.exp(-stops - _CLARITY * detail.clip(-1, 1)))
    usual = picture.mean((0, 1)) / luma.mean()
    colours = picture - luma[..., None] * usual
    clearer = picture + (wanted - luma)[..., None] + _VIVIDNESS * colours * (1 - luma[..., None])
    return clearer.clip(0, 1)


def levelled(photo: np.ndarray) -> np.ndarray:
    return stretched(photo, _NARROWEST)[0]


def in_daylight(raw: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """The reference, part of the way to full contrast, mixed with the raw picture at full contrast.

    Published references each have their makers' taste, and the mix keeps the scene's own light.
    It holds as far as the camera recorded all three channels.
    """
    own, recorded = stretched(raw, _RECORDED[0])
    share = _RAW_SHARE * float(np.interp(recorded, _RECORDED, (0, 1)))
    share *= float(np.interp((raw.min(-1) < _ABSENT).mean(), _MOSTLY, (1, 0)))
    reference = reference + _FULL_RANGE_SHARE * (levelled(reference) - reference)
    return reference + share * (own - reference)


def no_darker(raw: np.ndarray, target: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The pair, with a pale scene kept pale: a bright raw picture is seldom a mistake."""
    return raw, exposed(target, _PALENESS_KEPT * float(np.median(raw @ LUMA)), least_lift=1)


def within_range(raw: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Nothing is crushed or clipped that the camera had kept, and what it burnt out stays white."""
    floor = np.minimum(raw @ LUMA, BLACK)
    target = target + np.maximum(floor - target @ LUMA, 0)[..., None]
    burnt = np.interp(raw.min(-1, keepdims=True), _BURNT, (0, 1))
    return np.minimum(target + burnt * (1 - target), np.maximum(raw.max(-1, keepdims=True), WHITE))
