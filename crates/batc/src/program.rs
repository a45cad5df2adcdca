//! Programs: what one would do, the best way to make its choices, and running one online.

use std::time::Instant;

use batc_decide::{DEFAULT_BUDGET_MIB, Ending, Problem, Trial, Turn};
use batc_infer::Engine;
use batc_syntax::{Form, parse};

use crate::theory::one_form;
use crate::{
    Diagnostic, Error, History, Outlook, Projection, Query, Sampling, Solution, Source, Theory,
    Watch,
};

/// A program whose choices are to be made.
///
/// ```
/// use batc::{Solve, Theory};
///
/// let wager = Theory::parse(
///     "(define-fluent purse 0)
///      (define-actions (save) (bet))
///      (define-ss-exprs purse (save) (+ purse 1) (bet) (+ purse (draw DISCRETE 4 .5 -1 .5)))
///      (define-reward purse)",
/// )?;
/// let solution = wager.solve(&Solve::new().horizon(1))?;
/// assert_eq!((solution.value, solution.first_action.as_deref()), (1.5, Some("(bet)")));
/// # Ok::<(), batc::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Solve {
    /// By default, any action for ever.
    pub program: Option<String>,
    /// What happened before it.
    pub history: History,
    /// How far ahead rewards count.
    pub outlook: Outlook,
    /// The memory for the states and their edges. Solving them takes about as much again.
    pub budget_mib: usize,
    /// With more states than this, the policy is not written as text, which takes time.
    pub policy_up_to: usize,
    /// Stops the call.
    pub watch: Watch,
}

impl Default for Solve {
    fn default() -> Self {
        Self {
            program: None,
            history: History::default(),
            outlook: Outlook::default(),
            budget_mib: DEFAULT_BUDGET_MIB,
            policy_up_to: usize::MAX,
            watch: Watch::default(),
        }
    }
}

impl Solve {
    /// Any action, with no horizon and no discount.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the program.
    pub fn program(self, text: impl Into<String>) -> Self {
        Self {
            program: Some(text.into()),
            ..self
        }
    }

    /// Ends each run after this many actions.
    pub fn horizon(mut self, actions: u64) -> Self {
        self.outlook.horizon = Some(actions);
        self
    }

    /// Sets what a reward counts for after each action.
    pub fn discount(mut self, discount: f64) -> Self {
        self.outlook.discount = discount;
        self
    }
}

impl Theory {
    /// The best policy, over the states that the program can reach.
    pub fn solve(&self, solve: &Solve) -> Result<Solution, Error> {
        let program = forms_of(
            solve
                .program
                .as_deref()
                .unwrap_or("(while #t (any-action))"),
        )?;
        let engine = &mut self.session().engine;
        let problem = Problem {
            program: &program,
            history: &engine.theory.read_tape(&solve.history)?,
            outlook: solve.outlook,
            budget_mib: solve.budget_mib,
            policy_up_to: solve.policy_up_to,
            watch: solve.watch.clone(),
        };
        batc_decide::solve(engine, &problem)
    }

    /// What would happen if `program` ran after the query's history. Its tests read the true state.
    pub fn query_program(
        &self,
        program: &str,
        query: &Query,
        outlook: Outlook,
    ) -> Result<Projection, Error> {
        self.try_program(program, query, outlook, batc_decide::project)
    }

    /// Runs a program that acts on belief against drawn worlds, and answers about their true final
    /// states. The query's sampling is that of the agent's belief.
    pub fn simulate_program(
        &self,
        program: &str,
        query: &Query,
        outlook: Outlook,
        episodes: u64,
    ) -> Result<Projection, Error> {
        self.try_program(program, query, outlook, |engine, trial| {
            batc_decide::simulate(engine, trial, episodes)
        })
    }

    /// An agent that follows `program` from the end of `history`, acting on belief.
    pub fn agent(
        &self,
        program: &str,
        history: &History,
        sampling: &Sampling,
    ) -> Result<Agent, Error> {
        let (program, engine) = (forms_of(program)?, &mut self.session().engine);
        let history = engine.theory.read_tape(history)?;
        Ok(Agent {
            inner: batc_decide::Agent::new(engine, &program, &history, sampling, &[])?,
            theory: self.clone(),
            order: None,
        })
    }

    fn try_program(
        &self,
        program: &str,
        query: &Query,
        outlook: Outlook,
        run: impl FnOnce(&mut Engine, &Trial) -> Result<Projection, Error>,
    ) -> Result<Projection, Error> {
        let (mut session, started) = (self.session(), Instant::now());
        let trial = Trial {
            program: &forms_of(program)?,
            questions: &*session.questions(&query.questions)?,
            history: &session.engine.theory.read_tape(&query.history)?,
            sampling: &query.sampling,
            outlook,
            prior: 0,
        };
        let load = std::mem::take(&mut session.load_seconds) + started.elapsed().as_secs_f64();
        let mut projection = run(&mut session.engine, &trial)?;
        projection.answer.seconds.load = load;
        Ok(projection)
    }
}

fn forms_of(program: &str) -> Result<Vec<Form>, Diagnostic> {
    let forms = parse(&Source::new("--program", program))?;
    (!forms.is_empty())
        .then_some(forms)
        .ok_or_else(|| Diagnostic::new("--program is empty"))
}

/// A program that runs inside the caller's control loop.
///
/// ```
/// use batc::{History, Next, Sampling, Theory};
///
/// let robot = Theory::parse(
///     "(define-fluent h (draw NORMAL 10 4))
///      (define-l-exprs (sonar z) (NORMAL z h 2))",
/// )?;
/// let program = "(until (> (conf h 2) .9) (sonar))";
/// let mut agent = robot.agent(program, &History::default(), &Sampling::default())?;
/// let mut readings = vec!["6.9", "7.9", "7.1"];
/// while let Next::Act { action, .. } = agent.decide()? {
///     assert_eq!(action, "(sonar)");
///     agent.report(readings.pop().as_slice())?;
/// }
/// assert!(readings.is_empty());
/// # Ok::<(), batc::Error>(())
/// ```
pub struct Agent {
    theory: Theory,
    inner: batc_decide::Agent,
    /// The action that has been decided on, until it is reported.
    order: Option<batc_decide::Order>,
}

/// What an [`Agent`] does next.
#[derive(Clone, Debug)]
pub enum Next {
    /// An action, for the caller to carry out and [report](Agent::report).
    Act {
        /// Without its readings and its hidden arguments.
        action: String,
        /// How many readings it gives.
        readings: usize,
    },
    /// The program has finished, or has reached `(stop)`.
    End,
    /// A test is false, or an action is believed to be impossible.
    Stuck(Diagnostic),
}

impl Agent {
    /// Runs the program up to its next action.
    pub fn decide(&mut self) -> Result<Next, Error> {
        let engine = &mut self.theory.session().engine;
        Ok(match self.inner.turn(engine)? {
            Turn::Act(order) => {
                let (action, readings) = (order.spell(engine), order.reading_count());
                self.order = Some(order);
                Next::Act { action, readings }
            }
            Turn::End(Ending::Stuck, Some(span)) => Next::Stuck(Diagnostic::at(
                &span,
                "the program is stuck: this action is impossible",
            )),
            Turn::End(Ending::Stuck, None) => {
                Next::Stuck(Diagnostic::new("the program is stuck: a test is false"))
            }
            Turn::End(..) => Next::End,
        })
    }

    /// Says that the action was done, and gives its readings as a plan would write them. `_` is a
    /// missing one. A reading that cannot be understood may be reported again.
    pub fn report(&mut self, readings: &[&str]) -> Result<(), Error> {
        let engine = &mut self.theory.session().engine;
        let order = self
            .order
            .as_mut()
            .filter(|it| it.reading_count() == readings.len());
        let order = order.ok_or_else(|| {
            Diagnostic::new(format!(
                "no action is waiting for {} readings",
                readings.len()
            ))
        })?;
        for (number, text) in readings.iter().enumerate() {
            let form = one_form(&format!("the reading of {}", order.spell(engine)), text)?;
            order.read(engine, number, &form)?;
        }
        self.order
            .take()
            .map_or(Ok(()), |order| self.inner.done(engine, &order))
    }
}
