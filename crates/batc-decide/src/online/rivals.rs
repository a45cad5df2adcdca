//! Acting on several beliefs at once, one for each prior of `one-of`.

use batc_infer::{Belief, Engine, Error};
use batc_syntax::Diagnostic;
use rustc_hash::FxHashSet;

use crate::program::{NodeId, Program};

/// Values that differ by less than this share are the same but for rounding.
const ROUNDING: f64 = 1e-9;

/// The results of the priors that are not ruled out, unless all are.
pub fn survivors<T>(results: impl Iterator<Item = Result<T, Error>>) -> Result<Vec<T>, Error> {
    let (mut kept, mut refusal) = (Vec::new(), None);
    for result in results {
        match result {
            Ok(survivor) => kept.push(survivor),
            Err(error @ Error::NoAnswer(_)) => refusal = Some(error),
            Err(error) => return Err(error),
        }
    }
    refusal.filter(|_| kept.is_empty()).map_or(Ok(kept), Err)
}

/// Lets each belief take in `tape`, and drops those that it rules out.
pub fn act_all(
    engine: &mut Engine,
    beliefs: &mut Vec<Belief>,
    tape: &batc_theory::Tape,
) -> Result<(), Error> {
    if let [only] = &mut beliefs[..] {
        return only.act(engine, tape);
    }
    let act = |mut belief: Belief| belief.act(engine, tape).map(|()| belief);
    *beliefs = survivors(beliefs.drain(..).map(act))?;
    Ok(())
}

/// The values that all the priors give, if they agree.
pub fn agreed(mut by_prior: Vec<Vec<f64>>) -> Option<Vec<f64>> {
    let last = by_prior.pop()?;
    let is_same = |(a, b): (&f64, &f64)| a == b || (a - b).abs() <= ROUNDING * a.abs();
    let agrees = |values: &Vec<f64>| values.iter().zip(&last).all(is_same);
    by_prior.iter().all(agrees).then_some(last)
}

pub fn disagreement(subject: &str) -> Error {
    let problem = Diagnostic::new(format!("the priors of `one-of` disagree about {subject}"));
    Error::NoAnswer(problem.hint("sense first, in a loop that ends when the belief is firm enough"))
}

/// The way on from the test of a loop that stays in the loop. `None` for any other test.
pub fn way_round(program: &Program, test: NodeId) -> Option<NodeId> {
    let reach = |from: NodeId, barred: &FxHashSet<NodeId>| {
        let (mut seen, mut pending) = (FxHashSet::default(), vec![from]);
        while let Some(id) = pending.pop() {
            if !barred.contains(&id) && seen.insert(id) && id != test {
                pending.extend(program.node(id).successors());
            }
        }
        seen
    };
    // Coming back through what lies before the test is a turn of some outer loop.
    let mut before = reach(program.entry, &FxHashSet::default());
    before.remove(&test);
    let mut ways = program.node(test).successors();
    ways.retain(|&way| reach(way, &before).contains(&test));
    ways.pop().filter(|_| ways.is_empty())
}
