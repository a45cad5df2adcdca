//! Programs and decisions: what a program would do, and the best way to make its choices.
