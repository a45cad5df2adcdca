"""theories/thermostat.bat. Every branch is written as a selection."""

from .compiling import BLOCK, Array, Bits, columns, kernel
from .noise import set_constant, set_uniform, uniforms

COLUMNS, ARGUMENTS = 3, 2
TEMP, MODE, WEAR = columns(COLUMNS)
IDLE, HEAT, BOOST, COOL, REST = 0.0, 1.0, 2.0, 3.0, 4.0


@kernel
def next_mode(temp: float, mode: float, wear: float, goal: float) -> float:
    is_warm_enough = ((mode == HEAT) | (mode == BOOST)) & (temp > goal + 0.5)
    is_cool_enough = (mode == COOL) & (temp < goal)
    chosen = IDLE if is_warm_enough | is_cool_enough else mode
    chosen = COOL if temp > goal + 2 else chosen
    chosen = HEAT if temp < goal - 1 else chosen
    chosen = BOOST if temp < goal - 3 else chosen
    rested = IDLE if wear < 10 else REST
    chosen = rested if mode == REST else chosen
    return REST if wear > 40 else chosen


@kernel
def start(s: Array, bits: Bits, e: Array) -> None:
    set_uniform(s, TEMP, 15.0, 25.0, bits, e)
    set_constant(s, MODE, IDLE)
    set_constant(s, WEAR, 0.0)


@kernel
def step(s: Array, row: Array, bits: Bits, e: Array) -> None:
    outside, goal = row[0], row[1]
    boost = 1.5 if outside < 0 else 2.0
    uniforms(bits, e)
    for i in range(BLOCK):
        temp, mode, wear = s[TEMP + i], s[MODE + i], s[WEAR + i]
        power = 1.0 if mode == HEAT else 0.0
        power = boost if mode == BOOST else power
        power = -1.0 if mode == COOL else power
        strain = -1.0 if mode == IDLE else 1.0
        strain = 3.0 if mode == BOOST else strain
        strain = -5.0 if mode == REST else strain
        leak = (0.08 if outside > temp else 0.05) * (outside - temp)
        s[TEMP + i] = temp + leak + power + 0.6 * e[i] - 0.3
        s[MODE + i] = next_mode(temp, mode, wear, goal)
        # Rest ends before the wear is gone, so one floor serves every mode.
        s[WEAR + i] = max(0.0, wear + strain)


@kernel
def value(s: Array, i: int) -> float:
    return float(s[TEMP + i])
