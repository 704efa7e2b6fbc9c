"""The scan's Triton kernels, parallel along the sequence so that one long clip fills the chip.

Each direction takes three launches. `summarise` finds what every chunk does to a state passing
through it, `carry` passes the state from chunk to chunk, and `forward` or `backward` then works on
every chunk at once, knowing the state that enters it.

A program walks through its chunk with a state [SIZE states, BLOCK channels] in registers, so its
time goes on one exponential for each. It reads each step's inputs while it works on the one before.

A sequence is a tuple (pointer, batch stride, channel stride, step stride), except that B, C and
their gradients are dense [batch, L, SIZE]. `dims` is (L, channels, N). Arithmetic is in float32.
"""

import triton
import triton.language as tl

_LOG2_E = tl.constexpr(1.4426950408889634)


@triton.jit
def _walk(
    part: tl.tensor, dims: tl.tuple, REVERSE: tl.constexpr, CHUNK: tl.constexpr, BLOCK: tl.constexpr
) -> tl.tuple:
    """A part's batch, chunk and channels; where its first step is, and how many it has."""
    chunks = tl.cdiv(dims[0], CHUNK)
    b, chunk = (part // chunks).to(tl.int64), part % chunks
    first = (dims[0] - 1 - chunk * CHUNK if REVERSE else chunk * CHUNK).to(tl.int64)
    d = tl.program_id(1).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)[None, :]
    return b, chunk, d, first, tl.minimum(dims[0] - chunk * CHUNK, CHUNK)


@triton.jit
def _row(sequence: tl.tuple, b: tl.tensor, at: tl.tensor, d: tl.tensor) -> tl.tensor:
    return sequence[0] + b * sequence[1] + at * sequence[3] + d * sequence[2]


@triton.jit
def _read(
    sequence: tl.tuple, b: tl.tensor, at: tl.tensor, d: tl.tensor, exists: tl.tensor
) -> tl.tensor:
    """In its own type: to convert it here would be to wait for it."""
    return tl.load(_row(sequence, b, at, d), exists, other=0.0)


@triton.jit
def _step(raw: tl.tensor, SOFT: tl.constexpr) -> tl.tuple:
    """Δ and its slope."""
    step, slope = raw, 1.0
    if SOFT:
        e = tl.exp2(-tl.abs(raw) * _LOG2_E)
        # A least-squares fit of log(1 + e) / e, whose relative error is under 3e-7.
        fit = -0.24509325 + e * (0.17768525 + e * (-0.10787526 + e * (0.04415783 - e * 0.00854384)))
        fit = 1 + e * (-0.49997928 + e * (0.3327956 + e * fit))
        step, slope = tl.maximum(raw, 0.0) + e * fit, tl.where(raw < 0, e, 1.0) / (1 + e)
    return step, slope


@triton.jit
def _then(
    decay_a: tl.tensor, added_a: tl.tensor, decay_b: tl.tensor, added_b: tl.tensor
) -> tl.tuple:
    return decay_a * decay_b, added_a * decay_b + added_b


@triton.jit
def summarise(
    u: tl.tuple, delta: tl.tuple, z: tl.tuple, B: tl.tensor, A: tl.tensor, bias: tl.tensor,
    states: tl.tensor, spans: tl.tensor, dims: tl.tuple, SOFT: tl.constexpr, GATED: tl.constexpr,
    REVERSE: tl.constexpr, ADJOINT: tl.constexpr, CHUNK: tl.constexpr, BLOCK: tl.constexpr,
    SIZE: tl.constexpr,
) -> None:  # fmt: skip
    """What a chunk adds to the state that leaves it, and its total Δ, which sets the decay.

    With ADJOINT, `u` is the output's gradient and `B` is C, and the state leaves by the front.
    """
    b, chunk, d, at, count = _walk(tl.program_id(0), dims, REVERSE, CHUNK, BLOCK)
    n, chunks = tl.arange(0, SIZE)[:, None], tl.cdiv(dims[0], CHUNK)
    is_channel, is_state = d < dims[1], (d < dims[1]) & (n < dims[2])
    rates = tl.load(A + n * dims[1] + d, is_state, other=0.0) * _LOG2_E
    shift, stride = tl.load(bias + d, is_channel, other=0.0), 1 if REVERSE == ADJOINT else -1
    h, span = tl.zeros_like(rates), tl.zeros_like(shift)
    at -= stride * (count - 1) if ADJOINT else 0
    raw, value = _read(delta, b, at, d, is_channel), _read(u, b, at, d, is_channel)
    for i in range(count):
        step, push = _step(raw + shift, SOFT)[0], value.to(tl.float32)
        into = tl.load(B + (b * dims[0] + at) * SIZE + n)
        if ADJOINT and GATED:
            gate = _read(z, b, at, d, is_channel).to(tl.float32)
            push *= gate * tl.sigmoid(gate)
        at += tl.where(i + 1 < count, stride, 0)
        raw, value = _read(delta, b, at, d, is_channel), _read(u, b, at, d, is_channel)
        decay = tl.exp2(step * rates)
        h = decay * (h + push * into) if ADJOINT else decay * h + (step * push) * into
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
    b, chunk, d, at, count = _walk(tl.program_id(0), dims, REVERSE, CHUNK, BLOCK)
    n, slot = tl.arange(0, SIZE)[:, None], b * (tl.cdiv(dims[0], CHUNK) + 1) + chunk
    is_channel, is_state = d < dims[1], (d < dims[1]) & (n < dims[2])
    rates = tl.load(A + n * dims[1] + d, is_state, other=0.0) * _LOG2_E
    shift = tl.load(bias + d, is_channel, other=0.0)
    skips, stride = tl.load(skip + d, is_channel, other=0.0), -1 if REVERSE else 1
    h = tl.load(states + (slot * dims[2] + n) * dims[1] + d, is_state, other=0.0)
    raw, value = _read(delta, b, at, d, is_channel), _read(u, b, at, d, is_channel)
    for i in range(count):
        step, x = _step(raw + shift, SOFT)[0], value.to(tl.float32)
        gate, result = _read(z, b, at, d, is_channel), _row(out, b, at, d)
        row = (b * dims[0] + at) * SIZE + n
        at += tl.where(i + 1 < count, stride, 0)
        raw, value = _read(delta, b, at, d, is_channel), _read(u, b, at, d, is_channel)
        h = tl.exp2(step * rates) * h + (step * x) * tl.load(B + row)
        y = tl.sum(h * tl.load(C + row), 0, keep_dims=True) + x * skips
        if GATED:
            y *= gate * tl.sigmoid(gate.to(tl.float32))
        tl.store(result, y, is_channel)


@triton.jit
def backward(
    u: tl.tuple, delta: tl.tuple, z: tl.tuple, B: tl.tensor, C: tl.tensor, A: tl.tensor,
    skip: tl.tensor, bias: tl.tensor, states: tl.tensor, d_out: tl.tuple, d_states: tl.tensor,
    d_u: tl.tuple, d_delta: tl.tuple, d_z: tl.tuple, d_B: tl.tensor, d_C: tl.tensor,
    d_A: tl.tensor, d_vectors: tl.tensor, trail: tl.tensor, parts: tl.tensor, dims: tl.tuple,
    SOFT: tl.constexpr, GATED: tl.constexpr, REVERSE: tl.constexpr, CHUNK: tl.constexpr,
    BLOCK: tl.constexpr, SIZE: tl.constexpr,
) -> None:  # fmt: skip
    """A program walks through a chunk, leaving its decayed states in `trail`, and then walks back.

    It takes several chunks in turn, and has its own row of `trail`, `d_A` and `d_vectors` (for D
    and the bias). To undo each step instead would leave only rounding error when Δ is large.
    """
    own, n = tl.program_id(0).to(tl.int64), tl.arange(0, SIZE)[:, None]
    d, stride = _walk(own, dims, REVERSE, CHUNK, BLOCK)[2], -1 if REVERSE else 1
    is_channel, is_state = d < dims[1], (d < dims[1]) & (n < dims[2])
    place, slot_size = n * dims[1] + d, dims[2] * dims[1]
    rates = tl.load(A + place, is_state, other=0.0) * _LOG2_E
    shift = tl.load(bias + d, is_channel, other=0.0)
    skips = tl.load(skip + d, is_channel, other=0.0)
    d_rates, d_skips, d_shift = tl.zeros_like(rates), tl.zeros_like(shift), tl.zeros_like(shift)
    trail += ((own * tl.num_programs(1) + tl.program_id(1)) * CHUNK * SIZE + n) * BLOCK
    trail += tl.arange(0, BLOCK)[None, :]
    for part in range(tl.program_id(0), parts, tl.num_programs(0)):
        b, chunk, _, at, count = _walk(part, dims, REVERSE, CHUNK, BLOCK)
        slot = b * (tl.cdiv(dims[0], CHUNK) + 1) + chunk
        h = tl.load(states + slot * slot_size + place, is_state, other=0.0)
        for i in range(count):
            step = _step(_read(delta, b, at, d, is_channel) + shift, SOFT)[0]
            h *= tl.exp2(step * rates)
            tl.store(trail + i * SIZE * BLOCK, h)
            push = step * _read(u, b, at, d, is_channel)
            h += push * tl.load(B + (b * dims[0] + at) * SIZE + n)
            at += stride
        tl.debug_barrier()

        d_h = tl.load(d_states + (slot + 1) * slot_size + place, is_state, other=0.0)
        for i in range(count - 1, -1, -1):
            at -= stride
            step, slope = _step(_read(delta, b, at, d, is_channel) + shift, SOFT)
            x, row = _read(u, b, at, d, is_channel).to(tl.float32), (b * dims[0] + at) * SIZE + n
            into, out_of = tl.load(B + row), tl.load(C + row)
            kept = tl.load(trail + i * SIZE * BLOCK).to(tl.float32)
            h, d_y = kept + (step * x) * into, _read(d_out, b, at, d, is_channel).to(tl.float32)
            if GATED:
                gate = _read(z, b, at, d, is_channel).to(tl.float32)
                y, open_ = tl.sum(h * out_of, 0, keep_dims=True) + x * skips, tl.sigmoid(gate)
                tl.store(
                    _row(d_z, b, at, d), d_y * y * open_ * (1 + gate * (1 - open_)), is_channel
                )
                d_y *= gate * open_
            d_h += d_y * out_of
            tl.atomic_add(d_C + row, tl.sum(h * d_y, 1, keep_dims=True), sem="relaxed")
            tl.atomic_add(d_B + row, tl.sum(d_h * (step * x), 1, keep_dims=True), sem="relaxed")
            d_push, d_exponent = tl.sum(d_h * into, 0, keep_dims=True), d_h * kept
            d_raw = (
                tl.sum(d_exponent * rates, 0, keep_dims=True) * (1 / _LOG2_E) + d_push * x
            ) * slope
            tl.store(_row(d_delta, b, at, d), d_raw, is_channel)
            tl.store(_row(d_u, b, at, d), d_push * step + d_y * skips, is_channel)
            d_rates += d_exponent * step
            d_skips += d_y * x
            d_shift += d_raw
            d_h *= tl.exp2(step * rates)
        tl.debug_barrier()
    tl.store(d_A + own * slot_size + place, d_rates, is_state)
    tl.store(d_vectors + 2 * own * dims[1] + d, d_skips, is_channel)
    tl.store(d_vectors + (2 * own + 1) * dims[1] + d, d_shift, is_channel)
