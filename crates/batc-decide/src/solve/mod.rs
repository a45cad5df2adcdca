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

use batc_infer::{Engine, Error, Watch};
use batc_syntax::{Diagnostic, Form};
use batc_theory::Tape;
use serde::Serialize;

use crate::chain::Allowance;
use crate::machine::Machine;
use crate::program::{Program, Purpose};
use crate::space::{Bounds, Halt, MOST_WORLDS, Space, Worlds};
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

/// Finds the best policy over the states that the program can reach.
pub fn solve(engine: &mut Engine, problem: &Problem) -> Result<Solution, Error> {
    let Outlook { horizon, discount } = problem.outlook.checked()?;
    let mut space = explore(engine, problem).map_err(Halt::into_error)?;
    let origins = idle::remove_cycles(&mut space.graph)?;
    let mut allowance = Allowance {
        work: MOST_WORK,
        watch: problem.watch.clone(),
    };
    let decisions = match horizon {
        Some(horizon) => horizon::solve(&space.graph, horizon, discount, &mut allowance),
        None => lasting::solve(&space.graph, discount, &mut allowance),
    };
    if problem.watch.is_cancelled() {
        return Err(Error::Interrupted);
    }
    let decisions = decisions?;
    let mut reader = policy::Reader::new(&mut engine.theory, &space, &origins, &decisions);
    Ok(Solution {
        value: decisions.value,
        success: decisions.success.clamp(0.0, 1.0),
        first_action: reader.first_action(),
        states: space.graph.state_count(),
        iterations: decisions.iterations,
        policy: match space.graph.state_count() <= problem.policy_up_to {
            true => reader.write(problem.outlook),
            false => Err("with so many states it is written only on request".to_owned()),
        },
    })
}

fn explore(engine: &mut Engine, problem: &Problem) -> Result<Space, Halt> {
    if engine.theory.prior_count() > 1 {
        let problem = Diagnostic::new("`solve` needs one prior, not `one-of`");
        let hint = "solve under one prior; `query --program` gives a policy's range over them all";
        return Err(problem.hint(hint).into());
    }
    let program = Program::read(&mut engine.theory, problem.program, Purpose::Solve)?;
    let machine = Machine::new(&mut engine.theory, program, &[])?;
    let inputs = machine.inputs(&mut engine.theory, &[])?;
    let worlds = Worlds::after(engine, 0, problem.history, &inputs, MOST_WORLDS)?;
    let bounds = Bounds {
        horizon: problem.outlook.horizon,
        bytes: problem
            .budget_mib
            .min(GREATEST_BUDGET_MIB)
            .saturating_mul(1 << 20),
        watch: problem.watch.clone(),
    };
    let mut space = Space::new(engine, machine, &worlds, bounds)?;
    space.explore(engine, usize::MAX)?;
    Ok(space)
}

fn no_convergence() -> Error {
    let problem = Diagnostic::new(
        "no convergence: the values were still changing when the budget of work ended",
    );
    Error::NoAnswer(problem.hint("give a smaller --discount or a shorter --horizon"))
}
