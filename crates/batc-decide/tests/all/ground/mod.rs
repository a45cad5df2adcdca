//! Programs over named objects.

mod brute_force;
mod crowded;
mod online;
mod projecting;
mod rivals;
mod solving;

use batc_decide::{DEFAULT_BUDGET_MIB, Outlook, Problem, Projection, Solution, Trial};
use batc_infer::{Asked, Effort, Engine, Error, Question, Questions, Sampling, Watch};
use batc_passes::Method;
use batc_syntax::{Form, Source, parse};
use batc_theory::{Scope, Settings, Tape, Theory};

fn forms(text: &str) -> Vec<Form> {
    parse(&Source::new("test.bat", text)).unwrap()
}

fn fixture(name: &str) -> String {
    let root = env!("CARGO_MANIFEST_DIR");
    std::fs::read_to_string(format!("{root}/../../fixtures/programs/{name}.bat")).unwrap()
}

/// A theory and a program, and how to run it.
#[derive(Clone, Default)]
struct Case {
    theory: String,
    program: String,
    history: String,
    outlook: Outlook,
    sampling: Sampling,
}

impl Case {
    fn new(theory: &str, program: &str) -> Self {
        Self {
            theory: theory.to_owned(),
            program: program.to_owned(),
            ..Self::default()
        }
    }

    fn after(mut self, history: &str) -> Self {
        self.history = history.to_owned();
        self
    }

    fn horizon(mut self, actions: u64) -> Self {
        self.outlook.horizon = Some(actions);
        self
    }

    fn discount(mut self, discount: f64) -> Self {
        self.outlook.discount = discount;
        self
    }

    fn sampled(mut self, count: u64) -> Self {
        (self.sampling.method, self.sampling.effort) = (Method::Sample, Effort::Samples(count));
        self
    }

    fn load(&self) -> (Engine, Tape) {
        let mut theory = Theory::check(forms(&self.theory), &Settings::default()).unwrap();
        let history = theory
            .read_plan("history", self.history.as_bytes())
            .unwrap();
        (Engine::new(theory).unwrap(), history)
    }

    /// The means of `asked`, by `run`.
    fn trial(
        &self,
        asked: &[&str],
        run: impl FnOnce(&mut Engine, &Trial) -> Result<Projection, Error>,
    ) -> Result<Projection, Error> {
        let (mut engine, history) = self.load();
        let check = |text: &&str| Asked {
            question: Question::Expect(text.to_string()),
            expr: engine
                .theory
                .expression(&forms(text)[0], &Scope::default(), None)
                .unwrap(),
        };
        let asked = asked.iter().map(check).collect();
        let trial = Trial {
            program: &forms(&self.program),
            history: &history,
            questions: &Questions::new(&mut engine.theory, asked)?,
            outlook: self.outlook,
            sampling: &self.sampling,
            prior: 0,
        };
        run(&mut engine, &trial)
    }

    fn project(&self, asked: &[&str]) -> Result<Projection, Error> {
        self.trial(asked, batc_decide::project)
    }

    fn solve_within(&self, budget_mib: usize) -> Result<Solution, Error> {
        let (mut engine, history) = self.load();
        let problem = Problem {
            program: &forms(&self.program),
            history: &history,
            outlook: self.outlook,
            budget_mib,
            policy_up_to: usize::MAX,
            watch: Watch::default(),
        };
        batc_decide::solve(&mut engine, &problem)
    }

    /// It also checks that the written policy earns the value, with no horizon given to it.
    fn solve(&self) -> Result<Solution, Error> {
        let solution = self.solve_within(DEFAULT_BUDGET_MIB)?;
        let theory = format!("{}\n{}", self.theory, solution.policy.as_ref().unwrap());
        let replay = Case::new(&theory, "(policy)")
            .after(&self.history)
            .discount(self.outlook.discount);
        let earned = replay
            .project(&[])
            .unwrap_or_else(|error| panic!("{error}\n{theory}"));
        assert_near(earned.expected_reward, solution.value, 1e-9);
        Ok(solution)
    }
}

/// `slack` is relative for a large number.
#[track_caller]
fn assert_near(found: f64, wanted: f64, slack: f64) {
    assert!(
        (found - wanted).abs() <= slack * wanted.abs().max(1.0),
        "{found} is not {wanted}"
    );
}

/// Exact answers are right to rounding, and others to five standard errors.
#[track_caller]
fn assert_means(projection: &Projection, wanted: &[f64]) {
    assert_eq!(projection.answer.results.len(), wanted.len());
    for (found, wanted) in projection.answer.results.iter().zip(wanted) {
        let slack = 5.0 * found.std_error + 1e-9 * wanted.abs().max(1.0);
        assert!(
            (found.value - wanted).abs() <= slack,
            "{found:?} is not {wanted}"
        );
    }
}

#[track_caller]
fn assert_no_answer<T: std::fmt::Debug>(result: Result<T, Error>, words: &str) {
    assert!(
        matches!(&result, Err(Error::NoAnswer(it)) if it.message().contains(words)),
        "{result:?}"
    );
}

#[track_caller]
fn assert_mistake<T: std::fmt::Debug>(result: Result<T, Error>, words: &str) {
    assert!(
        matches!(&result, Err(Error::Input(it)) if it.to_string().contains(words)),
        "{result:?}"
    );
}
