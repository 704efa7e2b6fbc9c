"""The scan as its definition reads. It runs on any device and in any precision."""

import torch
import torch.nn.functional as F
from torch import Tensor

from longwatch.nn.scan.shapes import CHUNK, Inputs


def scan(x: Inputs) -> tuple[Tensor, Tensor]:
    """The output [batch, channels, L] and the last state [batch, channels, N]."""
    dtype = torch.promote_types(x.u.dtype, torch.float32)
    u, delta, A, B, C, D, bias, h = (
        each.to(dtype) for each in (x.u, x.delta, x.A, x.B, x.C, x.D, x.bias, x.initial)
    )
    delta = delta + bias[:, None]
    if x.softplus:
        delta = F.softplus(delta)
    sequences = [each.flip(-1) if x.reverse else each for each in (delta, delta * u, B, C)]

    ys = [u[..., :0]]
    # A chunk at a time, so that only the recurrence itself is a loop of small operations.
    for start in range(0, u.shape[-1], CHUNK):
        chunk = slice(start, start + CHUNK)
        step, push, into, out_of = (each[..., chunk].movedim(-1, 0) for each in sequences)
        decays = (step[..., None] * A).exp()  # [chunk, batch, channels, N]
        states = []
        for decay, added in zip(decays, push[..., None] * into[:, :, None], strict=True):
            states.append(h := decay * h + added)
        ys.append((torch.stack(states) * out_of[:, :, None]).sum(-1).movedim(0, -1))

    y = torch.cat(ys, dim=-1)
    y = (y.flip(-1) if x.reverse else y) + D[:, None] * u
    if x.z is not None:
        y = y * F.silu(x.z.to(dtype))
    return y.to(x.u.dtype), h
