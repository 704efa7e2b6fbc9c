"""The CPU back end: torch tensors handed to the Numba kernels as views."""

import math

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
    out, states = _new_sequence(x.u), new_states(x.u, x.A)
    states[:, 0] = x.initial.mT
    groups = _groups(x, tasks=torch.get_num_threads())
    cpu_kernels.forward(*_arguments(x), states.numpy(), _steps(out, x.reverse), groups)
    return out, states


def backward(x: Inputs, states: Tensor, d_out: Tensor, d_last: Tensor) -> list[Tensor]:
    (batch, channels, length), size = x.u.shape, x.A.shape[1]
    d_u, d_delta, d_z = map(_new_sequence, (x.u, x.u, x.u[..., :0] if x.z is None else x.u))
    d_state = d_last.mT.float().clone(memory_format=torch.contiguous_format)
    d_BC = d_u.new_empty(batch, _groups(x, _TASKS), 2, length, size)
    d_parameters = d_u.new_zeros(batch, size + 2, channels)
    cpu_kernels.backward(
        *_arguments(x),
        states.detach().numpy(),
        _steps(d_out, x.reverse),
        d_state.numpy(),
        *(_steps(each, x.reverse) for each in (d_u, d_delta, d_z)),
        d_BC.numpy()[..., :: -1 if x.reverse else 1, :],
        d_parameters.numpy(),
    )
    (d_B, d_C), summed = d_BC.sum(1).mT.unbind(1), d_parameters.sum(0)
    d_A, d_D, d_bias = summed[:size].T, summed[size], summed[size + 1]
    return [d_u, d_delta, d_A, d_B, d_C, d_D, d_z, d_bias, d_state.mT]


def _groups(x: Inputs, tasks: int) -> int:
    """Into how many groups each sequence's channels go, so that `tasks` threads have equal work."""
    batch, channels, _ = x.u.shape
    return min(-(-channels // WIDTH), tasks // math.gcd(tasks, batch))


def _arguments(x: Inputs) -> tuple[np.ndarray | bool, ...]:
    sequences = (x.u, x.delta, x.u if x.z is None else x.z, x.B, x.C)
    return (
        *(_steps(each, x.reverse) for each in sequences),
        *(as_array(each) for each in (x.A.T.float() * LOG2_E, x.D, x.bias)),
        x.softplus,
        x.z is not None,
    )


def _steps(sequence: Tensor, reverse: bool) -> np.ndarray:
    """[batch, channels, L] as [batch, L, channels], in the order of the scan."""
    return as_array(sequence.mT)[:, :: -1 if reverse else 1]


def _new_sequence(like: Tensor) -> Tensor:
    """[batch, channels, L] in float32, with the channels contiguous."""
    _, channels, length = like.shape
    return torch.empty_strided(like.shape, (channels * length, 1, channels), dtype=torch.float32)


def as_array(tensor: Tensor) -> np.ndarray:
    """As the kernels need it: in float32, and copied only if its last axis is not contiguous."""
    tensor = tensor.detach().float()
    return (tensor if tensor.stride(-1) == 1 else tensor.contiguous()).numpy()
