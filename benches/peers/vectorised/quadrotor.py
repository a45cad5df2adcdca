"""theories/quadrotor.bat. Only what moves x is kept."""

import math

from .compiling import BLOCK, Array, Bits, columns, kernel
from .noise import normals, set_constant, set_normal

COLUMNS, ARGUMENTS = 11, 4
X, U, V, W, QW, QX, QY, QZ, P, Q, R = columns(COLUMNS)
DT = 0.01


@kernel
def start(s: Array, bits: Bits, e: Array) -> None:
    for column in (X, U, V, W, QX, QY, QZ):
        set_constant(s, column, 0.0)
    set_constant(s, QW, 1.0)
    for column in (P, Q, R):
        set_normal(s, column, 0.0, 0.1, bits, e)


@kernel
def step(s: Array, row: Array, bits: Bits, e: Array) -> None:
    thrust, roll, pitch, yaw = DT * row[0], DT * row[1], DT * row[2], DT * row[3]
    normals(bits, e)
    for i in range(BLOCK):
        u, v, w = s[U + i], s[V + i], s[W + i]
        qw, qx, qy, qz = s[QW + i], s[QX + i], s[QY + i], s[QZ + i]
        kept = 1 - DT * 0.05 * math.sqrt(u * u + v * v + w * w)
        s[X + i] += DT * u
        s[U + i] = kept * u + 2 * thrust * (qx * qz + qw * qy) + 0.01 * e[i]
        s[V + i] = kept * v + 2 * thrust * (qy * qz - qw * qx)
        s[W + i] = kept * w + (thrust - DT * 9.81) - 2 * thrust * (qx * qx + qy * qy)
    for i in range(BLOCK):
        qw, qx, qy, qz = s[QW + i], s[QX + i], s[QY + i], s[QZ + i]
        p, q, r = s[P + i], s[Q + i], s[R + i]
        norm = 1.5 - 0.5 * (qw * qw + qx * qx + qy * qy + qz * qz)
        s[QW + i] = norm * qw - DT / 2 * (qx * p + qy * q + qz * r)
        s[QX + i] = norm * qx + DT / 2 * (qw * p + qy * r - qz * q)
        s[QY + i] = norm * qy + DT / 2 * (qw * q + qz * p - qx * r)
        s[QZ + i] = norm * qz + DT / 2 * (qw * r + qx * q - qy * p)
        s[P + i] = (1 - 2 * DT) * p + roll - 0.8 * DT * r * q - 8 * DT * qx
        s[Q + i] = (1 - 2 * DT) * q + pitch + 0.8 * DT * r * p - 8 * DT * qy
        s[R + i] = (1 - 0.5 * DT) * r + yaw


@kernel
def value(s: Array, i: int) -> float:
    return float(s[X + i])
