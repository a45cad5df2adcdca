"""theories/trend.bat, Rao-Blackwellised by hand: each sample carries a Kalman filter."""

import math

from .compiling import BLOCK, Array, Bits, columns, kernel
from .maths import exp
from .noise import normals, set_constant, set_normal

COLUMNS, ARGUMENTS = 3, 1
S, MEAN, VARIANCE = columns(COLUMNS)


@kernel
def likelihood(density: float) -> float:
    return density


@kernel
def start(s: Array, bits: Bits, e: Array) -> None:
    set_normal(s, S, -2.0, 0.6, bits, e)
    set_constant(s, MEAN, 0.0)
    set_constant(s, VARIANCE, 4.0)


@kernel
def step(s: Array, row: Array, bits: Bits, e: Array) -> None:
    reading = row[0]
    normals(bits, e)
    for i in range(BLOCK):
        s[VARIANCE + i] += exp(s[S + i])
        s[S + i] = -0.1 + 0.95 * s[S + i] + 0.2 * e[i]
    for i in range(BLOCK):
        precision, miss = 1 / (s[VARIANCE + i] + 1), reading - s[MEAN + i]
        s[VARIANCE + i] = 1 - precision
        s[MEAN + i] = reading - precision * miss
        e[i] = math.sqrt(precision) * exp(-0.5 * precision * miss * miss)


@kernel
def value(s: Array, i: int) -> float:
    return float(s[MEAN + i])
