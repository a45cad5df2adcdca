"""theories/cluster.bat. A sample's forty truth values are the bits of one word."""

from .compiling import BLOCK, Array, Bits, columns, kernel
from .maths import to_bits, to_float
from .noise import set_constant, uniforms

COLUMNS, ARGUMENTS = 3, 1
UP, DOWN, SURVIVAL = columns(COLUMNS)
MACHINES = 40


@kernel
def redraw(s: Array, repair: float, bits: Bits, e: Array) -> None:
    set_constant(s, DOWN, 0.0)
    for machine in range(MACHINES):
        mask = 1 << machine
        uniforms(bits, e)
        for i in range(BLOCK):
            word, survival, down = to_bits(s[UP + i]), s[SURVIVAL + i], s[DOWN + i]
            is_up = e[i] < (survival if word & mask else repair)
            s[UP + i] = to_float(word | mask if is_up else word & ~mask)
            s[DOWN + i] = down if is_up else down + 1


@kernel
def start(s: Array, bits: Bits, e: Array) -> None:
    set_constant(s, UP, 0.0)
    redraw(s, 0.9, bits, e)


@kernel
def step(s: Array, row: Array, bits: Bits, e: Array) -> None:
    strain = 0.01 * row[0]
    for i in range(BLOCK):
        s[SURVIVAL + i] = 0.98 - strain * s[DOWN + i]
    redraw(s, 0.3, bits, e)


@kernel
def value(s: Array, i: int) -> float:
    return float(s[DOWN + i])
