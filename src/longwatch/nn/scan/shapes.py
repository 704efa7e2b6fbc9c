"""The contract between the scan's custom op and its fast back ends."""

from typing import NamedTuple

import torch
from torch import Tensor

# The forward pass keeps the state once a chunk, and the backward pass recomputes the rest.
CHUNK = 64


class Inputs(NamedTuple):
    """As in `selective_scan`, except that only `z` may be absent."""

    u: Tensor
    delta: Tensor
    A: Tensor
    B: Tensor
    C: Tensor
    D: Tensor
    z: Tensor | None
    bias: Tensor
    initial: Tensor
    softplus: bool
    reverse: bool


def new_states(u: Tensor, A: Tensor) -> Tensor:
    """[batch, chunks + 1, N, channels]: the state before each chunk, and after the last."""
    batch, channels, length = u.shape
    chunks = (length + CHUNK - 1) // CHUNK
    return u.new_empty((batch, chunks + 1, A.shape[1], channels), dtype=torch.float32)
