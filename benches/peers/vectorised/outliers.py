"""theories/outliers.bat. With four degrees of freedom, the density needs no `log` or `exp`."""

import math

from .compiling import BLOCK, Array, Bits, kernel
from .maths import log
from .noise import set_normal, uniforms

COLUMNS, ARGUMENTS = 1, 2


@kernel
def likelihood(miss: float) -> float:
    base = 1 + 0.25 * miss * miss
    return 1 / (base * base * math.sqrt(base))


@kernel
def start(s: Array, bits: Bits, e: Array) -> None:
    set_normal(s, 0, 0.0, 2.0, bits, e)


@kernel
def step(s: Array, row: Array, bits: Bits, e: Array) -> None:
    shift, reading = row[0], row[1]
    uniforms(bits, e)
    for i in range(BLOCK):
        signed = 2 * e[i] - 1
        x = s[i] + shift + math.copysign(0.3 * log(abs(signed)), signed)
        s[i], e[i] = x, reading - x


@kernel
def value(s: Array, i: int) -> float:
    return float(s[i])
