//! A random theory is simulated, another is learned from the traces, and both predict new plans.

use batc::{History, Input, Query, Simulation, Theory, learn_actions};
use rand::rngs::SmallRng;
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{Rng, SeedableRng};

use super::text;

const SWITCHES: [&str; 4] = ["a", "b", "c", "d"];
const LAMPS: [&str; 2] = ["lamp", "bell"];
const ACTIONS: [&str; 4] = ["push", "pull", "kick", "turn"];
const THEORIES: u64 = 5;
const EPISODES: u64 = 1500;

/// Actions move switches under conditions, lamps follow the switches, and `(pump u)` moves a level.
struct World {
    theory: String,
    /// The lamps' initial values, which agree with their wiring.
    wiring: String,
}

impl World {
    /// `luck` is the chance that an effect is left to chance.
    fn random(random: &mut SmallRng, luck: f64) -> World {
        let mut theory = "(define-fluents a b c d lamp bell level)\n".to_owned();
        for action in ACTIONS {
            for switch in SWITCHES.choose_multiple(random, 2) {
                theory += &format!(
                    "(define-ss-exprs {switch} ({action}) {})\n",
                    effect(random, switch, luck)
                );
            }
        }
        let mut wiring = String::new();
        for lamp in LAMPS {
            let wire = condition(random, 2);
            theory +=
                &format!("(define-rule {wire} {lamp} #t) (define-rule (not {wire}) {lamp} #f)\n");
            wiring += &format!("(define-init {lamp} {wire})");
        }
        let (keep, gain) = (
            [0.5, 1.0].choose(random).unwrap(),
            [-1.0, 0.5, 2.0].choose(random).unwrap(),
        );
        let noise = if random.random_bool(luck) {
            "(draw NORMAL 0 0.3)"
        } else {
            "0"
        };
        let pumped = format!("(max 0 (+ (* {keep} level) (* {gain} u) {noise}))");
        theory += &format!(
            "(define-ss-exprs level (pump u) (if {} {pumped} level))",
            condition(random, 1)
        );
        World { theory, wiring }
    }

    /// A `define-init` whose switches are what `switch` says.
    fn start(&self, mut switch: impl FnMut() -> &'static str, level: &str) -> String {
        let switches = SWITCHES
            .map(|name| format!("{name} {}", switch()))
            .join(" ");
        format!("(define-init {switches} level {level}) {}", self.wiring)
    }

    fn traces(&self, random: &mut SmallRng) -> Vec<Input> {
        let start = self.start(|| "(draw BINARY 0.5)", "(draw UNIFORM 0 4)");
        let theory = Theory::parse(&format!("{} {start}", self.theory)).unwrap();
        let episode = |seed| {
            let mut simulation = Simulation::from(History::text(plan(random, 4)));
            simulation.sampling.seed = seed;
            text(theory.simulate(&simulation).unwrap().trace)
        };
        (0..EPISODES).map(episode).collect()
    }
}

fn condition(random: &mut SmallRng, length: usize) -> String {
    let mut switches = SWITCHES;
    switches.shuffle(random);
    let literal = |switch: &&str| {
        if random.random() {
            (*switch).to_owned()
        } else {
            format!("(not {switch})")
        }
    };
    let literals: Vec<String> = switches[..length].iter().map(literal).collect();
    format!(
        "({} {})",
        ["and", "or"].choose(random).unwrap(),
        literals.join(" ")
    )
}

fn effect(random: &mut SmallRng, switch: &str, luck: f64) -> String {
    let mut value = ["#t".to_owned(), "#f".to_owned(), format!("(not {switch})")]
        .choose(random)
        .unwrap()
        .clone();
    if random.random_bool(luck) {
        value = format!(
            "(if (draw BINARY {}) {value} {switch})",
            [0.5, 0.8].choose(random).unwrap()
        );
    }
    match random.random_range(0..3) {
        0 => value,
        length => format!("(if {} {value} {switch})", condition(random, length)),
    }
}

fn plan(random: &mut SmallRng, length: usize) -> String {
    let action = |_| match ACTIONS.get(random.random_range(0..=ACTIONS.len())) {
        Some(action) => format!("({action})"),
        None => format!("(pump {})", f64::from(random.random_range(-20..=20)) / 10.0),
    };
    (0..length).map(action).collect()
}

/// Each mean after `plan_length` new actions must be within `tolerance`, in its own standard deviations
/// where those are above 1.
fn assert_predicts(luck: f64, plan_length: usize, tolerance: f64) {
    for seed in 0..THEORIES {
        let random = &mut SmallRng::seed_from_u64(seed);
        let world = World::random(random, luck);
        let learned = learn_actions(&world.traces(random)).unwrap();
        assert_eq!(learned.unexplained, 0, "{}\n{}", world.theory, learned.text);
        let start = world.start(|| if random.random() { "#t" } else { "#f" }, "1.5");
        let truth = Theory::parse(&format!("{} {start}", world.theory)).unwrap();
        let guess = learned.theory(&start).unwrap();
        for _ in 0..6 {
            let plan = plan(random, plan_length);
            let fluents = SWITCHES.into_iter().chain(LAMPS);
            let query = fluents
                .fold(Query::new().after(&plan).samples(4096), Query::bel)
                .expect("level");
            let (wanted, found) = (truth.query(&query).unwrap(), guess.query(&query).unwrap());
            for (wanted, found) in wanted.results.iter().zip(&found.results) {
                let allowed = tolerance * wanted.sd.unwrap_or(0.0).max(1.0);
                let is_close = (wanted.value - found.value).abs() <= allowed;
                assert!(
                    is_close,
                    "{wanted:?} {found:?} after {plan}\n{}\n{start}\n{}",
                    world.theory, learned.text
                );
            }
        }
    }
}

#[test]
fn a_deterministic_theory_is_learned_exactly() {
    assert_predicts(0.0, 20, 1e-9);
}

/// A probability rests on at least 250 tries, so its standard error is at most 0.032.
#[test]
fn a_theory_with_chance_is_learned_to_within_its_sampling_error() {
    assert_predicts(0.4, 5, 0.15);
}
