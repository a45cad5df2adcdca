"""theories/robot.bat, with a reading after each move."""

from .compiling import BLOCK, Array, Bits, kernel
from .maths import exp
from .noise import normals, set_uniform

COLUMNS, ARGUMENTS = 1, 2
likelihood = exp


@kernel
def start(s: Array, bits: Bits, e: Array) -> None:
    set_uniform(s, 0, 2.0, 12.0, bits, e)


@kernel
def step(s: Array, row: Array, bits: Bits, e: Array) -> None:
    move, reading = row[0], row[1]
    normals(bits, e)
    for i in range(BLOCK):
        h = max(0.0, s[i] - move - e[i])
        s[i], e[i] = h, -0.125 * (reading - h) ** 2


@kernel
def value(s: Array, i: int) -> float:
    return float(1.0 if s[i] <= 7 else 0.0)
