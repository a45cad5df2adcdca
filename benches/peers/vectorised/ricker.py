"""theories/ricker.bat. Keeping the population's logarithm too spares a `log`."""

import math

from .compiling import BLOCK, Array, Bits, columns, kernel
from .maths import exp, log
from .noise import normals, set_uniform

COLUMNS, ARGUMENTS = 2, 2
N, LOG_N = columns(COLUMNS)
likelihood = exp


@kernel
def start(s: Array, bits: Bits, e: Array) -> None:
    set_uniform(s, N, 1.0, 3.0, bits, e)
    for i in range(BLOCK):
        s[LOG_N + i] = log(s[N + i])


@kernel
def step(s: Array, row: Array, bits: Bits, e: Array) -> None:
    growth, count = row[0], row[1]
    peak = count * math.log(max(count, 1.0) / 5) - count
    normals(bits, e)
    for i in range(BLOCK):
        log_n = s[LOG_N + i] + growth - s[N + i] + 0.3 * e[i]
        n = exp(log_n)
        s[N + i], s[LOG_N + i], e[i] = n, log_n, count * log_n - 5 * n - peak


@kernel
def value(s: Array, i: int) -> float:
    return float(s[N + i])
