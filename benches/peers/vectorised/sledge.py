"""theories/sledge.bat. One reduction gives the gauge's cosine and the next push's sine."""

from .compiling import BLOCK, Array, Bits, columns, kernel
from .maths import exp, sin_cos
from .noise import normals, set_normal

COLUMNS, ARGUMENTS = 3, 2
X, V, SINE = columns(COLUMNS)
likelihood = exp


@kernel
def start(s: Array, bits: Bits, e: Array) -> None:
    set_normal(s, X, 0.0, 0.3, bits, e)
    set_normal(s, V, 0.0, 0.3, bits, e)
    for i in range(BLOCK):
        s[SINE + i] = sin_cos(s[X + i])[0]


@kernel
def step(s: Array, row: Array, bits: Bits, e: Array) -> None:
    force, height = row[0], row[1]
    normals(bits, e)
    for i in range(BLOCK):
        x, v = s[X + i], s[V + i]
        ahead = x + 0.1 * v
        bounces = abs(ahead) > 4
        pull = force - s[SINE + i] - 0.2 * v * abs(v)
        s[X + i] = x if bounces else ahead
        s[V + i] = (-0.5 * v if bounces else v) + 0.1 * (pull + e[i])
    for i in range(BLOCK):
        sine, cosine = sin_cos(s[X + i])
        s[SINE + i] = sine
        e[i] = -2.5 * abs(height - 0.5 * s[X + i] + cosine)


@kernel
def value(s: Array, i: int) -> float:
    return float(s[X + i])
