"""theories/robot.bat, moving blindly."""

from .compiling import BLOCK, Array, Bits, kernel
from .noise import normals, set_uniform

COLUMNS, ARGUMENTS = 1, 1


@kernel
def start(s: Array, bits: Bits, e: Array) -> None:
    set_uniform(s, 0, 2.0, 12.0, bits, e)


@kernel
def step(s: Array, row: Array, bits: Bits, e: Array) -> None:
    move = row[0]
    normals(bits, e)
    for i in range(BLOCK):
        s[i] = max(0.0, s[i] - move - e[i])


@kernel
def value(s: Array, i: int) -> float:
    return float(1.0 if s[i] <= 7 else 0.0)
