"""theories/queue.bat."""

from .compiling import BLOCK, Array, Bits, columns, kernel
from .maths import exp, log
from .noise import normals, set_constant, uniforms

COLUMNS, ARGUMENTS = 2, 1
WAIT, LONGEST = columns(COLUMNS)


@kernel
def start(s: Array, bits: Bits, e: Array) -> None:
    set_constant(s, WAIT, 0.0)
    set_constant(s, LONGEST, 0.0)


@kernel
def step(s: Array, row: Array, bits: Bits, e: Array) -> None:
    mean_gap = 1 / row[0]
    normals(bits, e)
    for i in range(BLOCK):
        s[LONGEST + i] = max(s[LONGEST + i], s[WAIT + i])
        s[WAIT + i] += exp(0.6 * e[i] - 0.5)
    uniforms(bits, e)
    for i in range(BLOCK):
        s[WAIT + i] = max(0.0, s[WAIT + i] + mean_gap * log(e[i]))


@kernel
def value(s: Array, i: int) -> float:
    return float(s[LONGEST + i])
