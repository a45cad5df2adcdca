"""A robot docks a metre from a wall, choosing each move from what it believes.

Run it as `python python/examples/control_loop.py`.
"""

import random
from dataclasses import dataclass

import batc

THEORY = """
(define-fluent h (draw UNIFORM 2 12))      ; the distance to the wall, which stops the robot
(define-ss-exprs h
  (drive step) (max 0 (- h (* step (draw NORMAL 1 0.2)))))
(define-l-exprs
  (sonar z) (NORMAL z h 0.5))
"""
GOAL = 1.0
DOCKED = "(< 0.75 h 1.25)"
TOO_NEAR = "(< h 0.5)"


@dataclass
class Robot:
    """Stands in for the hardware."""

    distance: float
    noise: random.Random

    def drive(self, step: float) -> None:
        self.distance = max(0.0, self.distance - step * self.noise.gauss(1, 0.2))

    def sonar(self) -> float | None:
        """One echo in ten is lost."""
        return None if self.noise.random() < 0.1 else self.noise.gauss(self.distance, 0.5)


def safe_step(belief: batc.Belief) -> float:
    """The way to the goal, halved until it is unlikely to end too near the wall."""
    step = belief.expect("h").value - GOAL
    while step > 0.01:
        trial = belief.copy()
        trial.do("drive", step)
        if trial.bel(TOO_NEAR).value < 0.01:
            break
        step /= 2
    return step


def dock(robot: Robot, belief: batc.Belief) -> None:
    while belief.bel(DOCKED).value < 0.99:
        step = safe_step(belief)
        robot.drive(step)
        belief.do("drive", step)
        belief.do("sonar", robot.sonar())
        print(f"drove {step:5.2f}   truly {robot.distance:5.2f}   believed {belief.expect('h')}")


if __name__ == "__main__":
    dock(Robot(9.0, random.Random(1)), batc.parse(THEORY).belief(samples=4096))
