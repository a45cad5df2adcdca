"""theories/orbit.bat."""

import math

from .compiling import BLOCK, Array, Bits, columns, kernel
from .maths import exp
from .noise import normals, set_normal

COLUMNS, ARGUMENTS = 4, 3
X, Y, U, V = columns(COLUMNS)
DT = 0.02
likelihood = exp


@kernel
def start(s: Array, bits: Bits, e: Array) -> None:
    set_normal(s, X, 2.0, 0.02, bits, e)
    set_normal(s, Y, 0.0, 0.02, bits, e)
    set_normal(s, U, 0.0, 0.01, bits, e)
    set_normal(s, V, 0.7, 0.01, bits, e)


@kernel
def step(s: Array, row: Array, bits: Bits, e: Array) -> None:
    along, across, distance = DT * row[0], DT * row[1], row[2]
    normals(bits, e)
    for i in range(BLOCK):
        x, y = s[X + i], s[Y + i]
        square = x * x + y * y
        pull = -DT / (square * math.sqrt(square))
        u, v = s[U + i] + pull * x, s[V + i] + pull * y
        s[X + i], s[Y + i] = x + DT * u, y + DT * v
        s[U + i], s[V + i] = u + along + 0.2 * DT * e[i], v + across
    normals(bits, e)
    for i in range(BLOCK):
        s[V + i] += 0.2 * DT * e[i]
        e[i] = -50 * (distance - math.sqrt((s[X + i] - 1) ** 2 + s[Y + i] ** 2)) ** 2


@kernel
def value(s: Array, i: int) -> float:
    return float(s[X + i])
