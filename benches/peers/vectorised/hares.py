"""theories/hares.bat."""

import math

from .compiling import BLOCK, Array, Bits, columns, kernel
from .maths import exp, log
from .noise import normals, set_normal

COLUMNS, ARGUMENTS = 3, 2
HARES, LYNXES, KITTENS = columns(COLUMNS)
likelihood = exp


@kernel
def start(s: Array, bits: Bits, e: Array) -> None:
    set_normal(s, HARES, 0.0, 0.2, bits, e)
    set_normal(s, LYNXES, 0.0, 0.2, bits, e)
    for i in range(BLOCK):
        s[HARES + i], s[LYNXES + i] = exp(s[HARES + i]), exp(s[LYNXES + i])


@kernel
def step(s: Array, row: Array, bits: Bits, e: Array) -> None:
    growth, counted = 1 + 0.1 * row[0], math.log(row[1])
    normals(bits, e)
    for i in range(BLOCK):
        hares = s[HARES + i]
        s[KITTENS + i] = 0.9 + 0.1 * hares
        s[HARES + i] = hares * (growth - 0.1 * s[LYNXES + i] - 0.03 * hares) * exp(0.03 * e[i])
    normals(bits, e)
    for i in range(BLOCK):
        s[LYNXES + i] *= s[KITTENS + i] * exp(0.03 * e[i])
    for i in range(BLOCK):
        e[i] = -8 * (counted - log(s[HARES + i])) ** 2


@kernel
def value(s: Array, i: int) -> float:
    return float(s[HARES + i])
