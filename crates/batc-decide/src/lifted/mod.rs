//! First-order MDPs, solved once for every instance by symbolic dynamic programming (Boutilier,
//! Reiter and Price, IJCAI 2001).
//!
//! A value function is a [table](table::Table) of conditions. One step of value iteration
//! regresses them through each outcome of each action, and [maximises](maximise) the sums.

mod change;
mod counting;
mod domain;
mod draws;
mod instance;
mod iterate;
mod logic;
mod maximise;
mod policy;
mod read;
mod refusal;
mod split;
mod start;
mod survival;
mod table;
mod write;

use batc_infer::{Error, Watch};
use batc_syntax::Diagnostic;
use batc_theory::{Call, Expr, Printer, Theory};
use serde::Serialize;

use crate::Outlook;
use domain::Domain;
use iterate::Iteration;
use logic::Budget;
use policy::Rule;
use write::Writer;

/// Values that differ by less than this many tolerances are listed as one.
const INDISTINCT: f64 = 10.0;

type Solved<T> = Result<T, Error>;

/// The best values and actions in every instance of a theory. It serialises to the command
/// line's JSON.
#[derive(Clone, Debug, Serialize)]
pub struct LiftedSolution {
    /// What the cases say of the initial state, if the theory has one and no type is empty.
    #[serde(flatten)]
    pub initial: Option<Decision>,
    /// The first whose condition holds applies.
    pub cases: Vec<Case>,
    /// How many steps of value iteration it took.
    pub iterations: u64,
    /// The most that the last step changed any state's value; 0 under a horizon.
    pub residual: f64,
    /// Why a theory with an initial state has no `initial`.
    #[serde(skip)]
    pub warning: Option<Diagnostic>,
}

/// A set of states, in any instance, with one value and one best action.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Case {
    /// A closed expression, on one line.
    pub condition: String,
    /// The expected discounted reward.
    pub value: f64,
    /// Its variables stand for any objects that witness the condition's outer `exists`, and for
    /// any at all where that does not bind them. `None` with a horizon of 0, and where the run
    /// must fail and does best to end at once.
    pub action: Option<String>,
}

/// What the cases say of one instance.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Decision {
    /// The expected discounted reward.
    pub value: f64,
    /// `None` if there is no action, or if it depends on how the initial draws fall.
    pub first_action: Option<String>,
}

/// Solves "any action, for ever" without naming objects.
pub fn solve_lifted(
    theory: &mut Theory,
    outlook: Outlook,
    watch: &Watch,
) -> Solved<LiftedSolution> {
    let Outlook { horizon, discount } = outlook.checked()?;
    let mut domain = Domain::new(theory, Budget::new(watch))?;
    let mut iteration = Iteration::new(&mut domain, discount)?;
    let outcome = match horizon {
        Some(horizon) => iteration.run_to_horizon(horizon),
        None if discount < 1.0 => iteration.run_to_limit(),
        None => return Err(endless()),
    };
    outcome.map_err(|error| with_progress(error, &iteration))?;
    let (residual, tolerance) = match horizon {
        Some(_) => (0.0, 0.0),
        None => (iteration.residual, INDISTINCT * iteration.tolerance()),
    };
    let Iteration { table, count, .. } = iteration;
    domain.conditions.simplifier.budget = Budget::new(watch);
    let rules = policy::rules(&mut domain.conditions, &table, tolerance)?;
    let types = domain.conditions.simplifier.signature.types;

    let has_start = !theory.initial.order.is_empty() || !theory.initial.general.is_empty();
    let is_empty = |it: &&_| has_start && theory.vocabulary.members(**it).is_empty();
    let warning = types.iter().find(is_empty).map(|&it| {
        let name = theory.vocabulary.type_name(it);
        Diagnostic::new(format!(
            "the type `{name}` has no objects, so no case applies to the initial state"
        ))
    });
    let initial = (has_start && warning.is_none())
        .then(|| instance::decide(theory, &rules, &types, &mut Budget::new(watch)));
    Ok(LiftedSolution {
        initial: initial.transpose()?,
        cases: spell_cases(theory, &rules),
        iterations: count,
        residual,
        warning,
    })
}

fn spell_cases(theory: &mut Theory, rules: &[Rule]) -> Vec<Case> {
    let written: Vec<(Expr, Option<Call>)> = (rules.iter())
        .map(|rule| {
            let mut writer = Writer::new(theory);
            let condition = writer.sentence(&rule.cube);
            let arguments = rule.arguments().map(|it| writer.term(it)).collect();
            (
                condition,
                rule.action.map(|action| Call { action, arguments }),
            )
        })
        .collect();
    let mut printer = Printer::new(theory);
    let cases = written.into_iter().zip(rules);
    let spelled = cases.map(|((condition, call), rule)| Case {
        condition: format!("{:#}", printer.tree(condition)),
        value: rule.value,
        action: call.map(|it| theory.spell_call(&it)),
    });
    spelled.collect()
}

fn endless() -> Error {
    let error =
        Diagnostic::new("with no horizon and no discount, a lifted value may have no bound")
            .hint("give `--horizon`, or a `--discount` below 1");
    Error::NoAnswer(error)
}

/// `reason` says which limit the case statement has passed.
fn outgrown(reason: &str) -> Error {
    let error = Diagnostic::new(format!("the case statement outgrew its budget: {reason}"))
        .hint("plain `solve`, without `--lifted`, solves one instance at a time");
    Error::NoAnswer(error)
}

fn with_progress(error: Error, iteration: &Iteration) -> Error {
    match error {
        Error::NoAnswer(error) if iteration.count > 0 => Error::NoAnswer(error.hint(format!(
            "it reached a horizon of {}, with {} cases; try `--horizon {0}` or less",
            iteration.count,
            iteration.table.conditions().len(),
        ))),
        other => other,
    }
}
