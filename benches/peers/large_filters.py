"""Times batc against statsmodels and dynamax on a large Kalman filter and a large HMM.

    python benches/peers/large_filters.py target/release/batc

Each peer is run warm, and must agree with batc on the log evidence.
"""

import argparse
import json
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from dynamax.hidden_markov_model.inference import hmm_filter
from dynamax.linear_gaussian_ssm.inference import lgssm_filter, make_lgssm_params
from numpy.typing import NDArray
from statsmodels.tsa.statespace import kalman_filter

jax.config.update("jax_enable_x64", True)
Array = NDArray[np.float64]
PROCESS_VARIANCE = 0.1


@dataclass
class Race:
    name: str
    theory: str
    plan: str
    query: str
    peers: dict[str, Callable[[], float]]


def spell(numbers: Iterable[float]) -> str:
    return " ".join(repr(float(number)) for number in numbers)


def plan_of(readings: Array) -> str:
    return "".join(f"(read {spell(row)}) (tick)\n" for row in readings)


def kalman_theory(dynamics: Array, design: Array) -> str:
    def combination(row: Array) -> str:
        return "(+ " + " ".join(f"(* {float(a)!r} x{i})" for i, a in enumerate(row)) + ")"

    lines = [f"(define-fluent x{i} (draw GAUSSIAN 0 1))" for i in range(len(dynamics))]
    for i, row in enumerate(dynamics):
        mean = combination(row)
        lines.append(f"(define-ss-exprs x{i} (tick) (draw GAUSSIAN {mean} {PROCESS_VARIANCE}))")
    names = " ".join(f"z{k}" for k in range(len(design)))
    factors = " ".join(f"(GAUSSIAN z{k} {combination(row)} 1)" for k, row in enumerate(design))
    return "\n".join([*lines, f"(define-l-exprs (read {names}) (* {factors}))"])


def kalman_race(states: int, sensors: int, steps: int, gaps: float) -> Race:
    """A share `gaps` of the readings is missing, which keeps the covariance from settling."""
    random = np.random.default_rng(1)
    dynamics = 0.95 * np.linalg.qr(random.normal(size=(states, states)))[0]
    design = random.normal(size=(sensors, states)) / np.sqrt(states)
    readings = random.normal(size=(steps, sensors)).round(4)
    readings[random.random(steps) < gaps] = np.nan
    noise = PROCESS_VARIANCE * np.eye(states)

    def statsmodels(method: int) -> float:
        peer = kalman_filter.KalmanFilter(
            k_endog=sensors,
            k_states=states,
            design=design,
            obs_cov=np.eye(sensors),
            transition=dynamics,
            selection=np.eye(states),
            state_cov=noise,
        )
        peer.bind(readings)
        peer.initialize_known(np.zeros(states), np.eye(states))
        peer.set_conserve_memory(kalman_filter.MEMORY_CONSERVE)
        peer.set_filter_method(method)
        return float(peer.loglike())

    parameters = make_lgssm_params(
        initial_mean=jnp.zeros(states),
        initial_cov=jnp.eye(states),
        dynamics_weights=jnp.asarray(dynamics),
        dynamics_cov=jnp.asarray(noise),
        emissions_weights=jnp.asarray(design),
        emissions_cov=jnp.eye(sensors),
    )
    dynamax = jax.jit(lambda seen: lgssm_filter(parameters, seen).marginal_loglik)
    peers: dict[str, Callable[[], float]] = {
        "statsmodels": lambda: statsmodels(kalman_filter.FILTER_CONVENTIONAL),
        "statsmodels, univariate": lambda: statsmodels(kalman_filter.FILTER_UNIVARIATE),
    }
    if gaps == 0:
        peers["dynamax"] = lambda: float(dynamax(readings))
    name = f"Kalman filter, {states} states, {sensors} sensors, {gaps:.0%} missing"
    plan = plan_of(readings).replace("nan", "_")
    return Race(name, kalman_theory(dynamics, design), plan, "x0", peers)


def markov_race(states: int, steps: int) -> Race:
    random = np.random.default_rng(1)
    table = random.dirichlet(np.ones(states), size=states)
    readings = random.uniform(0, states, size=(steps, 1)).round(4)

    def draw(row: Array) -> str:
        return "(draw DISCRETE " + " ".join(f"{i} {float(p)!r}" for i, p in enumerate(row)) + ")"

    start = np.full(states, 1 / states)
    rows = "\n".join(f"  [({i}) {draw(row)}]" for i, row in enumerate(table))
    theory = (
        f"(define-fluent s {draw(start)})\n"
        f"(define-ss-exprs s (tick) (case s\n{rows}))\n"
        "(define-l-exprs (read z) (GAUSSIAN z s 25))"
    )

    @jax.jit
    def dynamax(seen: jax.Array) -> jax.Array:
        logs = jax.scipy.stats.norm.logpdf(seen, jnp.arange(states), 5.0)
        return jnp.asarray(hmm_filter(jnp.asarray(start), jnp.asarray(table), logs).marginal_loglik)

    name = f"hidden Markov model, {states} states"
    return Race(name, theory, plan_of(readings), "s", {"dynamax": lambda: float(dynamax(readings))})


def run(race: Race, batc: Path, repeats: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        theory, plan = Path(folder, "theory.bat"), Path(folder, "plan")
        theory.write_text(race.theory)
        plan.write_text(race.plan)
        command = [batc, "query", theory, "--plan", plan, "--expect", race.query, "--json"]
        answers = [
            json.loads(subprocess.check_output([str(word) for word in command]))
            for _ in range(repeats)
        ]
    best = min(answers, key=lambda answer: answer["seconds"]["run"])
    seconds = best["seconds"]
    print(
        f"{race.name}\n  batc: {seconds['run']:.3f} s, after {seconds['compile']:.3f} s compiling"
    )
    for name, peer in race.peers.items():
        np.testing.assert_allclose(peer(), best["log_evidence"], rtol=1e-8)
        fastest = min(timed(peer) for _ in range(repeats))
        print(f"  {name}: {fastest:.3f} s, {fastest / seconds['run']:.1f} times as long")


def timed(work: Callable[[], float]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("batc", type=Path)
    parser.add_argument("--actions", type=int, default=100_000)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    steps = options.actions // 2
    races = [kalman_race(50, 10, steps, gaps) for gaps in (0, 0.1)] + [markov_race(100, steps)]
    for race in races:
        run(race, options.batc, options.repeats)


if __name__ == "__main__":
    main()
