"""theories/unicycle.bat, with a sighting after each move."""

import math

import numpy as np

from .compiling import BLOCK, Array, Bits, columns, kernel
from .maths import atan2, exp, sin_cos
from .noise import normals, set_normal

COLUMNS, ARGUMENTS = 3, 6
X, Y, HEADING = columns(COLUMNS)
likelihood = exp


@kernel
def start(s: Array, bits: Bits, e: Array) -> None:
    set_normal(s, X, 0.0, 1.0, bits, e)
    set_normal(s, Y, 0.0, 1.0, bits, e)
    set_normal(s, HEADING, 0.0, 0.1, bits, e)


@kernel
def step(s: Array, row: Array, bits: Bits, e: Array) -> None:
    speed, turn, lx, ly, reach, bearing = row[0], row[1], row[2], row[3], row[4], row[5]
    normals(bits, e)
    for i in range(BLOCK):
        s[HEADING + i] += 0.1 * turn + 0.005 * e[i]
    normals(bits, e)
    for i in range(BLOCK):
        distance = 0.1 * speed + 0.01 * e[i]
        sin, cos = sin_cos(s[HEADING + i])
        s[X + i] += distance * cos
        s[Y + i] += distance * sin
    for i in range(BLOCK):
        east, north = lx - s[X + i], ly - s[Y + i]
        too_far = reach - math.sqrt(east * east + north * north)
        askew = bearing + s[HEADING + i] - atan2(north, east)
        askew -= math.tau * np.rint(askew * (1 / math.tau))
        e[i] = -0.5 / 0.09 * too_far**2 - 0.5 / 0.01 * askew**2


@kernel
def value(s: Array, i: int) -> float:
    return float(s[X + i])
