"""Takes a model through a plan: block by block if it has no readings, and else as a filter.

Samples are split into islands that fit a cache and never wait for each other. The islands'
answers are pooled in proportion to their evidence.
"""

import math
from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np
from numba import prange

from .compiling import BLOCK, Array, Bits, compiler, kernel
from .noise import WORDS, uniforms

LARGEST_ISLAND = 2**13


def solver(model: ModuleType, samples: int, threads: int) -> Callable[[Array], float]:
    is_filter = hasattr(model, "likelihood")
    size = min(samples, LARGEST_ISLAND) if is_filter else BLOCK
    if samples % size or size % BLOCK:
        raise SystemExit(f"the samples must fill whole blocks of {BLOCK} and islands of {size}")
    run = filtering(model) if is_filter else projecting(model)

    def solve(plan: Array) -> float:
        bits = np.random.default_rng(0).integers(2**64, size=(threads, WORDS), dtype=np.uint64)
        means, log_evidence = np.zeros((2, samples // size))
        run(plan, size, bits, means, log_evidence)
        return float(np.average(means, weights=np.exp(log_evidence - log_evidence.max())))

    return solve


Run = Callable[[Array, int, Bits, Array, Array], None]
entry = compiler(fastmath=True, parallel=True, cache=True)


@compiler()
def aligned(spacious: Any, size: int) -> Any:
    """Numba aligns arrays to half a cache line, which would split every wide load."""
    skip = -np.int64(spacious.ctypes.data) % 64 // 8
    return spacious[skip : skip + size]


@compiler()
def workspace(size: int) -> Any:
    return aligned(np.empty(size + 8), size)


@compiler()
def own_copy(bits: Bits) -> Any:
    copy = aligned(np.empty(WORDS + 8, np.uint64), WORDS)
    copy[:] = bits
    return copy


def projecting(model: ModuleType) -> Run:
    @entry
    def run(plan: Array, _size: int, seeds: Bits, means: Array, _log_evidence: Array) -> None:
        for thread in prange(len(seeds)):
            s, e = workspace(model.COLUMNS * BLOCK), workspace(BLOCK)
            bits = own_copy(seeds[thread])
            for island in range(thread, len(means), len(seeds)):
                model.start(s, bits, e)
                for step in range(len(plan)):
                    model.step(s, plan[step], bits, e)
                total = 0.0
                for i in range(BLOCK):
                    total += model.value(s, i)
                means[island] = total / BLOCK

    return run


@kernel
def resample(old: Any, new: Any, w: Array, scale: float, offset: float, parents: Any) -> None:
    """Systematic resampling without a branch. `parents` holds offsets into `old`."""
    size = len(w)
    stride = len(old) // (size // BLOCK)
    for slot in range(size):
        parents[slot] = 0
    # Of the samples whose offspring would begin at one slot, only the last has any.
    for block in range(size // BLOCK):
        weights = w[block * BLOCK :]
        for i in range(BLOCK):
            parents[np.uint64(np.int64(offset))] = block * stride + i
            offset += scale * weights[i]
    parent = np.uint32(0)
    for slot in range(size):
        parent = max(parent, parents[slot])
        parents[slot] = parent
    for block in range(size // BLOCK):
        chosen = parents[block * BLOCK :]
        for column in range(0, stride, BLOCK):
            source, target = old[column:], new[block * stride + column :]
            for i in range(BLOCK):
                target[i] = source[chosen[i]]
    for slot in range(size):
        w[slot] = 1.0


def filtering(model: ModuleType) -> Run:
    @entry
    def run(plan: Array, size: int, seeds: Bits, means: Array, log_evidence: Array) -> None:
        stride, blocks = model.COLUMNS * BLOCK, size // BLOCK
        for thread in prange(len(seeds)):
            state, spare = workspace(blocks * stride), workspace(blocks * stride)
            w, e, bits = workspace(size), workspace(BLOCK), own_copy(seeds[thread])
            parents = np.empty(size + 2, np.uint32)
            for island in range(thread, len(means), len(seeds)):
                for block in range(blocks):
                    model.start(state[block * stride :], bits, e)
                for i in range(size):
                    w[i] = 1.0
                total, squares, evidence = float(size), float(size), 0.0
                for step in range(len(plan)):
                    scale = size / total
                    if total * total < 0.5 * size * squares:
                        uniforms(bits, e)
                        resample(state, spare, w, scale, e[0], parents)
                        state, spare, scale = spare, state, 1.0
                    total, squares = 0.0, 0.0
                    for block in range(blocks):
                        model.step(state[block * stride :], plan[step], bits, e)
                        weights = w[block * BLOCK :]
                        for i in range(BLOCK):
                            weight = weights[i] * scale * model.likelihood(e[i])
                            weights[i] = weight
                            total += weight
                            squares += weight * weight
                    evidence += math.log(total / size)
                mean = 0.0
                for block in range(blocks):
                    s, weights = state[block * stride :], w[block * BLOCK :]
                    for i in range(BLOCK):
                        mean += weights[i] * model.value(s, i)
                means[island], log_evidence[island] = mean / total, evidence

    return run
