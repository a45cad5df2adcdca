"""theories/growth.bat."""

from .compiling import BLOCK, Array, Bits, columns, kernel
from .maths import exp
from .noise import normals, set_normal

COLUMNS, ARGUMENTS = 1, 2
(X,) = columns(COLUMNS)
likelihood = exp


@kernel
def start(s: Array, bits: Bits, e: Array) -> None:
    set_normal(s, X, 0.0, 2.0, bits, e)


@kernel
def step(s: Array, row: Array, bits: Bits, e: Array) -> None:
    forcing, reading = row[0], row[1]
    normals(bits, e)
    for i in range(BLOCK):
        x = s[X + i]
        x = x * (0.5 + 25 / (1 + x * x)) + forcing + 3 * e[i]
        s[X + i] = x
        e[i] = (-1 / 18) * (reading - 0.05 * x * x) ** 2


@kernel
def value(s: Array, i: int) -> float:
    return float(s[X + i])
