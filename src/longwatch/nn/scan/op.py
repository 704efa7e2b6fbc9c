"""The fast back ends as one torch custom op, opaque to autocast and `torch.compile`."""

from importlib import import_module
from typing import Any

import torch
from torch import Tensor

from longwatch.nn.scan.shapes import Inputs, new_states

_INPUTS = (
    "Tensor u, Tensor delta, Tensor A, Tensor B, Tensor C, Tensor D, Tensor? z, Tensor bias, "
    "Tensor initial, bool softplus, bool reverse"
)
_TENSORS = 9
_MODULES = {"numba": "longwatch.nn.scan.cpu", "triton": "longwatch.nn.scan.triton"}

# Not `torch.library.custom_op`, whose first call spends seconds importing the compiler.
_library = torch.library.Library("longwatch", "DEF")
_library.define(f"scan({_INPUTS}, str backend) -> (Tensor, Tensor)")
_library.define(
    f"scan_backward({_INPUTS}, str backend, Tensor states, Tensor d_out, Tensor d_states)"
    " -> Tensor[]"
)


def scan(x: Inputs, backend: str) -> tuple[Tensor, Tensor]:
    out, states = torch.ops.longwatch.scan(*x, backend)
    return out, states[:, -1].mT.contiguous()


def _forward(*arguments: Any) -> tuple[Tensor, Tensor]:
    *inputs, backend = arguments
    out, states = import_module(_MODULES[backend]).forward(Inputs(*inputs))
    return _like(inputs[0], out), states


def _backward(*arguments: Any) -> list[Tensor]:
    *inputs, backend, states, d_out, d_states = arguments
    kernels = import_module(_MODULES[backend])
    gradients = kernels.backward(Inputs(*inputs), states, d_out, d_states[:, -1].mT)
    pairs = zip(inputs[:_TENSORS], gradients, strict=True)
    return [_like(given, gradient) for given, gradient in pairs if given is not None]


def _like(model: Tensor, values: Tensor) -> Tensor:
    """`values` exactly as the fake functions promise: a tensor of its own, like `model`."""
    promised = torch.empty_like(model, device="meta")
    same_layout = values.dtype == model.dtype and values.stride() == promised.stride()
    if same_layout and values._base is None:
        return values
    return torch.empty_like(model).copy_(values)


def _fake_forward(u: Tensor, delta: Tensor, A: Tensor, *rest: Any) -> tuple[Tensor, Tensor]:
    return torch.empty_like(u), new_states(u, A)


def _fake_backward(*arguments: Any) -> list[Tensor]:
    return [torch.empty_like(each) for each in arguments[:_TENSORS] if each is not None]


def _save(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, Tensor]) -> None:
    ctx.save_for_backward(*inputs[:_TENSORS], output[1])
    ctx.settings = inputs[_TENSORS:]


def _gradients(ctx: Any, d_out: Tensor, d_states: Tensor) -> tuple[Tensor | None, ...]:
    if torch.is_grad_enabled():
        raise RuntimeError('A second derivative of the scan needs backend="reference".')
    *tensors, states = ctx.saved_tensors
    backward = torch.ops.longwatch.scan_backward
    found = iter(backward(*tensors, *ctx.settings, states, d_out, d_states))
    return *(None if each is None else next(found) for each in tensors), None, None, None


_library.impl("scan", _forward, "CompositeExplicitAutograd")
_library.impl("scan_backward", _backward, "CompositeExplicitAutograd")
torch.library.register_fake("longwatch::scan", _fake_forward, lib=_library)
torch.library.register_fake("longwatch::scan_backward", _fake_backward, lib=_library)
torch.library.register_autograd("longwatch::scan", _gradients, setup_context=_save, lib=_library)
