"""The CPU back end: torch tensors handed to the Numba kernels as views."""

import numpy as np
import torch
from torch import Tensor

from longwatch.nn.scan import cpu_kernels
from longwatch.nn.scan.shapes import Inputs, new_states
from longwatch.nn.scan.simd import LOG2_E, WIDTH

# The backward pass has about this many tasks. It is fixed, so that sums, and therefore results,
# do not depend on the number of threads.
_TASKS = 12


def forward(x: Inputs) -> tuple[Tensor, Tensor]:
    out, states = torch.empty_like(x.u, dtype=torch.float32), new_states(x.u, x.A)
    states[:, 0] = x.initial.mT
    cpu_kernels.forward(*_arguments(x), states.numpy(), _steps(out, x.reverse))
    return out, states


def backward(x: Inputs, states: Tensor, d_out: Tensor, d_last: Tensor) -> list[Tensor]:
    (batch, channels, length), size = x.u.shape, x.A.shape[1]
    d_u, d_delta, d_z = (
        torch.empty_like(each, dtype=torch.float32)
        for each in (x.u, x.delta, x.u[..., :0] if x.z is None else x.z)
    )
    d_state = d_last.float().clone(memory_format=torch.contiguous_format)
    groups = min(-(-channels // WIDTH), -(-_TASKS // max(batch, 1)))
    d_BC = d_u.new_zeros(batch, groups, 2, length, size)
    d_parameters = d_u.new_empty(batch, size + 2, channels)
    cpu_kernels.backward(
        *_arguments(x),
        states.detach().numpy(),
        _steps(d_out, x.reverse),
        d_state.mT.numpy(),
        *(_steps(each, x.reverse) for each in (d_u, d_delta, d_z)),
        d_BC.numpy()[..., :: -1 if x.reverse else 1, :],
        d_parameters.numpy(),
    )
    (d_B, d_C), summed = d_BC.sum(1).mT.unbind(1), d_parameters.sum(0)
    return [d_u, d_delta, summed[:size].T, d_B, d_C, summed[size], d_z, summed[size + 1], d_state]


def _arguments(x: Inputs) -> tuple[np.ndarray | bool, ...]:
    sequences = (x.u, x.delta, x.u if x.z is None else x.z, x.B, x.C)
    return (
        *(_steps(each, x.reverse) for each in sequences),
        *(each.detach().float().numpy() for each in (x.A.T.float() * LOG2_E, x.D, x.bias)),
        x.softplus,
        x.z is not None,
    )


def _steps(sequence: Tensor, reverse: bool) -> np.ndarray:
    """[batch, channels, L] as [batch, L, channels], in the order of the scan."""
    return sequence.detach().float().numpy().swapaxes(1, 2)[:, :: -1 if reverse else 1]
