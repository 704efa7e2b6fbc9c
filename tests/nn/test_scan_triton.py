"""Without a GPU, the kernels run in Triton's interpreter and are compiled ahead of time."""

import os
import subprocess
import sys
from unittest import mock

import pytest
import torch

from tests.nn.scan_cases import OPTIONAL, check, make_inputs
from tests.support import ROOT

triton = pytest.importorskip("triton")


def check_cases(device, scale=1):
    with mock.patch("longwatch.nn.scan.triton._TRAIL", 2000):  # programs take several chunks each
        inputs = make_inputs(2, 3 * scale, 131, 3, channels_last=True)
        check(inputs, "triton", device=device, reverse=True)
    check(make_inputs(1, 5 * scale, 65, 16, without=OPTIONAL), "triton", device=device)
    check(make_inputs(1, 2, 70 * scale, 2, delta_scale=1e4), "triton", device=device)
    inputs = make_inputs(1, 2, 1, 1, without=["delta_bias"])
    check(inputs | {"delta": inputs["delta"].abs()}, "triton", device=device, delta_softplus=False)
    for dtype in (torch.float16, torch.bfloat16):
        inputs = make_inputs(1, 2 * scale, 66, 2)
        inputs |= {name: inputs[name].to(dtype) for name in ("u", "delta", "B", "C", "z")}
        check(inputs, "triton", device=device, tolerance=torch.finfo(dtype).eps)
    check_convolution(device, scale)


def check_convolution(device, scale):
    from longwatch.nn import convolution, triton_convolution

    torch.manual_seed(0)
    x, taps = torch.randn(2, 35 * scale, 7 * scale), torch.randn(5, 7 * scale)
    for reverse in (False, True):
        found = triton_convolution.convolve_and_activate(x.to(device), taps.to(device), reverse)
        exact = (each.double() for each in (x, taps[:4].T, taps[4]))
        torch.testing.assert_close(
            found.cpu(), convolution.convolve_and_activate(*exact, reverse).float()
        )


def test_in_the_interpreter():
    # Triton reads the switch as kernels are defined, so this needs a process of its own.
    code = "from tests.nn.test_scan_triton import check_cases; check_cases('cpu')"
    environment = os.environ | {"TRITON_INTERPRET": "1"}
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=ROOT, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr[-3000:]


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
def test_on_a_gpu():
    check_cases("cuda", scale=23)
    for reverse in (False, True):  # more chunks than `carry` takes at once, and slow to forget
        inputs = make_inputs(1, 48, 2200, 16, channels_last=True)
        check(inputs | {"A": inputs["A"] / 100}, "triton", device="cuda", reverse=reverse)
    check(make_inputs(2, 384, 700, 16, channels_last=True), "triton", device="cuda")


@pytest.mark.parametrize(
    ("capability", "dtype", "length"), [(80, torch.float16, 1), (90, torch.bfloat16, 100)]
)
def test_every_launch_compiles(capability, dtype, length, monkeypatch):
    from triton.backends.compiler import GPUTarget

    from longwatch.nn import selective_scan
    from longwatch.nn.scan.shapes import CHUNK
    from longwatch.nn.scan.triton import _Launcher

    pointers = {torch.float16: "*fp16", torch.bfloat16: "*bf16", torch.float32: "*fp32"}
    built = []

    def kind(value):
        if isinstance(value, tuple):
            return tuple(map(kind, value))
        if isinstance(value, torch.Tensor):
            return pointers[value.dtype]
        return "constexpr" if value == 1 else "i32"  # as a real launch specialises

    def compile_only(self, kernel, programs, tile, size, arguments, **flags):
        constants = flags | {"CHUNK": CHUNK, "BLOCK": tile.values // size, "SIZE": size}
        signature = dict(zip(kernel.arg_names, map(kind, (*arguments, self._dims)), strict=False))
        signature |= dict.fromkeys(kernel.arg_names[len(signature) :], "constexpr")
        for outer, each in enumerate(signature.values()):
            if isinstance(each, tuple):
                constants |= {(outer, i): 1 for i, part in enumerate(each) if part == "constexpr"}
            elif each == "constexpr" and outer < len(arguments):
                constants[(outer,)] = 1
        source = triton.compiler.ASTSource(kernel, signature, constants)
        binary = triton.compile(
            source, GPUTarget("cuda", capability, 32), {"num_warps": tile.warps}
        )
        built.append((kernel.__name__, len(binary.asm["cubin"]) > 0))

    monkeypatch.setattr(_Launcher, "_launch", compile_only)
    inputs = {
        name: x.to(dtype).requires_grad_()
        for name, x in make_inputs(1, 384, length, 16, channels_last=True).items()
    }
    selective_scan(**inputs, delta_softplus=True, reverse=True, backend="triton").sum().backward()
    names = ["summarise", "carry", "forward", "summarise", "carry", "backward"]
    assert built == [(name, True) for name in names]
