"""The scan's Triton kernels, parallel along the sequence so that one long clip fills the chip.

Each direction takes three launches. `summarise` finds what every chunk does to a state passing
through it, `carry` passes the state from chunk to chunk, and `forward` or `backward` then works on
every chunk at once, knowing the state that enters it.

A program holds a tile [CHUNK steps, BLOCK channels, SIZE states] in float32. A sequence is a tuple
(pointer, batch stride, channel stride, step stride), and `dims` is (L, channels, N).
"""

import triton
import triton.language as tl


@triton.jit
def _tile(dims: tl.tuple, CHUNK: tl.constexpr, BLOCK: tl.constexpr, SIZE: tl.constexpr) -> tl.tuple:
    """This program's batch, chunk, steps, channels and states."""
    chunks = tl.cdiv(dims[0], CHUNK)
    b, chunk = (tl.program_id(0) // chunks).to(tl.int64), (tl.program_id(0) % chunks).to(tl.int64)
    d = tl.program_id(1).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    return b, chunk, chunk * CHUNK + tl.arange(0, CHUNK), d, tl.arange(0, SIZE).to(tl.int64)


@triton.jit
def _at(
    sequence: tl.tuple, b: tl.tensor, t: tl.tensor, d: tl.tensor, length: tl.tensor,
    width: tl.tensor, REVERSE: tl.constexpr,
) -> tl.tuple:  # fmt: skip
    """Pointers [steps, channels], and which of them exist."""
    step = length - 1 - t if REVERSE else t
    pointers = (
        sequence[0] + b * sequence[1] + d[None, :] * sequence[2] + step[:, None] * sequence[3]
    )
    return pointers, (t < length)[:, None] & (d < width)[None, :]


@triton.jit
def _read(
    sequence: tl.tuple, b: tl.tensor, t: tl.tensor, d: tl.tensor, length: tl.tensor,
    width: tl.tensor, REVERSE: tl.constexpr,
) -> tl.tensor:  # fmt: skip
    pointers, mask = _at(sequence, b, t, d, length, width, REVERSE)
    return tl.load(pointers, mask, other=0.0).to(tl.float32)


@triton.jit
def _write(
    sequence: tl.tuple, value: tl.tensor, b: tl.tensor, t: tl.tensor, d: tl.tensor, dims: tl.tuple,
    REVERSE: tl.constexpr,
) -> None:  # fmt: skip
    pointers, mask = _at(sequence, b, t, d, dims[0], dims[1], REVERSE)
    tl.store(pointers, value.to(sequence[0].dtype.element_ty), mask)


@triton.jit
def _slot(
    table: tl.tensor, slot: tl.tensor, d: tl.tensor, n: tl.tensor, dims: tl.tuple
) -> tl.tuple:
    """Pointers [channels, states] into a contiguous [slots, N, channels], and which exist."""
    pointers = table + (slot * dims[2] + n[None, :]) * dims[1] + d[:, None]
    return pointers, (d < dims[1])[:, None] & (n < dims[2])[None, :]


@triton.jit
def _get(
    table: tl.tensor, slot: tl.tensor, d: tl.tensor, n: tl.tensor, dims: tl.tuple
) -> tl.tensor:
    pointers, mask = _slot(table, slot, d, n, dims)
    return tl.load(pointers, mask, other=0.0)


@triton.jit
def _put(
    table: tl.tensor, value: tl.tensor, slot: tl.tensor, d: tl.tensor, n: tl.tensor, dims: tl.tuple
) -> None:
    pointers, mask = _slot(table, slot, d, n, dims)
    tl.store(pointers, value, mask)


@triton.jit
def _steps(
    delta: tl.tuple, bias: tl.tensor, b: tl.tensor, t: tl.tensor, d: tl.tensor, end: tl.tensor,
    dims: tl.tuple, SOFT: tl.constexpr, REVERSE: tl.constexpr,
) -> tl.tuple:  # fmt: skip
    """Δ [steps, channels] and its slope. From step `end` on both are 0, so the state holds."""
    raw = _read(delta, b, t, d, dims[0], dims[1], REVERSE) + tl.load(
        bias + d, d < dims[1], other=0.0
    )
    step, slope = raw, 1.0
    if SOFT:
        e = tl.exp(-tl.abs(raw))
        # For a small e, 1 + e would round away most of it.
        log1p = tl.where(e < 0.03, e * (1 - e * (0.5 - e * (1 / 3 - e * 0.25))), tl.log(1 + e))
        step, slope = tl.maximum(raw, 0.0) + log1p, tl.where(raw < 0, e, 1.0) / (1 + e)
    live = (t < tl.minimum(end, dims[0]))[:, None]
    return tl.where(live, step, 0.0), tl.where(live, slope, 0.0)


@triton.jit
def _then(
    decay_a: tl.tensor, added_a: tl.tensor, decay_b: tl.tensor, added_b: tl.tensor
) -> tl.tuple:
    return decay_a * decay_b, added_a * decay_b + added_b


@triton.jit
def summarise(
    u: tl.tuple, delta: tl.tuple, z: tl.tuple, B: tl.tuple, A: tl.tensor, bias: tl.tensor,
    states: tl.tensor, spans: tl.tensor, dims: tl.tuple, SOFT: tl.constexpr, GATED: tl.constexpr,
    REVERSE: tl.constexpr, ADJOINT: tl.constexpr, CHUNK: tl.constexpr, BLOCK: tl.constexpr,
    SIZE: tl.constexpr,
) -> None:  # fmt: skip
    """What a chunk adds to the state that leaves it, and its total Δ, which sets the decay.

    With ADJOINT, `u` is the output's gradient and `B` is C, and the state leaves by the front.
    """
    b, chunk, t, d, n = _tile(dims, CHUNK, BLOCK, SIZE)
    end, chunks = (chunk + 1) * CHUNK, tl.cdiv(dims[0], CHUNK)
    step, _ = _steps(delta, bias, b, t, d, end, dims, SOFT, REVERSE)
    push = _read(u, b, t, d, dims[0], dims[1], REVERSE)
    if ADJOINT:
        travelled = tl.cumsum(step, 0)
        if GATED:
            gate = _read(z, b, t, d, dims[0], dims[1], REVERSE)
            push *= gate * tl.sigmoid(gate)
    else:
        following, _ = _steps(delta, bias, b, t + 1, d, end, dims, SOFT, REVERSE)
        travelled = tl.cumsum(following, 0, reverse=True)
        push *= step
    added = push[:, :, None] * _read(B, b, t, n, dims[0], dims[2], REVERSE)[:, None, :]
    added = tl.sum(tl.exp(travelled[:, :, None] * _get(A, 0, d, n, dims)[None]) * added, 0)
    _put(states, added, b * (chunks + 1) + chunk + (0 if ADJOINT else 1), d, n, dims)
    tl.store(spans + (b * chunks + chunk) * dims[1] + d, tl.sum(step, 0), d < dims[1])


@triton.jit
def carry(
    A: tl.tensor, states: tl.tensor, spans: tl.tensor, dims: tl.tuple, ADJOINT: tl.constexpr,
    CHUNK: tl.constexpr, BLOCK: tl.constexpr, SIZE: tl.constexpr,
) -> None:  # fmt: skip
    """Turn each chunk's own contribution in `states` into the whole state there."""
    b, n = tl.program_id(0).to(tl.int64), tl.arange(0, SIZE)
    d, chunks = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK), tl.cdiv(dims[0], CHUNK)
    rates = _get(A, 0, d, n, dims)
    h = _get(states, b * (chunks + 1) + (chunks if ADJOINT else 0), d, n, dims)
    for i in tl.range(chunks, num_stages=4):
        chunk = chunks - 1 - i if ADJOINT else i
        slot = b * (chunks + 1) + chunk + (0 if ADJOINT else 1)
        span = tl.load(spans + (b * chunks + chunk) * dims[1] + d, d < dims[1], other=0.0)
        h = tl.exp(span[:, None] * rates) * h + _get(states, slot, d, n, dims)
        _put(states, h, slot, d, n, dims)


@triton.jit
def forward(
    u: tl.tuple, delta: tl.tuple, z: tl.tuple, B: tl.tuple, C: tl.tuple, A: tl.tensor,
    skip: tl.tensor, bias: tl.tensor, states: tl.tensor, out: tl.tuple, dims: tl.tuple,
    SOFT: tl.constexpr, GATED: tl.constexpr, REVERSE: tl.constexpr, CHUNK: tl.constexpr,
    BLOCK: tl.constexpr, SIZE: tl.constexpr,
) -> None:  # fmt: skip
    b, chunk, t, d, n = _tile(dims, CHUNK, BLOCK, SIZE)
    step, _ = _steps(delta, bias, b, t, d, dims[0], dims, SOFT, REVERSE)
    x = _read(u, b, t, d, dims[0], dims[1], REVERSE)
    added = (step * x)[:, :, None] * _read(B, b, t, n, dims[0], dims[2], REVERSE)[:, None, :]
    decay = tl.exp(step[:, :, None] * _get(A, 0, d, n, dims)[None])
    decay, h = tl.associative_scan((decay, added), 0, _then)
    h += decay * _get(states, b * (tl.cdiv(dims[0], CHUNK) + 1) + chunk, d, n, dims)[None]

    y = tl.sum(h * _read(C, b, t, n, dims[0], dims[2], REVERSE)[:, None, :], 2)
    y += x * tl.load(skip + d, d < dims[1], other=0.0)
    if GATED:
        gate = _read(z, b, t, d, dims[0], dims[1], REVERSE)
        y *= gate * tl.sigmoid(gate)
    _write(out, y, b, t, d, dims, REVERSE)


@triton.jit
def backward(
    u: tl.tuple, delta: tl.tuple, z: tl.tuple, B: tl.tuple, C: tl.tuple, A: tl.tensor,
    skip: tl.tensor, bias: tl.tensor, states: tl.tensor, d_out: tl.tuple, d_states: tl.tensor,
    d_u: tl.tuple, d_delta: tl.tuple, d_z: tl.tuple, d_B: tl.tuple, d_C: tl.tuple, d_A: tl.tensor,
    d_vectors: tl.tensor, dims: tl.tuple, SOFT: tl.constexpr, GATED: tl.constexpr,
    REVERSE: tl.constexpr, CHUNK: tl.constexpr, BLOCK: tl.constexpr, SIZE: tl.constexpr,
) -> None:  # fmt: skip
    """`d_A` and `d_vectors` (for D and the bias) get a part a chunk; `d_B` and `d_C` add up."""
    b, chunk, t, d, n = _tile(dims, CHUNK, BLOCK, SIZE)
    length, channels, size = dims
    chunks, first = tl.cdiv(length, CHUNK), chunk * CHUNK
    rates, skips = _get(A, 0, d, n, dims)[None], tl.load(skip + d, d < channels, other=0.0)
    step, slope = _steps(delta, bias, b, t, d, length, dims, SOFT, REVERSE)
    x = _read(u, b, t, d, length, channels, REVERSE)
    into = _read(B, b, t, n, length, size, REVERSE)[:, None, :]
    out_of = _read(C, b, t, n, length, size, REVERSE)[:, None, :]

    # The state before each step, from a scan of the steps before. Subtracting a step's input from
    # the state after it would be cheaper, but leaves only rounding error when Δ is large.
    before = tl.where(t > first, t - 1, length)
    earlier, _ = _steps(delta, bias, b, before, d, length, dims, SOFT, REVERSE)
    added = (earlier * _read(u, b, before, d, length, channels, REVERSE))[:, :, None]
    added *= _read(B, b, before, n, length, size, REVERSE)[:, None, :]
    decay, kept = tl.associative_scan((tl.exp(earlier[:, :, None] * rates), added), 0, _then)
    kept += decay * _get(states, b * (chunks + 1) + chunk, d, n, dims)[None]
    kept *= tl.exp(step[:, :, None] * rates)
    push = (step * x)[:, :, None]
    h = kept + push * into

    d_y = _read(d_out, b, t, d, length, channels, REVERSE)
    if GATED:
        gate = _read(z, b, t, d, length, channels, REVERSE)
        open_ = tl.sigmoid(gate)
        y = tl.sum(h * out_of, 2) + x * skips
        _write(d_z, d_y * y * open_ * (1 + gate * (1 - open_)), b, t, d, dims, REVERSE)
        d_y *= gate * open_
    pointers, mask = _at(d_C, b, t, n, length, size, REVERSE)
    tl.atomic_add(pointers, tl.sum(h * d_y[:, :, None], 1), mask, sem="relaxed")

    following, _ = _steps(delta, bias, b, t + 1, d, first + CHUNK, dims, SOFT, REVERSE)
    decay = tl.exp(following[:, :, None] * rates)
    decay, d_h = tl.associative_scan((decay, d_y[:, :, None] * out_of), 0, _then, reverse=True)
    d_h += decay * _get(d_states, b * (chunks + 1) + chunk + 1, d, n, dims)[None]
    pointers, mask = _at(d_B, b, t, n, length, size, REVERSE)
    tl.atomic_add(pointers, tl.sum(d_h * push, 1), mask, sem="relaxed")

    d_push, d_exponent = tl.sum(d_h * into, 2), d_h * kept
    d_raw = (tl.sum(d_exponent * rates, 2) + d_push * x) * slope
    _write(d_delta, d_raw, b, t, d, dims, REVERSE)
    _write(d_u, d_push * step + d_y * skips, b, t, d, dims, REVERSE)
    part = b * chunks + chunk
    _put(d_A, tl.sum(d_exponent * step[:, :, None], 0), part, d, n, dims)
    tl.store(d_vectors + 2 * part * channels + d, tl.sum(d_y * x, 0), d < channels)
    tl.store(d_vectors + (2 * part + 1) * channels + d, tl.sum(d_raw, 0), d < channels)
