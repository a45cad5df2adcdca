"""The comparison's rows."""

from dataclasses import dataclass

import plans


@dataclass(frozen=True)
class Workload:
    name: str
    character: str
    theory: str
    """A file in `theories/`, without its extension."""
    plan: plans.Generator
    """The peer in `peers/vectorised/` has the same name as this function."""
    steps: int
    samples: int
    question: tuple[str, str]
    method: str = "sample"


def expect(expression: str) -> tuple[str, str]:
    return "--expect", expression


NEAR = "--bel", "(<= h 7)"

# fmt: off
WORKLOADS = [
    Workload("walk", "noisy moves", "robot", plans.walk, 96, 2**20, NEAR),
    Workload("sonar", "moves and readings", "robot", plans.sonar, 1000, 2**16, NEAR),
    Workload("unicycle", "trigonometry", "unicycle", plans.unicycle, 500, 2**16, expect("x")),
    Workload("lorenz", "an ODE integrator", "lorenz", plans.lorenz, 1000, 2**16, expect("x")),
    Workload("quadrotor", "long arithmetic", "quadrotor", plans.quadrotor, 500, 2**16,
             expect("x")),
    Workload("volatility", "`exp` in the likelihood", "volatility", plans.volatility, 500, 2**16,
             expect("s")),
    Workload("ricker", "`exp`, `log` and counts", "ricker", plans.ricker, 500, 2**16, expect("n")),
    Workload("thermostat", "heavy branching", "thermostat", plans.thermostat, 1000, 2**16,
             expect("temp")),
    Workload("outliers", "Laplace and Student noise", "outliers", plans.outliers, 500, 2**16,
             expect("x")),
    Workload("queue", "skewed noise", "queue", plans.queue, 500, 2**16, expect("longest")),
    Workload("cluster", "40 truth values", "cluster", plans.cluster, 200, 2**15, expect("down")),
    Workload("magnets", "200 real fluents", "magnets", plans.magnets, 200, 2**11, expect("mean")),
    Workload("trend", "partly folded", "trend", plans.trend, 500, 2**16, expect("level"), "auto"),
    Workload("epidemic", "products and `exp`", "epidemic", plans.epidemic, 500, 2**16,
             expect("ill")),
    Workload("sledge", "trigonometry and a branch", "sledge", plans.sledge, 500, 2**16,
             expect("x")),
    Workload("growth", "two modes", "growth", plans.growth, 500, 2**16, expect("x")),
    Workload("few", "64 samples", "robot", plans.sonar, 200_000, 64, NEAR),
    Workload("many", "10^7 samples", "robot", plans.sonar, 10, 10_240_000, NEAR),
]

# Nothing has been tuned on these. One that is used for tuning moves to the list above.
HELD_OUT = [
    Workload("hares", "lognormal noise", "hares", plans.hares, 500, 2**16, expect("hares")),
    Workload("orbit", "roots and quotients", "orbit", plans.orbit, 500, 2**16, expect("x")),
]
# fmt: on
