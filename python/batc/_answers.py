"""Answers to queries, and pooling them."""

import dataclasses
import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self, TypeVar

from batc import _native
from batc._native import Estimate, InputError, NoAnswer
from batc._options import Input, Text
from batc._results import Plot, Result, Seconds, warn


@dataclass(frozen=True, repr=False)
class Answer(Result):
    """What is believed after one history.

    `results` has an estimate for each question. `value`, `std_error`, `sd`, `exact`, `low` and
    `high` are those of the first.
    """

    results: list[Estimate]
    log_evidence: float
    actions: int
    samples: int
    seed: int
    method: str
    seconds: Seconds = field(compare=False)
    warnings: list[str]
    series: str | None
    #: Those of all the runs that it pools.
    seeds: tuple[int, ...]
    #: A digest of the theory and the history, by which `merge` tells queries apart.
    subject: str = field(compare=False)
    plot: Plot | None = field(default=None, compare=False)

    @classmethod
    def _of(cls, fields: dict[str, Any], subject: str, **others: Any) -> Self:
        others = {"seeds": (fields["seed"],), "seconds": Seconds(**fields["seconds"]), **others}
        return cls(**{**fields, **others}, subject=subject)

    @property
    def value(self) -> float:
        return self._first.value

    @property
    def std_error(self) -> float:
        return self._first.std_error

    @property
    def sd(self) -> float | None:
        return self._first.sd

    @property
    def exact(self) -> bool:
        return self._first.exact

    @property
    def low(self) -> float:
        return self._first.low

    @property
    def high(self) -> float:
        return self._first.high

    @property
    def _first(self) -> Estimate:
        if not self.results:
            raise AttributeError("nothing was asked: give bel= or expect=")
        return self.results[0]

    def _estimates(self) -> list[Estimate]:
        return self.results

    def __repr__(self) -> str:
        parts = [] if self.series is None else [f"series {self.series!r}"]
        parts += [f"{' '.join(it.query.split())}: {it}" for it in self._estimates()]
        parts += [f"log evidence {self.log_evidence:.6g}"]
        parts += [f"{self.samples} samples" if self.samples else "exact"]
        return f"<{type(self).__name__} {', '.join(parts)}>"

    def _repr_svg_(self) -> str | None:
        return self.plot.svg if self.plot else None


@dataclass(frozen=True, repr=False, kw_only=True)
class Projection(Answer):
    """An answer about the states in which a program ends, with how its runs went."""

    #: Being stuck, and the reward.
    _outcomes: list[Estimate]

    @classmethod
    def _of(cls, fields: dict[str, Any], subject: str, **others: Any) -> Self:
        results, outcomes = fields["results"][:-2], fields["results"][-2:]
        return super()._of(fields, subject, results=results, _outcomes=outcomes, **others)

    @property
    def stuck(self) -> float:
        """The probability of meeting a false test or an impossible action."""
        return single("stuck", self.stuck_range)

    @property
    def stuck_std_error(self) -> float:
        return self._outcomes[0].std_error

    @property
    def stuck_range(self) -> tuple[float, float]:
        """Its least and greatest values, which differ only under `one-of`."""
        return self._outcomes[0].low, self._outcomes[0].high

    @property
    def expected_reward_range(self) -> tuple[float, float]:
        return self._outcomes[1].low, self._outcomes[1].high

    @property
    def expected_reward(self) -> float:
        """The mean discounted reward, less costs, from the program's start."""
        return single("expected_reward", self.expected_reward_range)

    @property
    def expected_reward_std_error(self) -> float:
        return self._outcomes[1].std_error

    def _estimates(self) -> list[Estimate]:
        return self.results + self._outcomes


def single(name: str, ends: tuple[float, float]) -> float:
    low, high = ends
    if low < high:
        raise NoAnswer(f"under `one-of` this is the range {low:g} to {high:g}; read `{name}_range`")
    return low


AnyAnswer = TypeVar("AnyAnswer", bound=Answer)


def merge(answers: Iterable[AnyAnswer]) -> AnyAnswer:
    """Pool runs of one query under different seeds, each weighed by its evidence times its samples.

    The order does not matter, and merged answers can be merged again. Runs that share a seed, or
    that differ in their theory, history or questions, raise `InputError`.
    """
    runs = list(answers)
    pooled = _native.merge([dataclasses.replace(run, results=run._estimates()) for run in runs])
    seeds = sorted(seed for run in runs for seed in run.seeds)
    if len(set(seeds)) < len(seeds):
        raise InputError("a run that was merged before is among the answers again")
    subjects = {run.subject for run in runs}
    if len(subjects) > 1:
        raise InputError("the answers are about different theories or histories")
    warn(it for it in pooled["warnings"] if not any(it in run.warnings for run in runs))
    return type(runs[0])._of(pooled, subjects.pop(), seeds=tuple(seeds))


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def digest_input(data: "Input | None") -> str:
    """It goes by contents, since machines may keep one file under different names."""
    if data is None or isinstance(data, Text):
        return digest(data.text if data else "")
    if isinstance(data, Path):
        if not data.is_file():
            return digest(str(data))
        with data.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    contents = hashlib.sha256()
    for name, cells in data.columns:
        contents.update(name.encode())
        contents.update(repr(cells).encode() if isinstance(cells, list) else cells.tobytes())
    return contents.hexdigest()
