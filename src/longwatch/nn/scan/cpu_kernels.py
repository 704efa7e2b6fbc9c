"""The scan's Numba loops. A task is sixteen channels of one sequence, whose state stays in cache.

Arrays are float32 with any strides, so reversing or transposing a sequence copies nothing:

    u, delta, z, out    [batch, L, channels]
    B, C                [batch, L, N]
    rates               [N, channels]: A × log2(e)
    skip, bias          [channels]
    states              [batch, chunks + 1, N, channels]: before each chunk, and after the last
"""

import numba
import numpy as np

from longwatch.nn.scan.shapes import CHUNK
from longwatch.nn.scan.simd import LOG2_E, WIDTH, exp2, fill, load, sigmoid, softplus, store, total
from longwatch.nn.threads import Threaded, compiled

Array = np.ndarray


@compiled
def _forward_task(
    u: Array, delta: Array, z: Array, B: Array, C: Array, rates: Array, skip: Array, bias: Array,
    soft: bool, gated: bool, states: Array, out: Array, b: int, d: int,
) -> None:  # fmt: skip
    length, size = B.shape[1:]
    skips, biases = load(skip, (d,)), load(bias, (d,))
    # Softplus and the gate get loops of their own, where their long chains overlap across steps.
    steps, pushes, decays, ys = np.empty((4, CHUNK, WIDTH), np.float32)

    for chunk in range(states.shape[1] - 1):
        first = chunk * CHUNK
        count = min(CHUNK, length - first)
        for i in range(count):
            x, step = load(u, (b, first + i, d)), load(delta, (b, first + i, d)) + biases
            step = softplus(step) if soft else step
            store(steps, (i, 0), step)
            store(pushes, (i, 0), step * x)
            store(ys, (i, 0), skips * x)
        # One state at a time stays in registers, and its decays do not wait on each other.
        for n in range(size):
            state, rate = load(states, (b, chunk, n, d)), load(rates, (n, d))
            into, out_of = B[b, first : first + count, n], C[b, first : first + count, n]
            for i in range(count):
                store(decays, (i, 0), exp2(load(steps, (i, 0)) * rate))
            for i in range(count):
                state = load(decays, (i, 0)) * state + load(pushes, (i, 0)) * into[i]
                store(ys, (i, 0), load(ys, (i, 0)) + state * out_of[i])
            store(states, (b, chunk + 1, n, d), state)
        for i in range(count):
            y = load(ys, (i, 0))
            if gated:
                gate = load(z, (b, first + i, d))
                y *= gate * sigmoid(gate)
            store(out, (b, first + i, d), y)


@compiled
def _backward_task(
    u: Array, delta: Array, z: Array, B: Array, C: Array, rates: Array, skip: Array, bias: Array,
    soft: bool, gated: bool, states: Array, d_out: Array, d_state: Array, d_u: Array,
    d_delta: Array, d_z: Array, d_BC: Array, d_parameters: Array, b: int, d: int,
) -> None:  # fmt: skip
    """Chunk by chunk from the end: recompute its states, then walk back through them.

    `d_state` [batch, N, channels] comes in for the last state and goes out for the initial one.
    `d_BC` [2, L, N] is added to. `d_parameters` [batch, N + 2, channels] is for A, D and bias.
    """
    length, size = B.shape[1:]
    g, rate, d_A = np.zeros((3, size, WIDTH), np.float32)
    for n in range(size):
        store(g, (n, 0), load(d_state, (b, n, d)))
        store(rate, (n, 0), load(rates, (n, d)))
    skips, biases = load(skip, (d,)), load(bias, (d,))
    d_skip = d_bias = fill(0.0)
    h, decays = np.empty((2, CHUNK + 1, size, WIDTH), np.float32)
    xs, steps, slopes, d_ys = np.empty((4, CHUNK, WIDTH), np.float32)

    for chunk in range(states.shape[1] - 2, -1, -1):
        first = chunk * CHUNK
        count = min(CHUNK, length - first)
        for n in range(size):
            store(h, (0, n, 0), load(states, (b, chunk, n, d)))
        for i in range(count):
            t = np.uintp(first + i)
            x, raw = load(u, (b, t, d)), load(delta, (b, t, d)) + biases
            step = softplus(raw) if soft else raw
            push, y = step * x, skips * x
            for n in range(size):
                decay = exp2(step * load(rate, (n, 0)))
                state = decay * load(h, (i, n, 0)) + push * B[b, t, n]
                store(decays, (i, n, 0), decay)
                store(h, (i + 1, n, 0), state)
                y += state * C[b, t, n]
            d_y = load(d_out, (b, t, d))
            if gated:
                gate = load(z, (b, t, d))
                open_ = sigmoid(gate)
                store(d_z, (b, t, d), d_y * y * open_ * (1 + gate * (1 - open_)))
                d_y *= gate * open_
            store(xs, (i, 0), x)
            store(steps, (i, 0), step)
            store(slopes, (i, 0), sigmoid(raw) if soft else fill(1.0))
            store(d_ys, (i, 0), d_y)

        for i in range(count - 1, -1, -1):
            t = np.uintp(first + i)
            x, step, d_y = load(xs, (i, 0)), load(steps, (i, 0)), load(d_ys, (i, 0))
            push = step * x
            d_push = d_step = fill(0.0)
            for n in range(size):
                d_h = load(g, (n, 0)) + d_y * C[b, t, n]
                d_BC[0, t, n] += total(d_h * push)
                d_BC[1, t, n] += total(d_y * load(h, (i + 1, n, 0)))
                d_push += d_h * B[b, t, n]
                d_h *= load(decays, (i, n, 0))
                store(g, (n, 0), d_h)
                d_exponent = d_h * load(h, (i, n, 0))
                d_step += d_exponent * load(rate, (n, 0))
                store(d_A, (n, 0), load(d_A, (n, 0)) + d_exponent * step)
            d_raw = (d_step * (1 / LOG2_E) + d_push * x) * load(slopes, (i, 0))
            store(d_delta, (b, t, d), d_raw)
            store(d_u, (b, t, d), d_push * step + d_y * skips)
            d_skip += d_y * x
            d_bias += d_raw

    for n in range(size):
        store(d_state, (b, n, d), load(g, (n, 0)))
        store(d_parameters, (b, n, d), load(d_A, (n, 0)))
    store(d_parameters, (b, size, d), d_skip)
    store(d_parameters, (b, size + 1, d), d_bias)


def _forward(
    u: Array, delta: Array, z: Array, B: Array, C: Array, rates: Array, skip: Array, bias: Array,
    soft: bool, gated: bool, states: Array, out: Array,
) -> None:  # fmt: skip
    blocks = -(-u.shape[2] // WIDTH)
    for task in numba.prange(len(u) * blocks):
        b, block = divmod(np.int64(task), blocks)
        d = block * WIDTH
        _forward_task(u, delta, z, B, C, rates, skip, bias, soft, gated, states, out, b, d)


def _backward(
    u: Array, delta: Array, z: Array, B: Array, C: Array, rates: Array, skip: Array, bias: Array,
    soft: bool, gated: bool, states: Array, d_out: Array, d_state: Array, d_u: Array,
    d_delta: Array, d_z: Array, d_BC: Array, d_parameters: Array,
) -> None:  # fmt: skip
    """Every channel adds to the gradients of B and C, so each group of them has its own sums."""
    blocks, groups = -(-u.shape[2] // WIDTH), d_BC.shape[1]
    for task in numba.prange(len(u) * groups):
        b, group = divmod(np.int64(task), groups)
        for block in range(group * blocks // groups, (group + 1) * blocks // groups):
            _backward_task(
                u, delta, z, B, C, rates, skip, bias, soft, gated, states, d_out, d_state, d_u,
                d_delta, d_z, d_BC[b, group], d_parameters, b, block * WIDTH,
            )  # fmt: skip


forward, backward = Threaded(_forward, strided=True), Threaded(_backward, strided=True)
