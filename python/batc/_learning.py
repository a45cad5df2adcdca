"""Theories from traces, and values from demonstrations."""

import json
from collections.abc import Iterable

from batc import _native
from batc._native import InputError
from batc._options import Data, Input, Text, read_input
from batc._results import LearnedActions, LearnedValues, Simulated, warn


def learn_actions(*traces: Data | Simulated) -> LearnedActions:
    """The shortest theory that explains some traces: files, tables, or traced simulations."""
    learned = LearnedActions(**json.loads(_native.learn_actions(read_traces(traces))))
    warn(learned.warnings)
    return learned


def learn_values(*demos: Data) -> LearnedValues:
    """The least weights that rank fluents as some tables with a column `relevant` do."""
    learned = LearnedValues(**json.loads(_native.learn_values(read_traces(demos))))
    warn(learned.warnings)
    return learned


def read_traces(traces: Iterable[Data | Simulated]) -> list[Input]:
    return [read_trace(trace) for trace in traces]


def read_trace(trace: Data | Simulated) -> Input:
    if not isinstance(trace, Simulated):
        return read_input(trace)
    if trace.trace is None:
        raise InputError("this simulation kept no states; give it trace=True")
    return Text("<simulation>", trace.trace)
