"""The GPU back end: launches of the Triton kernels."""

from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
import triton
from torch import Tensor

from longwatch.nn.scan import triton_kernels as kernels
from longwatch.nn.scan.shapes import CHUNK, Inputs, new_states


class _Tile(NamedTuple):
    """What one program holds: `values` are channels × states."""

    values: int
    warps: int


# Tuned on an H200. The backward pass holds more tensors, so its tile is far narrower.
_WALK, _BACKWARD, _CARRY = _Tile(2048, 2), _Tile(32, 4), _Tile(1024, 4)
_CARRIED_CHUNKS = 32


def forward(x: Inputs) -> tuple[Tensor, Tensor]:
    launch = _Launcher(x)
    u, delta, z, _, _, *parameters = launch.inputs
    B, C, out = launch.dense(x.B), launch.dense(x.C), torch.empty_like(x.u)
    states = launch.pass_state(x.initial, x.u, B, adjoint=False)
    launch.over_chunks(
        kernels.forward, _WALK, u, delta, z, B, C, *parameters, states, _strided(out)
    )
    return out, states


def backward(x: Inputs, states: Tensor, d_out: Tensor, d_last: Tensor) -> list[Tensor]:
    launch = _Launcher(x)
    d_states = launch.pass_state(d_last, d_out, launch.dense(x.C), adjoint=True)
    d_u, d_delta = torch.empty_like(x.u), torch.empty_like(x.delta)
    d_z = d_u if x.z is None else torch.empty_like(x.z)
    d_B, d_C = (torch.zeros_like(each, dtype=torch.float32) for each in (x.B, x.C))
    d_A = states.new_empty(launch.parts, *states.shape[2:])
    d_vectors = states.new_empty(launch.parts, 2, x.u.shape[1])
    incoming = (*launch.inputs, states, _strided(d_out), d_states)
    sequences = map(_strided, (d_u, d_delta, d_z, d_B, d_C))
    launch.over_chunks(kernels.backward, _BACKWARD, *incoming, *sequences, d_A, d_vectors)
    d_D, d_bias = d_vectors.sum(0)
    return [d_u, d_delta, d_A.sum(0).T, d_B, d_C, d_D, d_z, d_bias, d_states[:, 0].mT]


class _Launcher:
    def __init__(self, x: Inputs) -> None:
        self._x, (batch, channels, length) = x, x.u.shape
        self.parts = batch * triton.cdiv(length, CHUNK)
        self._dims, self._size = (
            (length, channels, x.A.shape[1]),
            triton.next_power_of_2(x.A.shape[1]),
        )
        self._flags = {"SOFT": x.softplus, "GATED": x.z is not None, "REVERSE": x.reverse}
        sequences = (x.u, x.delta, x.u if x.z is None else x.z, x.B, x.C)
        parameters = (each.float().contiguous() for each in (x.A.T, x.D, x.bias))
        self.inputs = (*map(_strided, sequences), *parameters)

    def dense(self, sequence: Tensor) -> Tensor:
        """B or C as [batch, L, SIZE] in float32. Each thread reads a whole step, in wide loads."""
        rows = sequence.mT.to(torch.float32, memory_format=torch.contiguous_format).contiguous()
        return F.pad(rows, (0, extra)) if (extra := self._size - self._dims[2]) else rows

    def over_chunks(self, kernel: Any, tile: _Tile, *arguments: Any, **flags: bool) -> None:
        self._launch(kernel, self.parts, tile, self._size, arguments, **self._flags, **flags)

    def pass_state(self, first: Tensor, pushed: Tensor, through: Tensor, adjoint: bool) -> Tensor:
        """The state, or with `adjoint` its gradient, at every boundary between chunks."""
        _, delta, z, _, _, A, _, bias = self.inputs
        states = new_states(self._x.u, self._x.A)
        states[:, -1 if adjoint else 0] = first.mT
        spans = states.new_empty(self.parts, self._dims[1])
        sources = (_strided(pushed), delta, z, through, A, bias)
        self.over_chunks(kernels.summarise, _WALK, *sources, states, spans, ADJOINT=adjoint)
        programs, arguments = len(states) * self._dims[2], (A, states, spans)
        self._launch(kernels.carry, programs, _CARRY, _CARRIED_CHUNKS, arguments, ADJOINT=adjoint)
        return states

    def _launch(
        self, kernel: Any, programs: int, tile: _Tile, size: int, arguments: tuple, **flags: bool
    ) -> None:
        channels = self._dims[1]
        block = min(max(tile.values // size, 1), triton.next_power_of_2(channels))
        if self._x.u.numel():
            with torch.cuda.device_of(self._x.u):
                kernel[programs, triton.cdiv(channels, block)](
                    *arguments, self._dims, **flags, CHUNK=CHUNK, BLOCK=block, SIZE=size,
                    num_warps=tile.warps, enable_fp_fusion=True,
                )  # fmt: skip


def _strided(sequence: Tensor) -> tuple[Any, ...]:
    return sequence, *sequence.stride()
