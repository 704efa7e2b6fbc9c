"""One check of a scan back end: output, last state and every gradient, against float64."""

import torch
import torch.nn.functional as F

from longwatch.nn import selective_scan

OPTIONAL = ("D", "z", "delta_bias", "initial_state")


def make_inputs(
    batch, channels, length, size, *, seed=0, delta_scale=1.0, channels_last=False, without=()
):
    generator = torch.Generator().manual_seed(seed)

    def normal(*shape):
        return torch.randn(shape, generator=generator)

    def sequence(width):  # either way a slice, so never dense
        return (
            normal(batch, length, width + 3)[..., 3:].mT
            if channels_last
            else normal(batch, width, 2 * length)[..., ::2]
        )

    inputs = {
        "u": sequence(channels),
        "delta": sequence(channels).mul_(delta_scale),
        "A": -normal(channels, size).exp(),
        "B": sequence(size),
        "C": sequence(size),
        "D": normal(channels),
        "z": sequence(channels),
        "delta_bias": normal(channels) - 2,
        "initial_state": normal(batch, channels, size),
    }
    return {name: tensor for name, tensor in inputs.items() if name not in without}


def definition(
    u,
    delta,
    A,
    B,
    C,
    D=None,
    z=None,
    delta_bias=None,
    initial_state=None,
    *,
    delta_softplus,
    reverse,
):
    delta = delta if delta_bias is None else delta + delta_bias[:, None]
    delta = F.softplus(delta, threshold=500) if delta_softplus else delta
    h, ys = 0 if initial_state is None else initial_state, {}
    for t in range(u.shape[-1])[:: -1 if reverse else 1]:
        step = delta[..., t, None]
        h = (step * A).exp() * h + step * B[:, None, :, t] * u[..., t, None]
        ys[t] = (h * C[:, None, :, t]).sum(-1)
    y = torch.stack([ys[t] for t in sorted(ys)], -1) + (0 if D is None else D[:, None] * u)
    return (y if z is None else y * F.silu(z)), h


def check(inputs, backend, *, device="cpu", delta_softplus=True, reverse=False, tolerance=3e-5):
    flags = {"delta_softplus": delta_softplus, "reverse": reverse}
    ours = {name: tensor.to(device).detach().requires_grad_() for name, tensor in inputs.items()}
    exact = {name: tensor.detach().double().requires_grad_() for name, tensor in inputs.items()}
    got = selective_scan(**ours, **flags, return_last_state=True, backend=backend)
    expected = definition(**exact, **flags)
    assert (got[0].dtype, got[1].dtype) == (inputs["u"].dtype, torch.float32)

    seeds = [
        torch.randn(each.shape, generator=torch.Generator().manual_seed(1)).to(each) for each in got
    ]
    got += torch.autograd.grad(got, list(ours.values()), seeds)
    expected += torch.autograd.grad(
        expected, list(exact.values()), [each.cpu().double() for each in seeds]
    )
    for name, a, b in zip(["out", "last", *inputs], got, expected, strict=True):
        assert (a.cpu() - b).norm() <= tolerance * b.norm() + 1e-6, name
