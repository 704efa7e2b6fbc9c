"""Mamba's selective scan, on any device, with no compiler at install."""

import functools
import os
import shutil
import sysconfig
import warnings
from importlib.util import find_spec
from pathlib import Path

import torch
from torch import Tensor

from longwatch.errors import OptionError
from longwatch.nn.scan import op, reference
from longwatch.nn.scan.shapes import Inputs

_BACKENDS = ("numba", "triton", "reference")
_HAS_TRITON = find_spec("triton") is not None


@functools.cache
def _can_compile() -> bool:
    """Triton builds its launcher when it is first used."""
    has_compiler = any(map(shutil.which, (os.environ.get("CC", "gcc"), "clang")))
    return has_compiler and Path(sysconfig.get_path("include"), "Python.h").exists()


def scan_backend(u: Tensor) -> str:
    """The back end that `selective_scan` uses for this input. `LONGWATCH_SCAN` overrides it."""
    if forced := os.environ.get("LONGWATCH_SCAN"):
        return forced
    if u.dtype != torch.float64:  # the fast back ends compute in float32
        if u.is_cpu:
            return "numba"
        if u.is_cuda and _HAS_TRITON:
            if _can_compile():
                return "triton"
            warnings.warn(
                "Triton needs a C compiler and Python's headers, so a much slower scan is used. "
                "Install them, as with `apt install gcc python3-dev`.",
                stacklevel=1,
            )
    return "reference"


def selective_scan(
    u: Tensor,
    delta: Tensor,
    A: Tensor,
    B: Tensor,
    C: Tensor,
    D: Tensor | None = None,
    z: Tensor | None = None,
    delta_bias: Tensor | None = None,
    delta_softplus: bool = False,
    return_last_state: bool = False,
    *,
    initial_state: Tensor | None = None,
    reverse: bool = False,
    backend: str | None = None,
) -> Tensor | tuple[Tensor, Tensor]:
    """h ← exp(Δ·A)·h + Δ·B·u and y = (C·h + D·u)·silu(z), as mamba_ssm's `selective_scan_fn`.

    Tensors may have any strides. The output has the type of `u`; the state is at least float32.

    Args:
        u, delta, z: [batch, channels, L]. Δ is `delta` + `delta_bias`, then softplus if asked.
        A: [channels, N].
        B, C: [batch, N, L].
        D, delta_bias: [channels].
        initial_state: [batch, channels, N], as is the last state.
        reverse: scan from the end. The output stays in the order of the input.
        backend: `numba`, `triton` or `reference`, in place of `scan_backend(u)`.
    """
    if u.dim() != 3 or A.dim() != 2:
        raise ValueError(
            "u must be [batch, channels, L] and A [channels, N], "
            f"not {list(u.shape)} and {list(A.shape)}."
        )
    (batch, channels, length), size = u.shape, A.shape[1]
    expected = {
        "u": (u, u.shape),
        "delta": (delta, u.shape),
        "A": (A, (channels, size)),
        "B": (B, (batch, size, length)),
        "C": (C, (batch, size, length)),
        "D": (D, (channels,)),
        "z": (z, u.shape),
        "delta_bias": (delta_bias, (channels,)),
        "initial_state": (initial_state, (batch, channels, size)),
    }
    for name, (tensor, shape) in expected.items():  # the kernels check no bounds
        if tensor is None:
            continue
        if tensor.shape != shape or tensor.device != u.device or not tensor.is_floating_point():
            raise ValueError(
                f"{name} must be real floats of shape {list(shape)} on {u.device}, not "
                f"{tensor.dtype} {list(tensor.shape)} on {tensor.device}."
            )
    backend = backend or scan_backend(u)
    if backend not in _BACKENDS or (backend == "numba" and not u.is_cpu):
        raise OptionError(
            f"No scan back end {backend!r} for {u.device}. There are {', '.join(_BACKENDS)}."
        )

    def or_zeros(tensor: Tensor | None, *shape: int) -> Tensor:
        return A.new_zeros(shape) if tensor is None else tensor

    D, bias = or_zeros(D, channels), or_zeros(delta_bias, channels)
    initial = or_zeros(initial_state, batch, channels, size)
    x = Inputs(u, delta, A, B, C, D, z, bias, initial, bool(delta_softplus), bool(reverse))
    out, last = reference.scan(x) if backend == "reference" else op.scan(x, backend)
    return (out, last) if return_last_state else out
