"""What the calls give back, apart from answers to queries."""

import dataclasses
import sys
import warnings
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from batc._native import FORMAT, BatcWarning, check_format
from batc._options import FilePath

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from batc._theory import Theory


def warn(messages: Iterable[str]) -> None:
    """Give each message as a warning about the line that called into the package."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    for message in messages:
        warnings.warn(message, BatcWarning, stacklevel=level)


def restore(format: int, kind: type, fields: dict[str, Any]) -> Any:
    """What every pickle of the package's own classes calls."""
    check_format(format)
    return kind(**fields)


@dataclass(frozen=True)
class Result:
    def __reduce__(self) -> tuple[Any, ...]:
        fields = {it.name: getattr(self, it.name) for it in dataclasses.fields(self)}
        return restore, (FORMAT, type(self), fields)


@dataclass(frozen=True)
class Seconds(Result):
    """Wall-clock time: reading the input, making machine code, and running it."""

    load: float
    compile: float
    run: float


@dataclass(frozen=True)
class Plot(Result):
    """A figure, which a notebook shows inline."""

    svg: str = field(repr=False)

    def save(self, path: FilePath) -> None:
        """Write it as an SVG file."""
        Path(path).write_text(self.svg, encoding="utf-8")

    def _repr_svg_(self) -> str:
        return self.svg


def figure(svg: str, path: bool | FilePath) -> Plot:
    """A plot, which is saved too if the keyword that asked for it was a path."""
    plot = Plot(svg)
    if path and path is not True:
        plot.save(path)
    return plot


class Track(dict[str, "NDArray[Any]"]):
    """A dict of arrays, named as the columns of `batc track`. A notebook shows its `plot`."""

    def __init__(self, columns: Any = (), plot: Plot | None = None) -> None:
        super().__init__(columns)
        self.plot = plot

    def __reduce__(self) -> tuple[Any, ...]:
        return restore, (FORMAT, Track, {"columns": dict(self), "plot": self.plot})

    def _repr_svg_(self) -> str | None:
        return self.plot.svg if self.plot else None


@dataclass(frozen=True)
class Fit(Result):
    """The values with the greatest evidence. A value at a bound has no standard error."""

    parameters: dict[str, float]
    std_errors: dict[str, float | None]
    sampling_errors: dict[str, float | None] = field(repr=False)
    log_evidence: float
    log_evidence_std_error: float = field(repr=False)
    exact: bool
    seconds: Seconds = field(repr=False, compare=False)
    warnings: list[str] = field(default_factory=list, repr=False)


@dataclass(frozen=True)
class Simulated(Result):
    """A plan with its readings filled in, and if it was asked for, a CSV table of the states."""

    plan: str
    trace: str | None = field(repr=False)

    def __str__(self) -> str:
        return self.plan


@dataclass(frozen=True)
class Solution(Result):
    """What the best policy earns. `policy` is the text of `(define-proc (policy) ...)`."""

    value: float
    success: float
    first_action: str | None
    states: int
    iterations: int
    policy: str | None = field(repr=False)
    value_range: tuple[float, float] | None = None
    """Under `one-of`, the range of which `value` is the middle."""
    success_range: tuple[float, float] | None = None


@dataclass(frozen=True)
class Case(Result):
    """The value and the best action wherever this is the first condition that holds."""

    condition: str
    value: float
    action: str | None


@dataclass(frozen=True)
class LiftedSolution(Result):
    """Cases that hold in every instance, and what they say of the initial state if there is one."""

    cases: list[Case]
    iterations: int
    residual: float
    value: float | None = None
    first_action: str | None = None


@dataclass(frozen=True)
class Suggestion(Result):
    """An action and its score: the expected gain in reward, less the cost, plus the habit."""

    action: str
    score: float
    std_error: float
    gain: float = field(repr=False)
    cost: float = field(repr=False)
    habit: float = field(repr=False)


@dataclass(frozen=True)
class Suggestions(Result):
    """The actions that are certainly possible, best first."""

    actions: list[Suggestion]
    warnings: list[str] = field(default_factory=list, repr=False)


@dataclass(frozen=True)
class LearnedActions(Result):
    """The text of a theory that explains some traces. It has no initial state."""

    theory: str = field(repr=False)
    transitions: int
    unexplained: int
    warnings: list[str] = field(repr=False)

    def __str__(self) -> str:
        return self.theory

    def parse(self, *additions: str) -> "Theory":
        """The theory, with additions such as a `define-init`."""
        from batc._theory import parse

        return parse(self.theory, *additions)


@dataclass(frozen=True)
class LearnedValues(Result):
    """A weight for each fluent. `reward` is the text of their `define-reward`."""

    weights: dict[str, float]
    shortfall: float
    reward: str = field(repr=False)
    warnings: list[str] = field(repr=False)

    def __str__(self) -> str:
        return self.reward
