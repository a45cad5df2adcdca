"""theories/magnets.bat. Each step also sums the spins for the next."""

from .compiling import BLOCK, Array, Bits, kernel
from .noise import normals, set_constant, set_normal

MAGNETS = 200
COLUMNS, ARGUMENTS = MAGNETS + 2, 1
TOTAL, PULL, SPINS = 0, BLOCK, 2 * BLOCK


@kernel
def start(s: Array, bits: Bits, e: Array) -> None:
    set_constant(s, TOTAL, 0.0)
    for magnet in range(MAGNETS):
        column = SPINS + magnet * BLOCK
        set_normal(s, column, 0.0, 0.5, bits, e)
        for i in range(BLOCK):
            s[TOTAL + i] += s[column + i]


@kernel
def step(s: Array, row: Array, bits: Bits, e: Array) -> None:
    field = row[0]
    for i in range(BLOCK):
        s[PULL + i] = 0.05 * (field + 0.5 / MAGNETS * s[TOTAL + i])
        s[TOTAL + i] = 0.0
    for magnet in range(MAGNETS):
        spins = s[SPINS + magnet * BLOCK :]
        normals(bits, e)
        for i in range(BLOCK):
            spin = spins[i] * (1.025 - 0.05 * spins[i] ** 2) + s[PULL + i] + 0.1 * e[i]
            spins[i] = spin
            s[TOTAL + i] += spin


@kernel
def value(s: Array, i: int) -> float:
    return float(s[TOTAL + i] / MAGNETS)
