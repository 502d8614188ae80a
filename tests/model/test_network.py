from dataclasses import replace

import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st

from mixrformer.model.architecture import Architecture
from mixrformer.model.network import MixRformer
from mixrformer.model.transfer import GRID, FieldFit, apply_maps, fit_global, lifted
from mixrformer.training.recipes import RECIPES

SMALL = Architecture(width=8, window=(2, 4))
PARTS = ["wavelets", "conv_branch", "attention_branch", "shift", "conv_glu", "coarse_skips"]


def applied(field, picture):
    return apply_maps(F.interpolate(field, picture.shape[2:], mode="bilinear"), picture)


def working(arch):
    torch.manual_seed(0)
    network = MixRformer(arch)
    for layer in filter(None, (network.head, network.lift)):
        layer.reset_parameters()
    return network


def test_the_u_shape_written_out():
    net, picture = working(SMALL), torch.rand(1, 3, 16, 24)
    encoder0, encoder1, bottleneck0, bottleneck1, decoder1, decoder0 = net.blocks

    def down(level, x):
        return net.down[level][1](F.avg_pool2d(x, 2))

    def up(level, x, skip):
        x = net.up[level][0](x).repeat_interleave(2, 2).repeat_interleave(2, 3)
        return net.join[level](torch.cat([x, skip], 1))

    shallow = net.fuse(net.dwt(picture))
    skip0 = encoder0(shallow)
    x, coarse = net.coarse_skips[0](down(0, skip0), shallow)
    skip1 = encoder1(x)
    x, _ = net.coarse_skips[1](down(1, skip1), coarse)
    x = decoder0(up(0, decoder1(up(1, bottleneck1(bottleneck0(x)), skip1)), skip0))
    torch.testing.assert_close(net(picture), picture + net.iwt(net.head(x)))
    shifts = [any(block.branches[1].attention.horizontal.shift) for block in net.blocks]
    assert shifts == [False, True] * 3


@given(st.integers(1, 70), st.integers(1, 70))
def test_any_size(height, width):
    out = working(SMALL)(torch.rand(1, 3, height, width))
    assert out.shape == (1, 3, height, width)
    assert out.isfinite().all()


@pytest.mark.parametrize("recipe", RECIPES)
def test_every_recipe_has_every_part_of_the_paper_and_all_learn(recipe):
    arch = RECIPES[recipe].arch
    assert all(getattr(arch, part) for part in PARTS)
    network, side = working(arch), arch.working_size or 32
    for modulation in getattr(network, "modulations", []):
        modulation.linear.reset_parameters()
    network(torch.rand(1, 3, side, side)).square().sum().backward()
    idle = [name for name, p in network.named_parameters() if not p.grad.any()]
    assert not [name for name in idle if name.endswith("weight")]


@pytest.mark.parametrize("part", PARTS)
def test_switching_a_part_off_changes_the_result(part):
    picture = torch.rand(1, 3, 32, 32)
    without = working(replace(SMALL, **{part: False}))
    assert not torch.allclose(without(picture), working(SMALL)(picture), atol=1e-5)


def test_the_fit_recovers_an_affine_map():
    torch.manual_seed(0)
    before, matrix = torch.rand(1, 3, 64, 64), torch.eye(3, 4) + 0.2 * torch.randn(3, 4)
    after = torch.einsum("oi,bihw->bohw", matrix[:, :3], before) + matrix[:, 3, None, None]
    expected = matrix.view(1, 12, 1, 1)
    field = FieldFit(64)(before, after)
    torch.testing.assert_close(field, expected.expand(1, 12, GRID, GRID), atol=1e-3, rtol=0)
    torch.testing.assert_close(fit_global(before, after), expected, atol=1e-3, rtol=0)
    torch.testing.assert_close(applied(field, before), after, atol=1e-3, rtol=0)


def test_the_fit_follows_a_local_change_and_survives_a_flat_picture():
    before = torch.full((1, 3, 64, 64), 0.4)
    after = before + 0.2 * torch.linspace(0, 1, 64)
    result = applied(FieldFit(64)(before, after), before)
    torch.testing.assert_close(result, after, atol=0.02, rtol=0)


@given(st.floats(0.1, 20))
def test_the_tone_curve_keeps_hue_order_and_white_and_can_be_undone(lift):
    colours = torch.rand(1, 3, 8, 8, generator=torch.manual_seed(0)).double()
    lift = torch.tensor(lift).double()
    result = lifted(colours, lift)
    torch.testing.assert_close(F.normalize(result), F.normalize(colours))
    torch.testing.assert_close(lifted(result, 1 / lift), colours)
    assert result.max() < 1

    greys = lifted(torch.linspace(0, 1, 1001).double().expand(1, 3, 1, -1), lift)[0, 0, 0]
    assert greys.diff().min() > 0
    assert (greys[1].item(), greys[-1].item()) == pytest.approx((lift.item() / 1000, 1), rel=0.02)
