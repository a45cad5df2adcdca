//! Random theories through every command, against an oracle that shares only the checker and the
//! reference evaluator with them. `BATC_RANDOM_THEORIES` sets how many.

mod invent;
mod oracle;

use batc::{
    Answer, Belief, Error, Fitting, History, Method, Query, Question, Row, Sampling, Simulation,
    Sink, Solve, Theory, Tracking,
};

use invent::{Invention, Kind, Style};
use oracle::{Mean, Oracle, World, evidence};

/// Fewer worlds than this, by the oracle's count of samples, would make a poor oracle.
const LEAST_WORLDS: usize = 400;
const SIMULATIONS: u64 = 100;

struct Trial {
    invention: Invention,
    oracle: Oracle,
    theory: Theory,
    plan: String,
    /// Before any action, and after each.
    beliefs: Vec<Vec<World>>,
    /// Of each number, after the whole plan.
    means: Vec<Mean>,
    context: String,
}

struct Rows(Vec<Answer>);

impl Sink for Rows {
    type Error = Error;

    fn row(&mut self, row: Row) -> Result<(), Error> {
        self.0.push(row.answer.clone());
        Ok(())
    }

    fn warn(&mut self, _: &str) {}
}

fn follow(
    oracle: &mut Oracle,
    plan: &[(usize, f64)],
    weigh: fn(f64, f64) -> f64,
) -> Vec<Vec<World>> {
    let mut beliefs = vec![oracle.start()];
    for (done, &action) in plan.iter().enumerate() {
        beliefs.push(oracle.step(&beliefs[done], action, weigh));
    }
    beliefs
}

impl Trial {
    fn new(seed: u64, kind: Kind) -> Self {
        let invention = Invention::new(seed, kind);
        let style = [Style::Drawn, Style::Weighed][seed as usize % 2];
        let (text, plan) = (invention.text(style), invention.plan_text());
        let context = format!("seed {seed}\n{text}{plan}");
        let mut oracle = Oracle::new(&invention.text(Style::Drawn), kind);
        let mut trial = Self {
            beliefs: follow(&mut oracle, &invention.plan, |likelihood, possible| {
                likelihood * possible
            }),
            theory: Theory::parse(&text).unwrap_or_else(|error| panic!("{error}\n{context}")),
            means: Vec::new(),
            invention,
            oracle,
            plan,
            context,
        };
        trial.means = trial.means_of(trial.length(), trial.length());
        trial
    }

    fn length(&self) -> usize {
        self.invention.plan.len()
    }

    /// Of each number after so many `actions`, given the evidence of so many.
    fn means_of(&mut self, actions: usize, given: usize) -> Vec<Mean> {
        let mean = |text: &String| {
            let number = self.oracle.read(text);
            self.oracle.mean(&self.beliefs[given], number, actions)
        };
        self.invention.numbers.iter().map(mean).collect()
    }

    fn query(&self, plan: &str) -> Query {
        let query = Query::new().after(plan).samples(8192).threads(1);
        self.invention
            .numbers
            .iter()
            .fold(query, |query, it| query.expect(it))
    }

    #[track_caller]
    fn unwrap<T>(&self, result: Result<T, Error>) -> T {
        result.unwrap_or_else(|error| panic!("{error}\n{}", self.context))
    }

    #[track_caller]
    fn check(&self, answer: &Answer, means: &[Mean]) {
        assert_eq!(answer.results.len(), means.len());
        for (found, wanted) in answer.results.iter().zip(means) {
            // A mean's error bar cannot show a world that no sample drew.
            let unseen = if found.exact { 1e-9 } else { 2e-3 };
            let slack = 6.0 * found.std_error.hypot(wanted.std_error) + unseen;
            let spreads_agree = (found.sd.unwrap() - wanted.sd).abs()
                <= 1e-7 + (slack - 1e-9).sqrt() / 2.0 + 3.0 * slack;
            assert!(
                (found.value - wanted.value).abs() <= slack && spreads_agree,
                "{found:?} is not {wanted:?}\n{}\n{}",
                answer.method,
                self.context
            );
        }
    }

    fn ask(&self, method: Method) {
        let answer = self.unwrap(self.theory.query(&self.query(&self.plan).method(method)));
        self.check(&answer, &self.means);
        // A longer plan can make more cases than are folded.
        let is_short = self.length() < 3 && self.invention.kind == Kind::Finite;
        let is_exact =
            answer.results.iter().all(|it| it.exact) && self.invention.kind == Kind::Finite;
        assert!(
            is_exact || !is_short || method == Method::Sample,
            "{answer:?}\n{}",
            self.context
        );
        let wanted = evidence(&self.beliefs[self.length()]).ln();
        let miss = (answer.log_evidence - wanted).abs();
        assert!(
            miss < if is_exact { 1e-9 } else { 0.3 },
            "{answer:?}: not {wanted}\n{}",
            self.context
        );
    }

    fn track(&mut self, smooth: bool) {
        let (tracking, mut rows) = (
            Tracking {
                smooth,
                ..self.query(&self.plan).into()
            },
            Rows(Vec::new()),
        );
        self.unwrap(self.theory.track_into(&tracking, &mut rows));
        assert_eq!(rows.0.len(), self.length());
        for (actions, answer) in (1..).zip(&rows.0) {
            let means = self.means_of(actions, if smooth { self.length() } else { actions });
            self.check(answer, &means);
        }
    }

    fn save_midway(&self) {
        let (first, rest) = self.plan.split_once('\n').unwrap();
        let mut belief = self.unwrap(self.theory.belief(&Sampling::default()));
        self.unwrap(belief.follow(first));
        let mut belief = self.unwrap(Belief::from_bytes(&self.unwrap(belief.to_bytes())));
        self.unwrap(belief.follow(rest));
        let numbers = self.invention.numbers.iter().cloned();
        let questions: Vec<Question> = numbers.map(Question::Expect).collect();
        self.check(&self.unwrap(belief.ask(&questions)), &self.means);
    }

    fn progress(&self) {
        for (end, _) in self.plan.match_indices('\n') {
            let (first, rest) = self.plan.split_at(end);
            let later = self.unwrap(self.theory.progress(&History::text(first)));
            self.check(&self.unwrap(later.query(&self.query(rest))), &self.means);
        }
    }

    /// Neither readings nor preconditions play a part in a regressed formula.
    fn regress(&mut self) {
        let worlds = follow(&mut self.oracle, &self.invention.plan, |_, _| 1.0)
            .pop()
            .unwrap();
        let mut sampler = Oracle::new(&self.invention.text(Style::Drawn), Kind::Continuous);
        let (start, history) = (sampler.start(), History::text(&self.plan));
        for text in &self.invention.numbers[2..4] {
            let regressed = self
                .unwrap(self.theory.regress_formula(&history, text))
                .to_string();
            let (before, after) = (sampler.read(&regressed), self.oracle.read(text));
            let found = sampler.mean(&start, before, 0);
            let wanted = self.oracle.mean(&worlds, after, self.invention.plan.len());
            assert!(
                (found.value - wanted.value).abs() <= 6.0 * found.std_error.hypot(wanted.std_error),
                "{text} as {regressed}: {found:?} is not {wanted:?}\n{}",
                self.context
            );
        }
    }

    fn compile(&self) {
        let (history, test) = (History::text(&self.plan), &self.invention.numbers[3]);
        self.unwrap(self.theory.compile());
        self.unwrap(self.theory.native_object("bel", &history, test));
        self.unwrap(self.theory.regress(&history, test));
    }

    /// A simulation ignores readings that it is given, and fails where an action is impossible.
    fn simulate(&mut self) {
        let theory = self.unwrap(Theory::parse(&self.invention.text(Style::Drawn)));
        let last_x = |seed| {
            let sampling = Sampling {
                seed,
                ..Sampling::default()
            };
            let run = theory.simulate(&Simulation {
                sampling,
                ..History::text(&self.plan).into()
            });
            run.ok()?
                .trace
                .lines()
                .last()?
                .rsplit(',')
                .nth(1)?
                .parse::<f64>()
                .ok()
        };
        let drawn: Vec<f64> = (0..SIMULATIONS).filter_map(last_x).collect();
        let worlds = follow(&mut self.oracle, &self.invention.plan, |_, possible| {
            possible
        })
        .pop()
        .unwrap();
        let (x, count) = (self.oracle.read("x"), drawn.len() as f64);
        let wanted = self.oracle.mean(&worlds, x, self.length());
        let miss = drawn.iter().sum::<f64>() - count * wanted.value;
        assert!(
            (count / SIMULATIONS as f64 - evidence(&worlds)).abs() < 0.25,
            "{count} runs\n{}",
            self.context
        );
        assert!(
            miss.abs() <= 6.0 * wanted.sd * count.sqrt() + 1.0,
            "{drawn:?}: not {wanted:?}\n{}",
            self.context
        );
    }

    /// One more reading, of `x` plus an offset under wide noise, puts the offset near minus its mean.
    fn fit(&self) {
        let gauge = "(define offset 0) (define-l-exprs (gauge z) (NORMAL z (+ offset x) 100))";
        let theory = self.unwrap(Theory::parse(&(self.invention.text(Style::Drawn) + gauge)));
        let fitting = Fitting::new(History::text(self.plan.clone() + "(gauge 0)")).vary("offset");
        let (offset, x) = (
            self.unwrap(theory.fit(&fitting)).parameters["offset"],
            self.means[0],
        );
        assert!(
            (offset + x.value).abs() < 0.1 + 0.1 * x.sd + 6.0 * x.std_error,
            "{offset}, {x:?}\n{}",
            self.context
        );
    }

    fn solve(&self) {
        let text = self.invention.text(Style::Decisions);
        let wanted = Oracle::new(&text, Kind::Finite).best_value(2);
        let theory = self.unwrap(Theory::parse(&text));
        let found = self.unwrap(theory.solve(&Solve::new().horizon(2))).value;
        assert!(
            (found - wanted).abs() < 1e-9,
            "{found} is not {wanted}\n{text}"
        );
    }

    fn run(mut self) {
        let is_finite = self.invention.kind == Kind::Finite;
        if is_finite {
            self.solve();
        }
        match self.beliefs[self.length()].len() {
            0 if is_finite => {
                let answer = self.theory.query(&self.query(&self.plan));
                return assert!(
                    matches!(answer, Err(Error::NoAnswer(_))),
                    "{}",
                    self.context
                );
            }
            ..LEAST_WORLDS if !is_finite => return,
            _ => {}
        }
        self.ask(Method::Auto);
        self.ask(Method::Sample);
        self.track(false);
        self.track(true);
        self.save_midway();
        self.progress();
        self.regress();
        self.compile();
        self.simulate();
        self.fit();
    }
}

/// Goes on after a failure, so that one long run shows them all.
fn run_all(kind: Kind) {
    let count = std::env::var("BATC_RANDOM_THEORIES").map_or(8, |it| it.parse().unwrap());
    let fails = |&seed: &u64| std::panic::catch_unwind(|| Trial::new(seed, kind).run()).is_err();
    let failures: Vec<u64> = (0..count).filter(fails).collect();
    assert!(failures.is_empty(), "these seeds fail: {failures:?}");
}

#[test]
fn every_command_is_exact_on_finite_theories() {
    run_all(Kind::Finite);
}

#[test]
fn every_command_agrees_on_continuous_theories() {
    run_all(Kind::Continuous);
}
