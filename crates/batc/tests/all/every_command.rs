//! Random theories through every command that follows a history. Plain sampling folds nothing and
//! replays nothing, so it is the reference.

use batc::{
    Answer, Belief, Column, Fitting, History, Method, Query, Question, Sampling, Theory, Tracking,
};
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

use crate::folding::random_theories::{NUMBERS, theory};

/// A sensor that `fit` can tune and `simulate` can read.
const GAUGE: &str = "(define offset 0) (define-l-exprs (gauge z) (NORMAL z (+ offset p) 3))";

struct Trial {
    theory: Theory,
    plan: String,
    reference: Answer,
    context: String,
}

fn questions() -> Query {
    let query = Query::new().samples(16_384).threads(1);
    NUMBERS.iter().fold(query, |query, &it| query.expect(it))
}

impl Trial {
    fn new(seed: u64) -> Self {
        let random = &mut StdRng::seed_from_u64(seed);
        let text = theory(random) + GAUGE;
        let line = |_| {
            let (action, argument) = (random.random_range(0..3), random.random_range(0.1..0.9));
            format!("(a{action} {argument:.2})\n")
        };
        let plan = (0..1 + seed % 4).map(line).collect::<String>() + "(gauge 5)\n";
        let theory = Theory::parse(&text).unwrap();
        let query = questions().after(&plan).method(Method::Sample).seed(1);
        Self {
            reference: theory.query(&query).unwrap(),
            context: format!("seed {seed}\n{text}\n{plan}"),
            theory,
            plan,
        }
    }

    #[track_caller]
    fn unwrap<T>(&self, result: Result<T, batc::Error>) -> T {
        result.unwrap_or_else(|error| panic!("{error}\n{}", self.context))
    }

    #[track_caller]
    fn check(&self, index: usize, value: f64, std_error: f64) {
        let expected = &self.reference.results[index];
        assert!(
            (value - expected.value).abs() <= 6.0 * std_error.hypot(expected.std_error) + 1e-3,
            "{value} ± {std_error} is not {expected:?}\n{}",
            self.context
        );
    }

    #[track_caller]
    fn check_answer(&self, answer: &Answer) {
        for (index, result) in answer.results.iter().enumerate() {
            self.check(index, result.value, result.std_error);
        }
    }

    fn track(&self, smooth: bool) {
        let track = self.unwrap(self.theory.track(&Tracking {
            smooth,
            ..questions().after(&self.plan).into()
        }));
        let last = |name: &str| match track.column(name) {
            Some(Column::Numbers(numbers)) => numbers[self.plan.lines().count() - 1],
            other => panic!("`{name}` is {other:?}"),
        };
        for (index, name) in NUMBERS.iter().enumerate() {
            self.check(index, last(name), last(&format!("{name} std_error")));
        }
    }

    fn save_midway(&self) {
        let (first, rest) = self.plan.split_once('\n').unwrap();
        let mut belief = self.unwrap(self.theory.belief(&Sampling::default()));
        self.unwrap(belief.follow(first));
        let mut belief = self.unwrap(Belief::from_bytes(&self.unwrap(belief.to_bytes())));
        self.unwrap(belief.follow(rest));
        let questions = NUMBERS.map(|it| Question::Expect(it.to_owned()));
        self.check_answer(&self.unwrap(belief.ask(&questions)));
    }

    fn progress_midway(&self) {
        let (first, rest) = self.plan.split_once('\n').unwrap();
        let later = self.unwrap(self.theory.progress(&History::text(first)));
        self.check_answer(&self.unwrap(later.query(&questions().after(rest))));
    }

    /// `p` lies within 0 and 1, so the gauge's one reading of 5 puts the offset within 4 and 5.
    fn fit(&self) {
        let fitting = Fitting::new(History::text(&self.plan)).vary("offset");
        let offset = self.unwrap(self.theory.fit(&fitting)).parameters["offset"];
        assert!((4.0..5.0).contains(&offset), "{offset}\n{}", self.context);
    }

    fn simulate(&self) {
        let plan = self.plan.replace("(gauge 5)", "(gauge _)");
        let run = self.unwrap(self.theory.simulate(&History::text(plan).into()));
        assert!(!run.plan.contains('_'), "{}\n{}", run.plan, self.context);
        self.unwrap(self.theory.query(&questions().after(&run.plan)));
    }
}

#[test]
fn every_command_agrees_with_plain_sampling() {
    let count = std::env::var("BATC_RANDOM_THEORIES").map_or(12, |it| it.parse().unwrap());
    for trial in (0..count).map(Trial::new) {
        trial.unwrap(trial.theory.compile());
        trial.track(false);
        trial.track(true);
        trial.save_midway();
        trial.progress_midway();
        trial.fit();
        trial.simulate();
    }
}
