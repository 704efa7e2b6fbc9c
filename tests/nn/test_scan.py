import functools

import numba
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.utils.data import DataLoader

from longwatch import OptionError
from longwatch.nn import scan_backend, selective_scan
from tests.nn.scan_cases import OPTIONAL, check, make_inputs

backends = pytest.mark.parametrize("backend", ["numba", "reference"])


@backends
@given(
    shape=st.tuples(
        st.integers(1, 3),
        st.sampled_from([1, 7, 16, 17, 50]),
        st.sampled_from([1, 2, 63, 64, 65, 131]),
        st.sampled_from([1, 5, 16]),
    ),
    reverse=st.booleans(),
    channels_last=st.booleans(),
    without=st.sets(st.sampled_from(OPTIONAL)),
)
def test_awkward_shapes_and_strides(backend, shape, reverse, channels_last, without):
    check(
        make_inputs(*shape, channels_last=channels_last, without=without), backend, reverse=reverse
    )


@backends
@pytest.mark.parametrize("scale", [30, 1e4])
def test_extreme_steps_through_softplus(backend, scale):
    check(make_inputs(2, 20, 100, 16, delta_scale=scale), backend)


@backends
@pytest.mark.parametrize("scale", [0, 1e-7, 1, 1e3])
def test_extreme_steps_given_directly(backend, scale):
    inputs = make_inputs(1, 20, 100, 16, delta_scale=scale, without=["delta_bias", "D"])
    check(inputs | {"delta": inputs["delta"].abs()}, backend, delta_softplus=False)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_half_precision_inputs_under_autocast(dtype):
    inputs = make_inputs(1, 20, 70, 16)
    inputs |= {name: inputs[name].to(dtype) for name in ("u", "delta", "B", "C", "z")}
    with torch.autocast("cpu"):
        check(inputs, "numba", tolerance=torch.finfo(dtype).eps)


def test_a_sequence_can_be_taken_in_parts_even_empty_ones():
    inputs, state, parts = make_inputs(1, 8, 90, 4, without=["initial_state"]), None, []
    for steps in (slice(0, 37), slice(37, 37), slice(37, 90)):
        part = {name: x[..., steps] if x.dim() == 3 else x for name, x in inputs.items()}
        out, state = selective_scan(
            **part, delta_softplus=True, return_last_state=True, initial_state=state
        )
        parts.append(out)
    torch.testing.assert_close(torch.cat(parts, -1), selective_scan(**inputs, delta_softplus=True))


def test_nan_is_not_hidden():
    inputs = make_inputs(1, 4, 9, 4)
    inputs["delta"][0, 2, 5] = torch.nan
    assert selective_scan(**inputs, delta_softplus=True).isnan().nonzero().tolist() == [
        [0, 2, t] for t in range(5, 9)
    ]


def test_backward_keeps_far_less_than_every_state():
    inputs, kept = make_inputs(1, 64, 1000, 16), []
    with torch.autograd.graph.saved_tensors_hooks(
        lambda x: kept.append(x.numel()) or x, lambda x: x
    ):
        selective_scan(**inputs | {"u": inputs["u"].requires_grad_()})
    assert max(kept) == 64 * 1000


def test_the_op_keeps_its_promises_and_compiles():
    inputs = {
        name: x.requires_grad_()
        for name, x in make_inputs(2, 20, 70, 4, channels_last=True).items()
    }
    torch.library.opcheck(torch.ops.longwatch.scan, (*inputs.values(), True, True, "numba"))

    def loss():
        return selective_scan(**inputs, delta_softplus=True).square().sum()

    compiled = torch.compile(loss, fullgraph=True, backend="aot_eager")
    torch.testing.assert_close(
        *(torch.autograd.grad(each(), list(inputs.values())) for each in (compiled, loss))
    )


def scanned(_=None):
    inputs = make_inputs(1, 70, 70, 4)
    out = selective_scan(**inputs | {"B": inputs["B"].requires_grad_()}, delta_softplus=True)
    return torch.autograd.grad(out.sum(), inputs["B"])[0]


def test_threads_follow_torch_and_forked_workers_agree(request):
    request.addfinalizer(functools.partial(torch.set_num_threads, torch.get_num_threads()))
    torch.set_num_threads(min(2, numba.config.NUMBA_NUM_THREADS))
    before, expected = torch.get_num_threads(), scanned()
    assert torch.get_num_threads() == before == min(before, numba.get_num_threads())
    for result in DataLoader(range(2), num_workers=2, collate_fn=scanned, timeout=120):
        assert torch.equal(result, expected)


def test_back_ends_can_be_inspected_and_overridden(monkeypatch):
    assert (scan_backend(torch.ones(1)), scan_backend(torch.ones(1).double())) == (
        "numba",
        "reference",
    )
    monkeypatch.setenv("LONGWATCH_SCAN", "cuda")
    with pytest.raises(OptionError, match="No scan back end 'cuda'"):
        selective_scan(**make_inputs(1, 2, 3, 4))


@pytest.mark.parametrize("name", ["delta", "A", "B", "C", *OPTIONAL])
def test_a_wrong_shape_is_named(name):
    inputs = make_inputs(2, 5, 7, 3)
    with pytest.raises(ValueError, match=f"^{name} must be"):
        selective_scan(**inputs | {name: inputs[name][1:]})
