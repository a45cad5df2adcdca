//! The `method` of an answer.

use crate::sampler::Halt;
use crate::tally::Tally;

pub fn method(halt: Halt, weighs: bool, tally: &Tally) -> String {
    let name = match halt {
        Halt::Exact => "exact: nothing is left to sample",
        _ if tally.is_resampled => "particle filter",
        _ if weighs => "importance sampling",
        _ => "plain sampling",
    };
    name.to_owned()
}

pub fn warnings(halt: Halt) -> Vec<String> {
    match halt {
        Halt::OutOfBudget { tolerance } => vec![format!(
            "the budget of work ended before the standard error reached {tolerance}; \
             an explicit tolerance lifts the budget"
        )],
        _ => Vec::new(),
    }
}
