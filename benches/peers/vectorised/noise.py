"""Columns of noise from LANES xoshiro256++ generators, stored word by word."""

import math
from typing import Any

import numpy as np

from .compiling import BLOCK, Array, Bits, kernel
from .maths import log, sin_cos

LANES = BLOCK // 2
WORDS = 4 * LANES
Generator = tuple[Any, Any, Any, Any]


@kernel
def rotated(word: Any, by: int) -> Any:
    return word << np.uint64(by) | word >> np.uint64(64 - by)


@kernel
def advanced(generator: Generator) -> tuple[Any, Generator]:
    s0, s1, s2, s3 = generator
    t2, t3 = s2 ^ s0, s3 ^ s1
    word = rotated(s0 + s3, 23) + s0
    return word, (s0 ^ t3, s1 ^ t2, t2 ^ s1 << np.uint64(17), rotated(t3, 45))


@kernel
def unit(word: Any) -> Any:
    """Strictly between 0 and 1."""
    return (np.int64(word >> np.uint64(11)) | 1) * 2.0**-53


@kernel
def uniforms(bits: Bits, e: Array) -> None:
    for i in range(LANES):
        generator = bits[i], bits[LANES + i], bits[2 * LANES + i], bits[3 * LANES + i]
        first, generator = advanced(generator)
        second, generator = advanced(generator)
        bits[i], bits[LANES + i], bits[2 * LANES + i], bits[3 * LANES + i] = generator
        e[i], e[LANES + i] = unit(first), unit(second)


@kernel
def normals(bits: Bits, e: Array) -> None:
    """Box and Muller's method, in short loops so that iterations overlap."""
    uniforms(bits, e)
    for i in range(LANES):
        e[i] = math.sqrt(-2 * log(e[i]))
    for i in range(LANES):
        sin, cos = sin_cos(math.tau * e[LANES + i])
        e[i], e[LANES + i] = e[i] * cos, e[i] * sin


@kernel
def set_normal(s: Array, column: int, mean: float, sd: float, bits: Bits, e: Array) -> None:
    normals(bits, e)
    for i in range(BLOCK):
        s[column + i] = mean + sd * e[i]


@kernel
def set_uniform(s: Array, column: int, low: float, high: float, bits: Bits, e: Array) -> None:
    uniforms(bits, e)
    for i in range(BLOCK):
        s[column + i] = low + (high - low) * e[i]


@kernel
def set_constant(s: Array, column: int, value: float) -> None:
    for i in range(BLOCK):
        s[column + i] = value
