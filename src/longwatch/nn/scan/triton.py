"""The GPU back end: launches of the Triton kernels."""

from typing import Any

import torch
import triton
from torch import Tensor

from longwatch.nn.scan import triton_kernels as kernels
from longwatch.nn.scan.shapes import CHUNK, Inputs, new_states

# Channels × states in a tile. The backward pass holds more tensors, so it takes a narrower one.
_FORWARD_TILE, _BACKWARD_TILE = 128, 64
_WARPS = 8


def forward(x: Inputs) -> tuple[Tensor, Tensor]:
    launch = _Launcher(x, _FORWARD_TILE)
    out, states = torch.empty_like(x.u), launch.pass_state(x.initial, x.u, x.B, adjoint=False)
    launch.over_chunks(kernels.forward, *launch.inputs, states, _strided(out))
    return out, states


def backward(x: Inputs, states: Tensor, d_out: Tensor, d_last: Tensor) -> list[Tensor]:
    launch = _Launcher(x, _BACKWARD_TILE)
    d_states = launch.pass_state(d_last, d_out, x.C, adjoint=True)
    d_u, d_delta = torch.empty_like(x.u), torch.empty_like(x.delta)
    d_z = d_u if x.z is None else torch.empty_like(x.z)
    d_B, d_C = (torch.zeros_like(each, dtype=torch.float32) for each in (x.B, x.C))
    d_A = states.new_empty(launch.parts, *states.shape[2:])
    d_vectors = states.new_empty(launch.parts, 2, x.u.shape[1])
    incoming = (*launch.inputs, states, _strided(d_out), d_states)
    sequences = map(_strided, (d_u, d_delta, d_z, d_B, d_C))
    launch.over_chunks(kernels.backward, *incoming, *sequences, d_A, d_vectors)
    d_D, d_bias = d_vectors.sum(0)
    return [d_u, d_delta, d_A.sum(0).T, d_B, d_C, d_D, d_z, d_bias, d_states[:, 0].mT]


class _Launcher:
    def __init__(self, x: Inputs, tile: int) -> None:
        self._x, self._warps = x, _WARPS
        batch, channels, length = x.u.shape
        size = triton.next_power_of_2(x.A.shape[1])
        block = min(max(tile // size, 1), triton.next_power_of_2(channels))
        self.parts, self._blocks = batch * triton.cdiv(length, CHUNK), triton.cdiv(channels, block)
        self._dims = (length, channels, x.A.shape[1])
        self._sizes = {"CHUNK": CHUNK, "BLOCK": block, "SIZE": size}
        self._flags = {"SOFT": x.softplus, "GATED": x.z is not None, "REVERSE": x.reverse}
        sequences = (x.u, x.delta, x.u if x.z is None else x.z, x.B, x.C)
        parameters = (each.float().contiguous() for each in (x.A.T, x.D, x.bias))
        self.inputs = (*map(_strided, sequences), *parameters)

    def over_chunks(self, kernel: Any, *arguments: Any, **flags: bool) -> None:
        self._launch(kernel, self.parts, arguments, **self._flags, **flags)

    def pass_state(self, first: Tensor, pushed: Tensor, through: Tensor, adjoint: bool) -> Tensor:
        """The state, or with `adjoint` its gradient, at every boundary between chunks."""
        _, delta, z, _, _, A, _, bias = self.inputs
        states = new_states(self._x.u, self._x.A)
        states[:, -1 if adjoint else 0] = first.mT
        spans = states.new_empty(self.parts, self._dims[1])
        sources = (_strided(pushed), delta, z, _strided(through))
        self.over_chunks(kernels.summarise, *sources, A, bias, states, spans, ADJOINT=adjoint)
        self._launch(kernels.carry, len(states), (A, states, spans), ADJOINT=adjoint)
        return states

    def _launch(self, kernel: Any, programs: int, arguments: tuple, **flags: bool) -> None:
        if self._x.u.numel():
            with torch.cuda.device_of(self._x.u):
                kernel[programs, self._blocks](
                    *arguments, self._dims, **flags, **self._sizes, num_warps=self._warps
                )


def _strided(sequence: Tensor) -> tuple[Any, ...]:
    return sequence, *sequence.stride()
