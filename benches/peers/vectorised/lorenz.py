"""theories/lorenz.bat."""

from .compiling import BLOCK, Array, Bits, columns, kernel
from .noise import set_normal

COLUMNS, ARGUMENTS = 3, 2
X, Y, Z = columns(COLUMNS)


@kernel
def slope(x: float, y: float, z: float, rho: float) -> tuple[float, float, float]:
    return 10 * (y - x), x * (rho - z) - y, x * y - 8 / 3 * z


@kernel
def start(s: Array, bits: Bits, e: Array) -> None:
    set_normal(s, X, 1.0, 0.1, bits, e)
    set_normal(s, Y, 1.0, 0.1, bits, e)
    set_normal(s, Z, 20.0, 0.1, bits, e)


@kernel
def step(s: Array, row: Array, bits: Bits, e: Array) -> None:
    h, rho = row[0], row[1]
    half, sixth = h / 2, h / 6
    for i in range(BLOCK):
        x, y, z = s[X + i], s[Y + i], s[Z + i]
        x1, y1, z1 = slope(x, y, z, rho)
        x2, y2, z2 = slope(x + half * x1, y + half * y1, z + half * z1, rho)
        x3, y3, z3 = slope(x + half * x2, y + half * y2, z + half * z2, rho)
        x4, y4, z4 = slope(x + h * x3, y + h * y3, z + h * z3, rho)
        s[X + i] = x + sixth * (x1 + 2 * (x2 + x3) + x4)
        s[Y + i] = y + sixth * (y1 + 2 * (y2 + y3) + y4)
        s[Z + i] = z + sixth * (z1 + 2 * (z2 + z3) + z4)


@kernel
def value(s: Array, i: int) -> float:
    return float(s[X + i])
