"""theories/epidemic.bat. The new cases are kept from the report for the next day."""

from .compiling import BLOCK, Array, Bits, columns, kernel
from .maths import exp
from .noise import normals, set_constant, set_normal, set_uniform

COLUMNS, ARGUMENTS = 4, 1
HEALTHY, ILL, CONTACT, CAUGHT = columns(COLUMNS)
likelihood = exp


@kernel
def start(s: Array, bits: Bits, e: Array) -> None:
    set_constant(s, HEALTHY, 0.99)
    set_uniform(s, ILL, 0.005, 0.015, bits, e)
    set_normal(s, CONTACT, -1.2, 0.2, bits, e)
    for i in range(BLOCK):
        s[CAUGHT + i] = exp(s[CONTACT + i]) * 0.99 * s[ILL + i]


@kernel
def step(s: Array, row: Array, bits: Bits, e: Array) -> None:
    reported = row[0]
    normals(bits, e)
    for i in range(BLOCK):
        healthy, ill, caught = s[HEALTHY + i], s[ILL + i], s[CAUGHT + i]
        s[HEALTHY + i] = healthy - caught + 0.02 * (1 - healthy - ill)
        s[ILL + i] = (0.9 * ill + caught) * exp(0.05 * e[i])
    normals(bits, e)
    for i in range(BLOCK):
        contact = -0.12 + 0.9 * s[CONTACT + i] + 0.1 * e[i]
        caught = exp(contact) * s[HEALTHY + i] * s[ILL + i]
        s[CONTACT + i], s[CAUGHT + i] = contact, caught
        e[i] = -0.125 * (reported - 1000 * caught) ** 2


@kernel
def value(s: Array, i: int) -> float:
    return float(s[ILL + i])
