"""The scan's Numba loops.

A task is a group of one sequence's channels. It takes a chunk of steps at a time, and within that
a block of `WIDTH` channels at a time, so that it reads memory in order and works in the cache.

Arrays are float32. Channels must be contiguous, but other strides are free, so reversing a sequence
copies nothing:

    u, delta, z, out    [batch, L, channels]
    B, C                [batch, L, N]
    rates               [N, channels]: A × log2(e)
    skip, bias          [channels]
    states              [batch, chunks + 1, N, channels]: before each chunk, and after the last
"""

import numba
import numpy as np

from longwatch.nn.scan.shapes import CHUNK
from longwatch.nn.scan.simd import (
    LOG2_E,
    WIDTH,
    exp2,
    fill,
    load,
    sigmoid,
    silu_slope,
    softplus,
    store,
    total,
)
from longwatch.nn.threads import Threaded, compiled

Array = np.ndarray


@compiled
def _buffers(count: int, rows: int) -> Array:
    """Take them by number: unpacking makes Numba forget that they are contiguous.

    They are [count, rows, WIDTH] zeros that start on a cache line.
    """
    size, line = count * rows * WIDTH, 64
    memory = np.zeros(size + line // 4, np.float32)
    first = -np.int64(memory.ctypes.data) % line // 4
    return memory[first : first + size].reshape(count, rows, WIDTH)


@compiled
def _forward_task(
    u: Array, delta: Array, z: Array, B: Array, C: Array, rates: Array, skip: Array, bias: Array,
    soft: bool, gated: bool, states: Array, out: Array, b: int, blocks: range,
) -> None:  # fmt: skip
    length, size = B.shape[1:]
    # Softplus and the gate get loops of their own, where their long chains overlap across steps.
    buffers, by_state = _buffers(3, CHUNK), _buffers(2, size)
    steps, pushes, ys, h, own_rates = buffers[0], buffers[1], buffers[2], by_state[0], by_state[1]

    for chunk in range(states.shape[1] - 1):
        first = chunk * CHUNK
        count = min(CHUNK, length - first)
        into, out_of = B[b, first:], C[b, first:]
        for d in blocks:
            skips, biases = load(skip, (d,)), load(bias, (d,))
            for i in range(count):
                x, step = load(u, (b, first + i, d)), load(delta, (b, first + i, d)) + biases
                store(steps, (i, 0), step)
                store(pushes, (i, 0), x)
            for i in range(count):
                x, step = load(pushes, (i, 0)), load(steps, (i, 0))
                step = softplus(step) if soft else step
                store(steps, (i, 0), step)
                store(pushes, (i, 0), step * x)
                store(ys, (i, 0), skips * x)
            for n in range(size):
                store(h, (n, 0), load(states, (b, chunk, n, d)))
                store(own_rates, (n, 0), load(rates, (n, d)))
            # The states do not wait on each other, so theirs is the inner loop.
            for i in range(count):
                step, push, y = load(steps, (i, 0)), load(pushes, (i, 0)), load(ys, (i, 0))
                for n in range(size):
                    decay = exp2(step * load(own_rates, (n, 0)))
                    state = decay * load(h, (n, 0)) + push * into[i, n]
                    store(h, (n, 0), state)
                    y += state * out_of[i, n]
                store(ys, (i, 0), y)
            for n in range(size):
                store(states, (b, chunk + 1, n, d), load(h, (n, 0)))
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
    d_delta: Array, d_z: Array, d_BC: Array, d_parameters: Array, b: int, blocks: range,
) -> None:  # fmt: skip
    """Chunk by chunk from the end, and state by state: recompute it, then walk back through it.

    `d_state` [batch, N, channels] comes in for the last state and goes out for the initial one.
    `d_BC` [2, L, N] is set. `d_parameters` [batch, N + 2, channels] gains those of A, D and bias.
    """
    length, size = B.shape[1:]
    buffers = _buffers(8, CHUNK)
    steps, pushes, decays, ys = buffers[0], buffers[1], buffers[2], buffers[3]
    d_steps, d_pushes, h, d_ys = buffers[4], buffers[5], buffers[6], buffers[7]
    d_into, d_out_of = _buffers(size, CHUNK), _buffers(size, CHUNK)  # their lanes are summed last

    for chunk in range(states.shape[1] - 2, -1, -1):
        first = chunk * CHUNK
        count = min(CHUNK, length - first)
        into, out_of = B[b, first:], C[b, first:]
        for d in blocks:
            skips, biases = load(skip, (d,)), load(bias, (d,))
            for i in range(count):
                at = (b, first + i, d)
                x, step, d_y = load(u, at), load(delta, at) + biases, load(d_out, at)
                step = softplus(step) if soft else step
                if gated:
                    gate = load(z, at)
                    d_y *= gate * sigmoid(gate)
                store(steps, (i, 0), step)
                store(pushes, (i, 0), step * x)
                store(ys, (i, 0), skips * x)
                store(d_ys, (i, 0), d_y)
                store(d_pushes, (i, 0), fill(0.0))
                store(d_steps, (i, 0), fill(0.0))

            for n in range(size):
                state, rate = load(states, (b, chunk, n, d)), load(rates, (n, d))
                for i in range(count):
                    store(decays, (i, 0), exp2(load(steps, (i, 0)) * rate))
                for i in range(count):
                    store(h, (i, 0), state)
                    state = load(decays, (i, 0)) * state + load(pushes, (i, 0)) * into[i, n]
                    store(ys, (i, 0), load(ys, (i, 0)) + state * out_of[i, n])
                    store(
                        d_out_of, (n, i, 0), load(d_out_of, (n, i, 0)) + state * load(d_ys, (i, 0))
                    )
                d_h, d_rate = load(d_state, (b, n, d)), load(d_parameters, (b, n, d))
                for back in range(count):
                    i = count - 1 - back
                    d_h += load(d_ys, (i, 0)) * out_of[i, n]
                    store(d_into, (n, i, 0), load(d_into, (n, i, 0)) + d_h * load(pushes, (i, 0)))
                    store(d_pushes, (i, 0), load(d_pushes, (i, 0)) + d_h * into[i, n])
                    d_h *= load(decays, (i, 0))
                    d_exponent = d_h * load(h, (i, 0))
                    store(d_steps, (i, 0), load(d_steps, (i, 0)) + d_exponent * rate)
                    d_rate += d_exponent * load(steps, (i, 0))
                store(d_state, (b, n, d), d_h)
                store(d_parameters, (b, n, d), d_rate)

            d_skip, d_bias = load(d_parameters, (b, size, d)), load(d_parameters, (b, size + 1, d))
            for i in range(count):
                at = (b, first + i, d)
                x, d_y, d_push = load(u, at), load(d_ys, (i, 0)), load(d_pushes, (i, 0))
                d_raw = load(d_steps, (i, 0)) * (1 / LOG2_E) + d_push * x
                d_raw = d_raw * sigmoid(load(delta, at) + biases) if soft else d_raw
                store(d_delta, at, d_raw)
                store(d_u, at, d_push * load(steps, (i, 0)) + d_y * skips)
                if gated:
                    store(d_z, at, load(d_out, at) * load(ys, (i, 0)) * silu_slope(load(z, at)))
                d_skip += d_y * x
                d_bias += d_raw
            store(d_parameters, (b, size, d), d_skip)
            store(d_parameters, (b, size + 1, d), d_bias)

        for n in range(size):
            for i in range(count):
                d_BC[0, first + i, n] = total(load(d_into, (n, i, 0)))
                d_BC[1, first + i, n] = total(load(d_out_of, (n, i, 0)))
                store(d_into, (n, i, 0), fill(0.0))
                store(d_out_of, (n, i, 0), fill(0.0))


@compiled
def _blocks_of(group: int, groups: int, channels: int) -> range:
    """The first channel of each of a group's blocks."""
    blocks = -(-channels // WIDTH)
    return range(group * blocks // groups * WIDTH, (group + 1) * blocks // groups * WIDTH, WIDTH)


def _forward(
    u: Array, delta: Array, z: Array, B: Array, C: Array, rates: Array, skip: Array, bias: Array,
    soft: bool, gated: bool, states: Array, out: Array, groups: int,
) -> None:  # fmt: skip
    for task in numba.prange(len(u) * groups):
        b, group = divmod(np.int64(task), groups)
        blocks = _blocks_of(group, groups, u.shape[2])
        _forward_task(u, delta, z, B, C, rates, skip, bias, soft, gated, states, out, b, blocks)


def _backward(
    u: Array, delta: Array, z: Array, B: Array, C: Array, rates: Array, skip: Array, bias: Array,
    soft: bool, gated: bool, states: Array, d_out: Array, d_state: Array, d_u: Array,
    d_delta: Array, d_z: Array, d_BC: Array, d_parameters: Array,
) -> None:  # fmt: skip
    """Every channel adds to the gradients of B and C, so each group of them has its own sums."""
    groups = d_BC.shape[1]
    for task in numba.prange(len(u) * groups):
        b, group = divmod(np.int64(task), groups)
        _backward_task(
            u, delta, z, B, C, rates, skip, bias, soft, gated, states, d_out, d_state, d_u,
            d_delta, d_z, d_BC[b, group], d_parameters, b, _blocks_of(group, groups, u.shape[2]),
        )  # fmt: skip


forward, backward = Threaded(_forward, strided=True), Threaded(_backward, strided=True)
