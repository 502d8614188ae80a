"""Each part of the network against a plain, slow statement of its formula."""

import math
from itertools import product

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from mixrformer.model.architecture import Architecture
from mixrformer.model.attention import DynamicPositionBias, RectangleAttention
from mixrformer.model.blocks import DFCB, CoarseSkip, ConvBlock, ConvGLU, RGLUWinBlock
from mixrformer.model.wavelet import DWT, IWT

close = torch.testing.assert_close


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)
    with torch.no_grad():
        yield


def convolve(layer, x):
    """(C, H, W), with zeros around it, one tap at a time."""
    side, (_, height, width) = layer.kernel_size[0], x.shape
    padded = torch.nn.functional.pad(x, (side // 2,) * 4)
    out = layer.bias[:, None, None]
    for dy, dx in product(range(side), repeat=2):
        taps, shifted = layer.weight[:, :, dy, dx], padded[:, dy : dy + height, dx : dx + width]
        depthwise = layer.groups > 1
        out = out + (taps[..., None] * shifted if depthwise else torch.tensordot(taps, shifted, 1))
    return out


def test_dwt_gives_the_four_haar_bands():
    x = torch.rand(2, 3, 6, 8)
    a, b, c, d = x[..., ::2, ::2], x[..., ::2, 1::2], x[..., 1::2, ::2], x[..., 1::2, 1::2]
    bands = torch.stack([a + b + c + d, -a + b - c + d, -a - b + c + d, a - b - c + d], 2) / 2
    close(DWT(3)(x), bands.flatten(1, 2))


@given(st.integers(1, 9), st.integers(1, 9))
def test_iwt_undoes_dwt_and_energy_is_kept(height, width):
    x = torch.rand(1, 3, 2 * height, 2 * width)
    close(IWT(3)(DWT(3)(x)), x)
    close(DWT(3)(x).square().sum(), x.square().sum())


def slow_attention(module, x, window, shift):
    """Token by token. A shifted window is one whose borders have moved: nothing wraps around."""
    height, width, _ = x.shape
    halves = []
    for qkv, half, (rows, cols) in (
        (module.qkv_horizontal, module.horizontal, window),
        (module.qkv_vertical, module.vertical, window[::-1]),
    ):
        q, k, v = qkv(x).view(height, width, 3, half.num_heads, -1).unbind(2)
        out = torch.zeros_like(q)
        tokens = list(product(range(height), range(width)))
        up, left = shift * rows // 2, shift * cols // 2
        home = {(y, z): ((y - up) // rows, (z - left) // cols) for y, z in tokens}
        for i in tokens:
            peers = [j for j in tokens if home[j] == home[i]]
            offsets = torch.tensor([[i[0] - j[0], i[1] - j[1]] for j in peers]).float()
            products = torch.stack([(q[i] * k[j]).sum(-1) for j in peers])
            weights = (products / math.sqrt(q.shape[-1]) + half.bias.mlp(offsets)).softmax(0)
            out[i] = (weights[..., None] * torch.stack([v[j] for j in peers])).sum(0)
        halves.append(out.flatten(2))
    return module.projection(torch.cat(halves, -1))


@pytest.mark.parametrize("shift", [False, True])
@pytest.mark.parametrize("size", [(8, 8), (7, 13), (1, 1), (3, 2), (12, 6)])
def test_rectangle_attention(size, shift):
    module, x = RectangleAttention(16, 4, (2, 6), shift), torch.randn(2, *size, 16)
    close(module(x), torch.stack([slow_attention(module, one, (2, 6), shift) for one in x]))


def test_position_bias_is_not_a_constant_in_a_narrow_network():
    assert len(DynamicPositionBias((4, 16), 8, 1)().unique()) > 200


def test_conv_block():
    block, x = ConvBlock(4), torch.randn(4, 5, 6)
    close(block(x[None])[0], x + convolve(block.second, convolve(block.first, x).clamp(min=0)))


def test_conv_glu():
    glu, x = ConvGLU(4, 6), torch.randn(5, 7, 4)
    gate = convolve(glu.depthwise, glu.gate(x).permute(2, 0, 1)).permute(1, 2, 0)
    gelu = gate * (1 + torch.erf(gate / math.sqrt(2))) / 2
    close(glu(x[None])[0], glu.out(gelu * glu.value(x)))


def test_transformer_block_is_pre_norm_with_residuals():
    def norm(x):
        return (x - x.mean(-1, True)) / (x.var(-1, correction=0, keepdim=True) + 1e-5).sqrt()

    block, x = RGLUWinBlock(8, Architecture(window=(2, 4)), True), torch.randn(5, 6, 8)
    y = x + slow_attention(block.attention, norm(x), (2, 4), True)
    y = y + block.feed_forward(norm(y)[None])[0]
    close(block(x.permute(2, 0, 1)[None])[0].permute(1, 2, 0), y)


def test_dfcb_gives_both_branches_the_same_input():
    block, x = DFCB(8, Architecture(), False), torch.randn(1, 8, 5, 6)
    block.merge.reset_parameters()
    conv, transformer = block.branches
    assert (type(conv), type(transformer)) == (ConvBlock, RGLUWinBlock)
    close(block(x)[0], convolve(block.merge, torch.cat([conv(x)[0], transformer(x)[0]])))


def test_coarse_skip():
    skip, x, coarse = CoarseSkip(3), torch.randn(6, 2, 4), torch.randn(3, 4, 8)
    pooled = coarse.view(3, 2, 2, 4, 2).mean((2, 4))
    carried = convolve(skip.carry[2], convolve(skip.carry[1], pooled))
    joined, passed_on = skip(x[None], coarse[None])
    close(passed_on[0], carried)
    close(joined[0], convolve(skip.join, torch.cat([x, carried])))
