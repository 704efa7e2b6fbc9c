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


# Tuned on an H100. The backward pass sums over channels at each step, which suits a single warp.
_WALK, _BACKWARD, _CARRY = _Tile(1024, 2), _Tile(1024, 1), _Tile(1024, 4)
_CARRIED_CHUNKS = 32
_TRAIL = 2**27  # values, about: the most that the backward pass keeps of the states within chunks


def forward(x: Inputs) -> tuple[Tensor, Tensor]:
    launch, out = _Launcher(x), torch.empty_like(x.u)
    states = launch.pass_state(x.initial, x.u, launch.B, adjoint=False)
    launch.walk(kernels.forward, launch.parts, _WALK, *launch.inputs, states, _strided(out))
    return out, states


def backward(x: Inputs, states: Tensor, d_out: Tensor, d_last: Tensor) -> list[Tensor]:
    launch, (size, channels) = _Launcher(x), states.shape[2:]
    d_states = launch.pass_state(d_last, d_out, launch.C, adjoint=True)
    d_u, d_delta = torch.empty_like(x.u), torch.empty_like(x.delta)
    d_z = d_u if x.z is None else torch.empty_like(x.z)
    d_B, d_C = torch.zeros_like(launch.B), torch.zeros_like(launch.C)

    block, blocks = launch.blocks(_BACKWARD, launch.size)
    row = CHUNK * launch.size * block * blocks
    turns = max(triton.cdiv(launch.parts * row, _TRAIL), 1)
    programs = triton.cdiv(launch.parts, turns)
    # Its traffic is much of the time. Float16 could overflow.
    dtype = torch.bfloat16 if x.u.dtype == torch.bfloat16 else torch.float32
    trail = states.new_empty((programs, row), dtype=dtype)
    d_A, d_vectors = (states.new_empty(programs, rows, channels) for rows in (size, 2))
    incoming = (*launch.inputs, states, _strided(d_out), d_states)
    outgoing = (*map(_strided, (d_u, d_delta, d_z)), d_B, d_C, d_A, d_vectors)
    launch.walk(kernels.backward, programs, _BACKWARD, *incoming, *outgoing, trail, launch.parts)
    (d_D, d_bias), d_B, d_C = d_vectors.sum(0), d_B[..., :size].mT, d_C[..., :size].mT
    return [d_u, d_delta, d_A.sum(0).T, d_B, d_C, d_D, d_z, d_bias, d_states[:, 0].mT]


class _Launcher:
    def __init__(self, x: Inputs) -> None:
        self._x, (batch, channels, length) = x, x.u.shape
        self.parts = batch * triton.cdiv(length, CHUNK)
        self._dims, self.size = (
            (length, channels, x.A.shape[1]),
            triton.next_power_of_2(x.A.shape[1]),
        )
        self._flags = {"SOFT": x.softplus, "GATED": x.z is not None, "REVERSE": x.reverse}
        self.B, self.C = self._dense(x.B), self._dense(x.C)
        sequences = map(_strided, (x.u, x.delta, x.u if x.z is None else x.z))
        parameters = (each.float().contiguous() for each in (x.A.T, x.D, x.bias))
        self.inputs = (*sequences, self.B, self.C, *parameters)

    def walk(self, kernel: Any, programs: int, tile: _Tile, *arguments: Any, **flags: bool) -> None:
        self._launch(kernel, programs, tile, self.size, arguments, **self._flags, **flags)

    def pass_state(self, first: Tensor, pushed: Tensor, through: Tensor, adjoint: bool) -> Tensor:
        """The state, or with `adjoint` its gradient, at every boundary between chunks."""
        _, delta, z, _, _, A, _, bias = self.inputs
        states = new_states(self._x.u, self._x.A)
        states[:, -1 if adjoint else 0] = first.mT
        spans = states.new_empty(self.parts, self._dims[1])
        sources = (_strided(pushed), delta, z, through, A, bias)
        self.walk(kernels.summarise, self.parts, _WALK, *sources, states, spans, ADJOINT=adjoint)
        programs, arguments = len(states) * self._dims[2], (A, states, spans)
        self._launch(kernels.carry, programs, _CARRY, _CARRIED_CHUNKS, arguments, ADJOINT=adjoint)
        return states

    def blocks(self, tile: _Tile, size: int) -> tuple[int, int]:
        """How many channels a program has, and how many programs share them all."""
        block = max(min(tile.values // size, triton.next_power_of_2(self._dims[1])), 1)
        return block, triton.cdiv(self._dims[1], block)

    def _dense(self, sequence: Tensor) -> Tensor:
        """B or C as [batch, L, SIZE] in float32, since each thread reads a whole step."""
        rows = sequence.mT.to(torch.float32, memory_format=torch.contiguous_format).contiguous()
        return F.pad(rows, (0, extra)) if (extra := self.size - self._dims[2]) else rows

    def _launch(
        self, kernel: Any, programs: int, tile: _Tile, size: int, arguments: tuple, **flags: bool
    ) -> None:
        block, blocks = self.blocks(tile, size)
        if self._x.u.numel():
            with torch.cuda.device_of(self._x.u):
                kernel[programs, blocks](
                    *arguments, self._dims, **flags, CHUNK=CHUNK, BLOCK=block, SIZE=size,
                    num_warps=tile.warps, enable_fp_fusion=True,
                )  # fmt: skip


def _strided(sequence: Tensor) -> tuple[Any, ...]:
    return sequence, *sequence.stride()
