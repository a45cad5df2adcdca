"""theories/volatility.bat. The density's logarithm and division are cancelled by hand."""

from .compiling import BLOCK, Array, Bits, kernel
from .maths import exp
from .noise import normals, set_normal

COLUMNS, ARGUMENTS = 1, 1
likelihood = exp


@kernel
def start(s: Array, bits: Bits, e: Array) -> None:
    set_normal(s, 0, -1.0, 0.8, bits, e)


@kernel
def step(s: Array, row: Array, bits: Bits, e: Array) -> None:
    square = row[0] ** 2
    normals(bits, e)
    for i in range(BLOCK):
        log_variance = -0.05 + 0.95 * s[i] + 0.25 * e[i]
        s[i], e[i] = log_variance, -0.5 * (log_variance + square * exp(-log_variance))


@kernel
def value(s: Array, i: int) -> float:
    return float(s[i])
