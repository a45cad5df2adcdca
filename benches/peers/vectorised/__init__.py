"""Each benchmark theory, vectorised by hand in Numba.

A model works on one block of samples `s`: a flat array in which each fluent has BLOCK adjacent
slots. The offsets are constants, so LLVM can see that columns do not overlap, and vectorises
every loop at the machine's full width. A model's module defines:

- `COLUMNS` and `ARGUMENTS`: the numbers in a sample, and in one step of the plan;
- `start(s, bits, e)`, which draws from the prior, with `e` as a column of scratch space;
- `step(s, row, bits, e)`, which takes one step;
- `value(s, i)`, whose mean is the answer;
- if it has readings, `likelihood(x)` of the number that `step` leaves in `e`.
"""
