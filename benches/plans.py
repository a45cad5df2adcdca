"""Seeded plans for the theories in `theories/`. Readings come from a simulated true world."""

import math
from collections.abc import Callable, Iterator
from random import Random

Plan = Iterator[str]
Generator = Callable[[int, Random], Plan]


def action(name: str, *arguments: float) -> str:
    return "(" + " ".join([name, *(f"{it:.4f}" for it in arguments)]) + ")\n"


def walk(steps: int, rng: Random) -> Plan:
    """Lean on the wall, and leave it at the end so that the answer is in doubt."""
    for step in range(steps):
        drift = 0.25 if step < steps - 4 else -1.0
        yield action("nfwd", drift + rng.uniform(-1, 1))


def sonar(steps: int, rng: Random) -> Plan:
    h = rng.uniform(2, 12)
    for step in range(steps):
        goal = 2 + 2 * math.sin(step / 10) if step < steps - 8 else 7
        move = 0.7 * (h - goal)
        h = max(0, h - rng.gauss(move, 1))
        yield action("nfwd", move)
        yield action("sonar", rng.gauss(h, 2))


def unicycle(steps: int, rng: Random) -> Plan:
    landmarks = [(8, -3), (8, 13), (-8, 13), (-8, -3)]
    x, y, heading = rng.gauss(0, 1), rng.gauss(0, 1), rng.gauss(0, 0.1)
    for step in range(steps):
        speed, turn = 1 + 0.2 * math.sin(step / 20), 0.2 + 0.05 * math.cos(step / 14)
        heading += 0.1 * rng.gauss(turn, 0.05)
        distance = 0.1 * rng.gauss(speed, 0.1)
        x, y = x + distance * math.cos(heading), y + distance * math.sin(heading)
        lx, ly = landmarks[step % len(landmarks)]
        reach = rng.gauss(math.hypot(lx - x, ly - y), 0.3)
        bearing = rng.gauss(math.atan2(ly - y, lx - x) - heading, 0.1)
        yield action("drive", speed, turn)
        yield action("see", lx, ly, reach, math.remainder(bearing, math.tau))


def lorenz(steps: int, rng: Random) -> Plan:
    for _ in range(steps):
        yield action("flow", rng.uniform(0.004, 0.006), rng.gauss(28, 1))


def quadrotor(steps: int, rng: Random) -> Plan:
    for step in range(steps):
        roll, pitch = math.sin(step / 50), math.cos(step / 70)
        yield action("fly", rng.gauss(10, 0.5), roll, pitch, rng.gauss(0, 0.2))


def volatility(steps: int, rng: Random) -> Plan:
    s = rng.gauss(-1, 0.8)
    for _ in range(steps):
        s = rng.gauss(-1 + 0.95 * (s + 1), 0.25)
        yield action("day")
        yield action("gain", rng.gauss(0, math.exp(s / 2)))


def poisson(rate: float, rng: Random) -> int:
    count, clock = 0, rng.expovariate(rate)
    while clock < 1:
        count, clock = count + 1, clock + rng.expovariate(rate)
    return count


def ricker(steps: int, rng: Random) -> Plan:
    n = rng.uniform(1, 3)
    for step in range(steps):
        growth = 1.5 + 0.3 * math.sin(step / 8)
        n *= math.exp(rng.gauss(growth - n, 0.3))
        yield action("season", growth)
        yield action("survey", poisson(5 * n, rng))


def thermostat(steps: int, rng: Random) -> Plan:
    for step in range(steps):
        outside = rng.gauss(12 + 16 * math.sin(step / 40), 1)
        yield action("tick", outside, 21 if step % 96 < 64 else 17)


def outliers(steps: int, rng: Random) -> Plan:
    x = rng.gauss(0, 2)
    for _ in range(steps):
        shift = rng.uniform(-1, 1)
        x += shift + rng.choice([-0.3, 0.3]) * rng.expovariate(1)
        miss = rng.gauss(0, 1) / math.sqrt(rng.gammavariate(2, 0.5))
        yield action("shift", shift)
        yield action("fix", x + miss)


def queue(steps: int, rng: Random) -> Plan:
    for _ in range(steps):
        yield action("customer", rng.uniform(0.8, 1.4))


def cluster(steps: int, rng: Random) -> Plan:
    for _ in range(steps):
        yield action("hour", rng.uniform(0.2, 1.2))


def magnets(steps: int, rng: Random) -> Plan:
    for step in range(steps):
        yield action("apply", rng.gauss(0.3 * math.sin(step / 30), 0.05))


def trend(steps: int, rng: Random) -> Plan:
    level, s = rng.gauss(0, 2), rng.gauss(-2, 0.6)
    for _ in range(steps):
        level = rng.gauss(level, math.exp(s / 2))
        s = rng.gauss(-2 + 0.95 * (s + 2), 0.2)
        yield action("quarter")
        yield action("report", rng.gauss(level, 1))


def epidemic(steps: int, rng: Random) -> Plan:
    healthy, ill, contact = 0.99, 0.01, -1.2
    for _ in range(steps):
        caught = math.exp(contact) * healthy * ill
        healthy += 0.02 * (1 - healthy - ill) - caught
        ill = (0.9 * ill + caught) * rng.lognormvariate(0, 0.05)
        contact = rng.gauss(-0.12 + 0.9 * contact, 0.1)
        yield action("day")
        yield action("report", rng.gauss(1000 * math.exp(contact) * healthy * ill, 2))


def sledge(steps: int, rng: Random) -> Plan:
    x = v = 0.0
    for step in range(steps):
        force, bounces = round(0.8 * math.sin(step / 12), 4), abs(x + 0.1 * v) > 4
        change = rng.gauss(0.1 * (force - math.sin(x) - 0.2 * v * abs(v)), 0.1)
        x, v = (x, change - 0.5 * v) if bounces else (x + 0.1 * v, v + change)
        error = rng.expovariate(2.5) - rng.expovariate(2.5)
        yield action("push", force)
        yield action("gauge", 0.5 * x - math.cos(x) + error)


def growth(steps: int, rng: Random) -> Plan:
    x = 0.0
    for step in range(steps):
        forcing = round(8 * math.cos(1.2 * step), 4)
        x = rng.gauss(x / 2 + 25 * x / (1 + x * x) + forcing, 3)
        yield action("grow", forcing)
        yield action("measure", rng.gauss(x * x / 20, 3))


def orbit(steps: int, rng: Random) -> Plan:
    place, speed, dt = 2 + 0j, 0.7j, 0.02
    for step in range(steps):
        thrust = complex(round(0.02 * math.sin(step / 40), 4), 0.005)
        speed -= dt * place / abs(place) ** 3
        place += dt * speed
        speed += dt * (thrust + complex(rng.gauss(0, 0.2), rng.gauss(0, 0.2)))
        yield action("burn", thrust.real, thrust.imag)
        yield action("ping", rng.gauss(abs(place - 1), 0.1))


def hares(steps: int, rng: Random) -> Plan:
    prey = lynxes = 1.0
    for step in range(steps):
        food = round(1.3 + 0.3 * math.sin(step / 19), 4)
        births, kittens = 0.1 * (food - lynxes - 0.3 * prey), 0.1 * (prey - 1)
        prey *= (1 + births) * rng.lognormvariate(0, 0.03)
        lynxes *= (1 + kittens) * rng.lognormvariate(0, 0.03)
        yield action("month", food)
        yield action("census", rng.lognormvariate(math.log(prey), 0.25))
