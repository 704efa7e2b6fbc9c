"""The scan's Triton kernels, parallel along the sequence so that one long clip fills the chip.

Each direction takes three launches. `summarise` finds what every chunk does to a state passing
through it, `carry` passes the state from chunk to chunk, and `forward` or `backward` then works on
every chunk at once, knowing the state that enters it.

`summarise` and `forward` walk through their chunk with a state [SIZE states, BLOCK channels] in
registers, so their time goes on one exponential for each. `backward` needs the state at every
step, and so scans a whole tile [CHUNK steps, BLOCK channels, SIZE states].

A sequence is a tuple (pointer, batch stride, channel stride, step stride), and `dims` is
(L, channels, N). All arithmetic is in float32.
"""

import triton
import triton.language as tl

_LOG2_E = tl.constexpr(1.4426950408889634)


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
def _step(raw: tl.tensor, SOFT: tl.constexpr) -> tl.tuple:
    """Δ and its slope."""
    step, slope = raw, 1.0
    if SOFT:
        e = tl.exp2(-tl.abs(raw) * _LOG2_E)
        # For a small e, 1 + e would round away most of it.
        log1p = tl.where(e < 0.03, e * (1 - e * (0.5 - e * (1 / 3 - e * 0.25))), tl.log(1 + e))
        step, slope = tl.maximum(raw, 0.0) + log1p, tl.where(raw < 0, e, 1.0) / (1 + e)
    return step, slope


@triton.jit
def _steps(
    delta: tl.tuple, bias: tl.tensor, b: tl.tensor, t: tl.tensor, d: tl.tensor, end: tl.tensor,
    dims: tl.tuple, SOFT: tl.constexpr, REVERSE: tl.constexpr,
) -> tl.tuple:  # fmt: skip
    """Δ [steps, channels] and its slope. From step `end` on both are 0, so the state holds."""
    raw = _read(delta, b, t, d, dims[0], dims[1], REVERSE)
    step, slope = _step(raw + tl.load(bias + d, d < dims[1], other=0.0), SOFT)
    live = (t < tl.minimum(end, dims[0]))[:, None]
    return tl.where(live, step, 0.0), tl.where(live, slope, 0.0)


@triton.jit
def _row(sequence: tl.tuple, b: tl.tensor, at: tl.tensor, d: tl.tensor) -> tl.tensor:
    return sequence[0] + b * sequence[1] + at * sequence[3] + d * sequence[2]


@triton.jit
def _read_row(
    sequence: tl.tuple, b: tl.tensor, at: tl.tensor, d: tl.tensor, exists: tl.tensor
) -> tl.tensor:
    return tl.load(_row(sequence, b, at, d), exists, other=0.0).to(tl.float32)


@triton.jit
def _then(
    decay_a: tl.tensor, added_a: tl.tensor, decay_b: tl.tensor, added_b: tl.tensor
) -> tl.tuple:
    return decay_a * decay_b, added_a * decay_b + added_b


@triton.jit
def _walk(
    dims: tl.tuple, REVERSE: tl.constexpr, CHUNK: tl.constexpr, BLOCK: tl.constexpr
) -> tl.tuple:
    """This program's batch, chunk and channels; where its first step is, and how many it has."""
    chunks = tl.cdiv(dims[0], CHUNK)
    b, chunk = (tl.program_id(0) // chunks).to(tl.int64), tl.program_id(0) % chunks
    first = (dims[0] - 1 - chunk * CHUNK if REVERSE else chunk * CHUNK).to(tl.int64)
    d = tl.program_id(1).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)[None, :]
    return b, chunk, d, first, tl.minimum(dims[0] - chunk * CHUNK, CHUNK)


@triton.jit
def summarise(
    u: tl.tuple, delta: tl.tuple, z: tl.tuple, B: tl.tensor, A: tl.tensor, bias: tl.tensor,
    states: tl.tensor, spans: tl.tensor, dims: tl.tuple, SOFT: tl.constexpr, GATED: tl.constexpr,
    REVERSE: tl.constexpr, ADJOINT: tl.constexpr, CHUNK: tl.constexpr, BLOCK: tl.constexpr,
    SIZE: tl.constexpr,
) -> None:  # fmt: skip
    """What a chunk adds to the state that leaves it, and its total Δ, which sets the decay.

    `B` is a dense [batch, L, SIZE]. With ADJOINT, `u` is the output's gradient and `B` is C, and
    the state leaves by the front.
    """
    b, chunk, d, first, count = _walk(dims, REVERSE, CHUNK, BLOCK)
    n, chunks = tl.arange(0, SIZE)[:, None], tl.cdiv(dims[0], CHUNK)
    is_channel, is_state = d < dims[1], (d < dims[1]) & (n < dims[2])
    rates = tl.load(A + n * dims[1] + d, is_state, other=0.0) * _LOG2_E
    shift = tl.load(bias + d, is_channel, other=0.0)
    h, span = tl.zeros_like(rates), tl.zeros_like(shift)
    for i in range(count):
        at = first + (count - 1 - i if ADJOINT else i) * (-1 if REVERSE else 1)
        step, _ = _step(_read_row(delta, b, at, d, is_channel) + shift, SOFT)
        push = _read_row(u, b, at, d, is_channel)
        into = tl.load(B + (b * dims[0] + at) * SIZE + n)
        if ADJOINT:
            if GATED:
                gate = _read_row(z, b, at, d, is_channel)
                push *= gate * tl.sigmoid(gate)
            h = tl.exp2(step * rates) * (h + push * into)
        else:
            h = tl.exp2(step * rates) * h + (step * push) * into
        span += step
    slot = b * (chunks + 1) + chunk + (0 if ADJOINT else 1)
    tl.store(states + (slot * dims[2] + n) * dims[1] + d, h, is_state)
    tl.store(spans + (b * chunks + chunk) * dims[1] + d, span, is_channel)


@triton.jit
def carry(
    A: tl.tensor, states: tl.tensor, spans: tl.tensor, dims: tl.tuple, ADJOINT: tl.constexpr,
    CHUNK: tl.constexpr, BLOCK: tl.constexpr, SIZE: tl.constexpr,
) -> None:  # fmt: skip
    """Turn each chunk's own contribution in `states` into the whole state there.

    A program has one state of BLOCK channels, and scans SIZE chunks at a time.
    """
    b, n = (tl.program_id(0) // dims[2]).to(tl.int64), tl.program_id(0) % dims[2]
    d, chunks = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)[None, :], tl.cdiv(dims[0], CHUNK)
    rates, turn = tl.load(A + n * dims[1] + d, d < dims[1], other=0.0), tl.arange(0, SIZE)[:, None]
    own, stride = states + (b * (chunks + 1) * dims[2] + n) * dims[1] + d, dims[2] * dims[1]
    h = tl.load(own + (chunks if ADJOINT else 0) * stride, d < dims[1], other=0.0)
    for start in range(0, chunks, SIZE):
        chunk = (chunks - 1 - start - turn if ADJOINT else start + turn).to(tl.int64)
        exists = (start + turn < chunks) & (d < dims[1])
        slots = own + (chunk + (0 if ADJOINT else 1)) * stride
        span = tl.load(spans + (b * chunks + chunk) * dims[1] + d, exists, other=0.0)
        added = tl.load(slots, exists, other=0.0)
        decay, added = tl.associative_scan((tl.exp(span * rates), added), 0, _then)
        whole = decay * h + added
        tl.store(slots, whole, exists)
        h = tl.sum(tl.where(turn == SIZE - 1, whole, 0.0), 0, keep_dims=True)


@triton.jit
def forward(
    u: tl.tuple, delta: tl.tuple, z: tl.tuple, B: tl.tensor, C: tl.tensor, A: tl.tensor,
    skip: tl.tensor, bias: tl.tensor, states: tl.tensor, out: tl.tuple, dims: tl.tuple,
    SOFT: tl.constexpr, GATED: tl.constexpr, REVERSE: tl.constexpr, CHUNK: tl.constexpr,
    BLOCK: tl.constexpr, SIZE: tl.constexpr,
) -> None:  # fmt: skip
    """`B` and `C` are dense [batch, L, SIZE]."""
    b, chunk, d, first, count = _walk(dims, REVERSE, CHUNK, BLOCK)
    n, slot = tl.arange(0, SIZE)[:, None], b * (tl.cdiv(dims[0], CHUNK) + 1) + chunk
    is_channel, is_state = d < dims[1], (d < dims[1]) & (n < dims[2])
    rates = tl.load(A + n * dims[1] + d, is_state, other=0.0) * _LOG2_E
    shift, skips = (
        tl.load(bias + d, is_channel, other=0.0),
        tl.load(skip + d, is_channel, other=0.0),
    )
    h = tl.load(states + (slot * dims[2] + n) * dims[1] + d, is_state, other=0.0)
    for i in range(count):
        at = first - i if REVERSE else first + i
        step, _ = _step(_read_row(delta, b, at, d, is_channel) + shift, SOFT)
        x, row = _read_row(u, b, at, d, is_channel), (b * dims[0] + at) * SIZE + n
        h = tl.exp2(step * rates) * h + (step * x) * tl.load(B + row)
        y = tl.sum(h * tl.load(C + row), 0, keep_dims=True) + x * skips
        if GATED:
            gate = _read_row(z, b, at, d, is_channel)
            y *= gate * tl.sigmoid(gate)
        tl.store(_row(out, b, at, d), y.to(out[0].dtype.element_ty), is_channel)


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
