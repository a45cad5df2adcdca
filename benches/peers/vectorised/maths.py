"""Double-precision functions without branches or calls, which LLVM can vectorise."""

import math
from typing import Any

import numpy as np
from numba import float64
from numba.extending import intrinsic

from .compiling import exactly

LN_2 = math.log(2)
LN_2_REST = 2.3190468138462996e-17
HALF_PI = math.pi / 2
HALF_PI_REST = 6.123233995736766e-17
TAN_EIGHTH_PI = math.sqrt(2) - 1
ROOT_HALF_BITS = 0x3FE6A09E667F3BCD
# Adding this rounds to a whole number, and leaves that number in the low bits.
ROUNDER = 1.5 * 2.0**52


def economised(series: list[float], low: float, high: float, terms: int) -> tuple[float, ...]:
    """The few coefficients, highest power first, that stand for a long series on an interval."""
    chebyshev = np.polynomial.Polynomial(series).convert([low, high], np.polynomial.Chebyshev)
    return tuple(chebyshev.truncate(terms).convert(kind=np.polynomial.Polynomial).coef[::-1])


EXP = economised([1 / math.factorial(k) for k in range(16)], -LN_2 / 2, LN_2 / 2, 12)
SIN = economised([(-1) ** k / math.factorial(2 * k + 1) for k in range(10)], 0, 0.617, 7)
COS = economised([(-1) ** k / math.factorial(2 * k) for k in range(10)], 0, 0.617, 8)
ATANH = economised([2 / (2 * k + 1) for k in range(12)], 0, 0.0295, 8)
ATAN = economised([(-1) ** k / (2 * k + 1) for k in range(20)], 0, TAN_EIGHTH_PI**2, 11)


@intrinsic
def polynomial(_typing: Any, x: Any, coefficients: Any) -> Any:
    """Horner's rule, unrolled before LLVM sees it."""

    def generate(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        total = builder.extract_value(values[1], 0)
        for index in range(1, len(coefficients)):
            total = builder.fma(total, values[0], builder.extract_value(values[1], index))
        return total

    return float64(float64, coefficients), generate


@exactly
def to_bits(x: float) -> Any:
    return np.float64(x).view(np.int64)


@exactly
def to_float(bits: Any) -> Any:
    return np.int64(bits).view(np.float64)


@exactly
def exp(x: float) -> Any:
    """For x below 709."""
    shifted = x * (1 / LN_2) + ROUNDER
    twos = shifted - ROUNDER
    fraction = polynomial(x - twos * LN_2 - twos * LN_2_REST, EXP)
    return to_float(to_bits(fraction) + (to_bits(shifted) << 52)) if x > -700 else 0.0


@exactly
def log(x: float) -> Any:
    """For positive x that is not subnormal."""
    twos = (to_bits(x) - ROOT_HALF_BITS) >> 52
    near_one = to_float(to_bits(x) - (twos << 52))
    ratio = (near_one - 1) / (near_one + 1)
    return twos * LN_2 + ratio * polynomial(ratio * ratio, ATANH)


@exactly
def sin_cos(x: float) -> tuple[float, float]:
    shifted = x * (1 / HALF_PI) + ROUNDER
    quarters, quadrant = shifted - ROUNDER, to_bits(shifted)
    rest = x - quarters * HALF_PI - quarters * HALF_PI_REST
    sin, cos = rest * polynomial(rest * rest, SIN), polynomial(rest * rest, COS)
    if quadrant & 1:
        sin, cos = cos, -sin
    if quadrant & 2:
        sin, cos = -sin, -cos
    return sin, cos


@exactly
def atan2(y: float, x: float) -> float:
    """Away from the origin."""
    short, long = min(abs(x), abs(y)), max(abs(x), abs(y))
    is_steep = short > TAN_EIGHTH_PI * long
    slope = (short - long if is_steep else short) / (short + long if is_steep else long)
    angle = slope * polynomial(slope * slope, ATAN) + (math.pi / 4 if is_steep else 0.0)
    if abs(y) > abs(x):
        angle = HALF_PI - angle
    if x < 0:
        angle = math.pi - angle
    return math.copysign(angle, y)
