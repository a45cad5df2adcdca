//! Checks and compiles every action, and shows the stages.

use std::collections::BTreeMap;
use std::fmt::Write;

use batc_infer::{Engine, MoveId};
use batc_passes::{
    Freedom, Invertibility, LayoutId, StepId, context_obstacle, fold, invertibility,
};
use batc_theory::{ActionId, Call, Expr, Op, Sort, SymbolId, Tape};
use serde::Serialize;

use crate::{Error, Method, Theory};

/// What compiling a theory found.
#[derive(Clone, Debug, Serialize)]
pub struct Report {
    /// As declared.
    pub fluents: Vec<String>,
    /// The size of the machine code for the prior and for each action just after it.
    pub code_bytes: usize,
    /// In order of first mention.
    pub actions: Vec<ActionReport>,
    /// The form in which each uncertain fluent stays exact when all the actions are done in turn.
    pub folded: BTreeMap<String, String>,
    /// For each of the others, what stops it from folding.
    pub not_folded_because: BTreeMap<String, String>,
}

/// What compiling one action found.
#[derive(Clone, Debug, Default, Serialize)]
pub struct ActionReport {
    /// The action's name.
    pub name: String,
    /// Whether the state before it follows from the state after it, given its arguments and draws.
    pub invertible: bool,
    /// What being invertible asks of the arguments, if anything.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub invertible_when: Option<String>,
    /// Each changed fluent's old value over the new state, where it has a short formula.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub inverse: BTreeMap<String, String>,
    /// Why it is not invertible.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub not_invertible_because: Option<String>,
    /// Whether the initial belief fixes each other fluent that an effect reads, and each fluent
    /// that the likelihood branches on.
    pub context_complete: bool,
    /// Why it is not context-complete.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub not_context_complete_because: Option<String>,
}

impl ActionReport {
    fn of(theory: &mut batc_theory::Theory, action: ActionId) -> Result<Self, Error> {
        let obstacle = context_obstacle(theory, action)?;
        let mut report = Self {
            name: theory.action_name(action).to_owned(),
            context_complete: obstacle.is_none(),
            not_context_complete_because: obstacle,
            ..Self::default()
        };
        match invertibility(theory, action)? {
            Invertibility::Invertible { condition, inverse } => {
                (report.invertible, report.invertible_when) = (true, condition);
                report.inverse.extend(inverse);
            }
            Invertibility::Lossy { reason } => report.not_invertible_because = Some(reason),
        }
        Ok(report)
    }
}

/// A stage of compilation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Emit {
    /// Steps, and the kernels that they become.
    Ir,
    /// Cranelift's input.
    Clif,
    /// Machine code.
    Asm,
}

/// A step of the prior or an action, with its code unless it needs a fluent that has no value.
struct Unit {
    title: String,
    is_action: bool,
    step: StepId,
    code: Option<MoveId>,
}

impl Theory {
    /// Compiles the prior and every action.
    pub fn compile(&self) -> Result<Report, Error> {
        let engine = &mut self.session().engine;
        let units = units(engine)?;
        let folding = folding(engine, &units);
        let name = |engine: &Engine, variable| match engine.theory.arena.op(variable) {
            Op::Fluent(fluent) => Some(engine.theory.vocabulary.fluent_name(fluent).to_owned()),
            _ => None,
        };
        let obstacles = folding.obstacles.iter();
        let not_folded_because: BTreeMap<String, String> = obstacles
            .filter_map(|(&it, why)| Some((name(engine, it)?, why.to_string())))
            .collect();
        let forms = folding
            .folded
            .iter()
            .filter_map(|(&it, form)| Some((name(engine, it)?, form.to_string())));
        let folded = forms
            .filter(|it| !not_folded_because.contains_key(&it.0))
            .collect();
        let actions = written_actions(&engine.theory)
            .into_iter()
            .map(|id| ActionReport::of(&mut engine.theory, id))
            .collect::<Result<_, _>>()?;
        Ok(Report {
            fluents: engine.theory.vocabulary.fluents.keys().cloned().collect(),
            code_bytes: engine.code_bytes(),
            actions,
            folded,
            not_folded_because,
        })
    }

    /// The prior and every action at one stage of compilation, as text.
    pub fn emit(&self, stage: Emit) -> Result<String, Error> {
        let engine = &mut self.session().engine;
        let mut text = String::new();
        for Unit {
            title, step, code, ..
        } in units(engine)?
        {
            if stage == Emit::Ir {
                let _ = writeln!(
                    text,
                    "{}",
                    engine.theory.print_step(&title, engine.steps.get(step))
                );
            }
            for compiled in code
                .map(|id| engine.compiled(id).stages.clone())
                .unwrap_or_default()
            {
                let kernel = &compiled.plan.kernel;
                let mut listing = || engine.compiler.listing(&mut engine.theory.arena, kernel);
                let _ = match stage {
                    Emit::Clif => writeln!(text, "; {title}\n{}", listing()?.clif),
                    Emit::Asm => writeln!(text, "; {title}\n{}", listing()?.asm),
                    Emit::Ir => writeln!(text, "{}", engine.theory.print_kernel(&title, kernel)),
                };
            }
        }
        Ok(text)
    }
}

/// What folds when the actions are done in turn, round after round.
fn folding(engine: &mut Engine, units: &[Unit]) -> fold::Report {
    /// Enough for a mixture that doubles in each round to pass its limit.
    const MOST_ROUNDS: usize = 8;
    let start = engine.planner.start(Method::Auto);
    let mut layout = engine.planner.deferring(start);
    for round in 0..MOST_ROUNDS {
        let before = layout;
        for unit in units.iter().filter(|unit| round == 0 || unit.is_action) {
            let step = engine.steps.get(unit.step);
            // Whether a fluent has its value by then depends on the plan.
            let advance = engine
                .planner
                .advance(&mut engine.theory, layout, step, Freedom::Free);
            layout = advance.map_or(layout, |it| it.next);
        }
        if layout == before {
            break;
        }
    }
    engine.planner.folded(layout).report().clone()
}

pub(crate) fn written_actions(theory: &batc_theory::Theory) -> Vec<ActionId> {
    let is_written =
        |&id: &ActionId| theory.action(id).span.is_some() && !theory.action(id).is_outcome();
    theory.action_ids().filter(is_written).collect()
}

fn units(engine: &mut Engine) -> Result<Vec<Unit>, Error> {
    let mut units = Vec::new();
    let mut layout = engine.planner.start(Method::Auto);
    for step in engine.steps.of_prior(&mut engine.theory, 0)? {
        let code = engine.move_for(layout, step)?;
        layout = engine.compiled(code).next;
        units.push(Unit {
            title: "prior".to_owned(),
            is_action: false,
            step,
            code: Some(code),
        });
    }
    for action in written_actions(&engine.theory) {
        units.extend(action_unit(engine, layout, action)?);
    }
    Ok(units)
}

fn action_unit(
    engine: &mut Engine,
    layout: LayoutId,
    action: ActionId,
) -> Result<Option<Unit>, Error> {
    let Some(call) = typical_call(&mut engine.theory, action) else {
        return Ok(None);
    };
    let shape = engine.theory.record(&call, &mut Tape::default());
    let step = engine.steps.of_shape(&mut engine.theory, shape)?;
    let code = match engine.move_for(layout, step) {
        // Whether a fluent has its value by then depends on the plan.
        Err(Error::Input(_)) => None,
        other => Some(other?),
    };
    Ok(Some(Unit {
        title: engine.theory.action_name(action).to_owned(),
        is_action: true,
        step,
        code,
    }))
}

/// The action with some value for each argument that can be observed, if its types have objects.
fn typical_call(theory: &mut batc_theory::Theory, action: ActionId) -> Option<Call> {
    let mut call = theory.open_call(action);
    for (argument, parameter) in call
        .arguments
        .iter_mut()
        .zip(theory.action(action).parameters.clone())
    {
        let (Op::Variable(id), false) = (theory.arena.op(parameter.variable), parameter.is_hidden)
        else {
            continue;
        };
        let variable = theory.vocabulary.variable(id);
        *argument = match (variable.range, variable.sort) {
            (Some(range), _) => *theory.objects(range).first()?,
            (_, Some(Sort::Symbol)) if theory.vocabulary.symbols.is_empty() => return None,
            (_, Some(Sort::Symbol)) => theory.arena.symbol(SymbolId::new(0)),
            (_, Some(Sort::Truth)) => Expr::TRUE,
            _ => Expr::ONE,
        };
    }
    Some(call)
}
