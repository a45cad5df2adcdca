"""A compiler for probabilistic action theories: a theory and a plan in, a degree of belief out.

>>> import batc
>>> robot = batc.parse('''(define-fluent h (draw UNIFORM 2 12))
...                       (define-ss-exprs h (fwd z) (max 0 (- h z)))''')
>>> robot.query(bel="(< h 3)", after="(fwd 4)").results[0]
<Estimate (< h 3): 0.5>

Keyword arguments are the command line's options, and results' attributes are its JSON keys.
"""

from batc._answers import Answer, Projection, merge
from batc._learning import learn_actions, learn_values
from batc._native import VERSION, Agent, BatcWarning, Belief, Estimate, InputError, NoAnswer
from batc._results import (
    Case,
    Fit,
    LearnedActions,
    LearnedValues,
    LiftedSolution,
    Plot,
    Seconds,
    Simulated,
    Solution,
    Suggestion,
    Suggestions,
    Track,
)
from batc._theory import Theory, load, parse

__version__ = VERSION
__all__ = [
    "Agent",
    "Answer",
    "BatcWarning",
    "Belief",
    "Case",
    "Estimate",
    "Fit",
    "InputError",
    "LearnedActions",
    "LearnedValues",
    "LiftedSolution",
    "NoAnswer",
    "Plot",
    "Projection",
    "Seconds",
    "Simulated",
    "Solution",
    "Suggestion",
    "Suggestions",
    "Theory",
    "Track",
    "learn_actions",
    "learn_values",
    "load",
    "merge",
    "parse",
]
