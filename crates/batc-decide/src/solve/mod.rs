//! DTGolog: the best way to make a program's choices.
//!
//! A choice that can succeed beats one that cannot; then the higher value wins; then the first.

mod backward;
mod horizon;
mod idle;
mod iterate;
mod lasting;
mod permitted;
mod table;

use batc_infer::{Engine, Error, Range, Watch};
use batc_syntax::{Diagnostic, Form};
use batc_theory::{Expr, Tape};
use serde::Serialize;

use crate::chain::Allowance;
use crate::machine::Machine;
use crate::outset::Outset;
use crate::program::{Program, Purpose};
use crate::space::{Bounds, Graph, Halt, MOST_WORLDS, Space, Worlds};
use crate::{Outlook, policy};
pub use idle::Origins;

/// The memory for states and their edges, unless another budget is given.
pub const DEFAULT_BUDGET_MIB: usize = 1024;
/// Edges and rows are numbered in 32 bits.
const GREATEST_BUDGET_MIB: usize = 32 * 1024;
/// The steps through an edge that solving may take: a minute or two.
const MOST_WORK: usize = 60_000_000_000;

/// The row of a state that has none.
pub const NO_ROW: u32 = u32::MAX;

/// A program to solve.
pub struct Problem<'a> {
    pub program: &'a [Form],
    /// What happened before it.
    pub history: &'a Tape,
    pub outlook: Outlook,
    pub budget_mib: usize,
    /// With more states than this, the policy is not written.
    pub policy_up_to: usize,
    pub watch: Watch,
}

/// The best policy, and what it earns. Its fields are the command line's JSON keys.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Solution {
    /// The expected discounted reward.
    pub value: f64,
    /// The probability that a run is not stuck and does not stop.
    pub success: f64,
    /// Under `one-of`, the range of which `value` is the middle.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value_range: Option<Range>,
    /// Under `one-of`, the range of which `success` is the middle.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub success_range: Option<Range>,
    /// `None` if the policy does nothing, or if its first action depends on the world.
    pub first_action: Option<String>,
    /// How many states were solved, counting those in the middle of an action.
    pub states: usize,
    /// How many passes over them it took.
    pub iterations: u64,
    /// The text of `(define-proc (policy) ...)`, or why there is none.
    #[serde(skip)]
    pub policy: Result<String, String>,
}

/// What a solver finds.
pub struct Decisions {
    pub value: f64,
    pub success: f64,
    pub iterations: u64,
    /// The row that each state takes at the start.
    pub rows: Vec<u32>,
    /// Under a horizon, how the rows change as time runs out: the last change comes first.
    /// `None` if they were too many to keep.
    pub changes: Option<Vec<Change>>,
}

/// With fewer than `left` actions left, `state` takes `row`.
#[derive(Clone, Copy, Debug)]
pub struct Change {
    pub left: u64,
    pub state: u32,
    pub row: u32,
}

/// Finds the best policy over the states that the program can reach. The agent sees the state, so
/// one policy is the best under every prior of `one-of`, and only what it earns has a range.
pub fn solve(engine: &mut Engine, problem: &Problem) -> Result<Solution, Error> {
    problem.outlook.checked()?;
    let (mut space, world_counts) = explore(engine, problem).map_err(Halt::into_error)?;
    let origins = idle::remove_cycles(&mut space.graph)?;
    let mut allowance = Allowance {
        work: MOST_WORK,
        watch: problem.watch.clone(),
    };
    let mut decisions = decide(&space.graph, problem, &mut allowance)?;
    let ranges = (engine.theory.prior_count() > 1)
        .then(|| ranges(&mut space.graph, &world_counts, problem, &mut allowance));
    let (value_range, success_range) = ranges.transpose()?.unzip();
    let middle = |range: Range| range.low.midpoint(range.high);
    decisions.value = value_range.map_or(decisions.value, middle);
    let mut reader = policy::Reader::new(&mut engine.theory, &space, &origins, &decisions);
    Ok(Solution {
        value: decisions.value,
        success: success_range.map_or(decisions.success, middle),
        value_range,
        success_range,
        first_action: reader.first_action(),
        states: space.graph.state_count(),
        iterations: decisions.iterations,
        policy: match space.graph.state_count() <= problem.policy_up_to {
            true => reader.write(problem.outlook),
            false => Err("with so many states it is written only on request".to_owned()),
        },
    })
}

fn decide(graph: &Graph, problem: &Problem, allowance: &mut Allowance) -> Result<Decisions, Error> {
    let Outlook { horizon, discount } = problem.outlook;
    let decisions = match horizon {
        Some(horizon) => horizon::solve(graph, horizon, discount, allowance),
        None => lasting::solve(graph, discount, allowance),
    };
    if problem.watch.is_cancelled() {
        return Err(Error::Interrupted);
    }
    decisions.map(|it| Decisions {
        success: it.success.clamp(0.0, 1.0),
        ..it
    })
}

/// Those of the value and of the chance of success. The graph starts in each prior's worlds in turn.
fn ranges(
    graph: &mut Graph,
    world_counts: &[usize],
    problem: &Problem,
    allowance: &mut Allowance,
) -> Result<(Range, Range), Error> {
    let mixed = std::mem::take(&mut graph.start);
    let (mut rest, mut values, mut successes) = (mixed.as_slice(), Vec::new(), Vec::new());
    for &count in world_counts {
        graph.start = rest.split_off(..count).unwrap_or_default().to_vec();
        for edge in &mut graph.start {
            edge.chance *= world_counts.len() as f64;
        }
        let decisions = decide(graph, problem, allowance)?;
        values.push(decisions.value);
        successes.push(decisions.success);
    }
    graph.start = mixed;
    let range = |numbers: &[f64]| Range {
        low: numbers.iter().copied().fold(f64::INFINITY, f64::min),
        high: numbers.iter().copied().fold(f64::NEG_INFINITY, f64::max),
    };
    Ok((range(&values), range(&successes)))
}

/// The worlds of each prior that allows the history.
fn worlds_by_prior(
    engine: &mut Engine,
    problem: &Problem,
    inputs: &[Expr],
) -> Result<Vec<Worlds>, Halt> {
    let (count, mut lots, mut refusal) = (engine.theory.prior_count(), Vec::new(), None);
    for prior in 0..count {
        let outset =
            Outset::new(engine, prior, problem.history, &problem.watch).map_err(Halt::from);
        match outset.and_then(|it| Worlds::at(engine, &it, inputs, MOST_WORLDS / count)) {
            Ok(worlds) => lots.push(worlds),
            Err(halt @ Halt::Failed(Error::NoAnswer(_))) => refusal = Some(halt),
            Err(halt) => return Err(halt),
        }
    }
    refusal.filter(|_| lots.is_empty()).map_or(Ok(lots), Err)
}

/// Also gives how many of the worlds that it starts in are each prior's.
fn explore(engine: &mut Engine, problem: &Problem) -> Result<(Space, Vec<usize>), Halt> {
    engine.theory.check_prior_count()?;
    let program = Program::read(&mut engine.theory, problem.program, Purpose::Solve)?;
    let sole = (engine.theory.prior_count() == 1)
        .then(|| Outset::new(engine, 0, problem.history, &problem.watch))
        .transpose()?;
    let situation = sole.as_ref().and_then(|it| it.situation.as_ref());
    let machine = Machine::new(&mut engine.theory, program, &[], situation)?;
    let inputs = machine.inputs(&mut engine.theory, &[])?;
    let lots = match &sole {
        Some(outset) => vec![Worlds::at(engine, outset, &inputs, MOST_WORLDS)?],
        None => worlds_by_prior(engine, problem, &inputs)?,
    };
    let bounds = Bounds {
        horizon: problem.outlook.horizon,
        bytes: problem
            .budget_mib
            .min(GREATEST_BUDGET_MIB)
            .saturating_mul(1 << 20),
        watch: problem.watch.clone(),
    };
    let mut space = Space::new(engine, machine, &Worlds::mixed(&lots), bounds)?;
    space.explore(engine, usize::MAX)?;
    Ok((space, lots.iter().map(|it| it.chances.len()).collect()))
}

fn no_convergence() -> Error {
    let problem = Diagnostic::new(
        "no convergence: the values were still changing when the budget of work ended",
    );
    Error::NoAnswer(problem.hint("give a smaller --discount or a shorter --horizon"))
}
