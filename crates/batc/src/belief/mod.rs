//! A belief inside the caller's control loop.

mod saving;

use std::sync::Arc;

use batc_infer::Questions;
use batc_syntax::{Cell, spell_name, spell_number};
use batc_theory::{Expr, Sort};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::angle::warn_of_cuts;
use crate::theory::Session;
use crate::{Answer, Column, Error, Estimate, Question, Sampling, Theory, Watch};
use saving::Deed;
pub(crate) use saving::Workshop;

/// What is believed now, kept up to date one action at a time in constant memory. Each kind of
/// action and each question is compiled once. A clone goes its own way.
///
/// ```
/// use batc::{Sampling, Theory};
///
/// let robot = Theory::parse(
///     "(define-fluent h (draw UNIFORM 2 12))
///      (define-ss-exprs h (fwd z) (max 0 (- h z)))",
/// )?;
/// let mut belief = robot.belief(&Sampling::default())?;
/// belief.act("fwd", &[4.0.into()])?;
/// assert!((belief.bel("(< h 3)")?.value - 0.5).abs() < 0.02);
/// # Ok::<(), batc::Error>(())
/// ```
#[derive(Clone)]
pub struct Belief {
    workshop: Arc<Workshop>,
    state: batc_infer::Belief,
}

/// An argument of an action.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Value {
    /// It was not observed, as `_` says in a plan.
    Missing,
    /// NaN is missing.
    Number(f64),
    /// A truth value.
    Truth(bool),
    /// A symbol, or the name of a fluent or a `define`.
    Word(String),
}

impl Theory {
    /// The initial belief. By default it has 16,384 samples, if it needs any.
    pub fn belief(&self, sampling: &Sampling) -> Result<Belief, Error> {
        let workshop = Workshop::of(self)?;
        let state = workshop.begin(sampling)?;
        Ok(Belief { workshop, state })
    }
}

impl Belief {
    /// Takes in one action. After an error the belief is as it was.
    pub fn act(&mut self, action: &str, arguments: &[Value]) -> Result<(), Error> {
        self.workshop.work(
            &mut self.state,
            |session, state| act(session, state, action, arguments),
            || Deed::Act(action.to_owned(), arguments.to_vec()),
        )
    }

    /// Takes in actions as a plan writes them. After an error the belief is as it was.
    pub fn follow(&mut self, plan: &str) -> Result<(), Error> {
        self.workshop.work(
            &mut self.state,
            |session, state| follow(session, state, plan),
            || Deed::Follow(plan.to_owned()),
        )
    }

    /// The probability of a test.
    pub fn bel(&mut self, test: &str) -> Result<Estimate, Error> {
        Ok(self
            .ask(&[Question::Bel(test.to_owned())])?
            .results
            .remove(0))
    }

    /// The mean and standard deviation of a number.
    pub fn expect(&mut self, number: &str) -> Result<Estimate, Error> {
        let question = Question::Expect(number.to_owned());
        Ok(self.ask(&[question])?.results.remove(0))
    }

    /// Answers any number of questions, with the evidence so far.
    pub fn ask(&mut self, questions: &[Question]) -> Result<Answer, Error> {
        self.workshop.work(
            &mut self.state,
            |session, state| ask(session, state, questions),
            || Deed::Ask(questions.to_vec()),
        )
    }

    /// The fluents in `count` worlds drawn from the belief, each under its name as a plan spells
    /// it. Fluents that have no value yet are left out.
    pub fn draw(&mut self, count: usize) -> Result<Vec<(String, Column)>, Error> {
        self.workshop.work(
            &mut self.state,
            |session, state| draw(session, state, count),
            || Deed::Draw,
        )
    }

    /// How many actions it has taken in.
    pub fn actions(&self) -> usize {
        self.state.actions()
    }

    /// Whether it has had to take samples yet. Until then its state is exact.
    pub fn is_sampled(&self) -> bool {
        self.state.is_sampled()
    }

    /// How many samples it takes, once it needs any.
    pub fn samples(&self) -> u64 {
        self.state.samples()
    }

    /// Lets `watch` stop its later work, in place of the one that it began with.
    pub fn set_watch(&mut self, watch: Watch) {
        self.state.set_watch(watch);
    }
}

impl std::fmt::Debug for Belief {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Belief")
            .field("actions", &self.actions())
            .finish_non_exhaustive()
    }
}

fn act(
    session: &mut Session,
    state: &mut batc_infer::Belief,
    action: &str,
    arguments: &[Value],
) -> Result<(), Error> {
    let cells: SmallVec<[Cell; 4]> = arguments.iter().map(Value::cell).collect();
    let (engine, tape) = (&mut session.engine, &mut session.spare_tape);
    tape.clear();
    engine.theory.read_action(action, &cells, tape)?;
    state.act_or_stay(engine, tape)
}

fn follow(session: &mut Session, state: &mut batc_infer::Belief, plan: &str) -> Result<(), Error> {
    let tape = session.engine.theory.read_plan("plan", plan.as_bytes())?;
    state.act_or_stay(&mut session.engine, &tape)
}

fn ask(
    session: &mut Session,
    state: &mut batc_infer::Belief,
    questions: &[Question],
) -> Result<Answer, Error> {
    let questions = session.questions(questions)?;
    let mut answer = state.ask(&mut session.engine, &questions)?;
    warn_of_cuts(&session.engine.theory, &questions, &mut answer);
    Ok(answer)
}

fn draw(
    session: &mut Session,
    state: &mut batc_infer::Belief,
    count: usize,
) -> Result<Vec<(String, Column)>, Error> {
    let engine = &mut session.engine;
    let atoms = state.atoms_with_values(engine)?;
    let draws = state.draw(engine, &Questions::values_of(atoms.clone()), count)?;
    let named = |(atom, values)| {
        (
            engine.theory.spell(atom),
            column(&engine.theory, atom, values),
        )
    };
    Ok(atoms.into_iter().zip(draws.values).map(named).collect())
}

fn column(theory: &batc_theory::Theory, atom: Expr, values: Vec<f64>) -> Column {
    let name = |&value: &f64| theory.vocabulary.symbols[value as usize].clone();
    match theory.sort_of(atom) {
        Sort::Real => Column::Numbers(values),
        Sort::Truth => Column::Truths(values.iter().map(|&it| it != 0.0).collect()),
        Sort::Symbol => Column::Texts(values.iter().map(name).collect()),
    }
}

impl Value {
    fn cell(&self) -> Cell<'_> {
        match self {
            Self::Missing => Cell::Missing,
            Self::Number(number) => Cell::Number(*number),
            Self::Truth(truth) => Cell::Truth(*truth),
            Self::Word(word) => Cell::Word(word.into()),
        }
    }
}

/// As a plan writes it.
impl std::fmt::Display for Value {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&match self {
            Self::Number(number) if !number.is_nan() => spell_number(*number).into(),
            Self::Number(_) | Self::Missing => "_".into(),
            Self::Truth(truth) => if *truth { "#t" } else { "#f" }.into(),
            Self::Word(word) => spell_name(word),
        })
    }
}

impl From<f64> for Value {
    fn from(number: f64) -> Self {
        Self::Number(number)
    }
}

impl From<bool> for Value {
    fn from(truth: bool) -> Self {
        Self::Truth(truth)
    }
}

impl From<&str> for Value {
    fn from(word: &str) -> Self {
        Self::Word(word.to_owned())
    }
}

impl<T: Into<Self>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Missing, Into::into)
    }
}
