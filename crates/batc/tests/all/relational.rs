//! Rules against their definition, and instances with many objects.

use batc::{Error, Query, Theory};
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

const FLUENTS: usize = 5;
type State = [bool; FLUENTS];

pub fn names(prefix: &str, count: usize) -> String {
    (1..=count).map(|it| format!(" {prefix}{it}")).collect()
}

fn exact_mean(theory: &str, plan: &str, number: &str) -> Result<f64, Error> {
    let query = Query::new().after(plan).expect(number);
    let result = Theory::parse(theory)?.query(&query)?.results.remove(0);
    assert!(result.exact, "{result:?}");
    Ok(result.value)
}

#[derive(Clone, Copy)]
struct Literal {
    fluent: usize,
    value: bool,
}

impl Literal {
    fn random(random: &mut SmallRng) -> Self {
        Self {
            fluent: random.random_range(0..FLUENTS),
            value: random.random_bool(0.7),
        }
    }

    fn text(self) -> String {
        match self.value {
            true => format!("f{}", self.fluent),
            false => format!("(not f{})", self.fluent),
        }
    }
}

struct Rule {
    join: &'static str,
    tests: [Literal; 2],
    effect: Literal,
}

impl Rule {
    fn random(random: &mut SmallRng) -> Self {
        Self {
            join: ["and", "or", "="][random.random_range(0..3)],
            tests: [(); 2].map(|()| Literal::random(random)),
            effect: Literal::random(random),
        }
    }

    fn holds(&self, state: State) -> bool {
        let [left, right] = self.tests.map(|it| state[it.fluent] == it.value);
        match self.join {
            "and" => left && right,
            "or" => left || right,
            _ => left == right,
        }
    }

    fn text(&self) -> String {
        let ([left, right], Literal { fluent, value }) =
            (self.tests.map(Literal::text), self.effect);
        format!(
            "(define-rule ({} {left} {right}) f{fluent} {value})",
            self.join
        )
    }
}

/// `None` if the rules clash or never settle.
fn settle(rules: &[Rule], mut before: State, mut now: State) -> Option<State> {
    for _ in 0..1 << (2 * FLUENTS) {
        let firing = rules.iter().filter(|it| it.holds(now) && !it.holds(before));
        let effects: Vec<Literal> = firing.map(|it| it.effect).collect();
        if effects.is_empty() {
            return Some(now);
        }
        before = now;
        effects.iter().for_each(|it| now[it.fluent] = it.value);
        if effects.iter().any(|it| now[it.fluent] != it.value) {
            return None;
        }
    }
    None
}

#[test]
fn random_rules_settle_as_their_definition_says() {
    let mut random = SmallRng::seed_from_u64(1);
    // The relay has too many rounds to unroll, so with it all the rules run as a network.
    let links = (0..140).map(|it| format!("(define-rule r{it} r{} #t)", it + 1));
    let relay = format!(
        "(define-fluents r0{}) (define-ss-exprs r0 (act) #t) {}",
        names("r", 140),
        links.collect::<String>()
    );
    for round in 0..400 {
        let rules: Vec<Rule> = (0..6).map(|_| Rule::random(&mut random)).collect();
        let before: State = random.random();
        let mut now = before;
        now[0] ^= true;
        let value = ["(not f0)".to_owned(), now[0].to_string()];
        let mut theory = format!(
            "(define-ss-exprs f0 (act) {})",
            value[random.random_range(0..2)]
        );
        theory.extend((0..FLUENTS).map(|it| format!("(define-fluent f{it} {})", before[it])));
        theory.extend(rules.iter().map(Rule::text));
        theory.extend((round % 4 == 0).then_some(relay.as_str()));
        let found = exact_mean(
            &theory,
            "(act)",
            "(+ f0 (* 2 f1) (* 4 f2) (* 8 f3) (* 16 f4))",
        );
        let code = |state: State| {
            (0..FLUENTS)
                .map(|it| f64::from(u8::from(state[it]) << it))
                .sum()
        };
        assert_eq!(
            found.ok(),
            settle(&rules, before, now).map(code),
            "{theory}"
        );
    }
}

#[test]
fn a_push_reaches_the_end_of_a_long_gear_train() {
    let teeth: String = (1..100)
        .map(|it| format!(" (teeth w{it} w{}) #t", it + 1))
        .collect();
    let theory = format!(
        "(define-type wheel {}) (define-init {teeth})
         (define-fluents (teeth wheel wheel) (turns wheel))
         (define-actions (kick wheel) (brake wheel))
         (define (meshed u v) (or (teeth u v) (teeth v u)))
         (define-choice (kick w) (spin w) .7 (miss w) .3)
         (define-ss-exprs (turns w) (spin w) #t (brake w) #f)
         (define-rule (exists ((v wheel)) (and (meshed v w) (turns v))) (turns w) #t)
         (define-rule (exists ((v wheel)) (and (meshed v w) (not (turns v)))) (turns w) #f)",
        names("w", 100)
    );
    let turning = |plan| exact_mean(&theory, plan, "(count ((w wheel)) (turns w))").unwrap();
    assert!((turning("(kick w1)") - 70.0).abs() < 1e-9);
    assert_eq!(turning("(spin w1) (brake w100)"), 0.0);
    assert!((turning("(kick w1) (kick w60) (kick w9)") - 97.3).abs() < 1e-9);

    let theory = Theory::parse(&theory).unwrap();
    let last = Query::new().bel("(turns w100)");
    let mut sampled = last.clone().after("(kick w1) (kick w60)");
    sampled.sampling.method = batc::Method::Sample;
    let result = theory.query(&sampled).unwrap().results.remove(0);
    assert!((result.value - 0.91).abs() < 5.0 * result.std_error);
    let later = theory.progress(&batc::History::text("(kick w1)")).unwrap();
    assert!((later.query(&last).unwrap().results[0].value - 0.7).abs() < 1e-9);
}

#[test]
fn a_long_plan_keeps_track_of_a_thousand_objects() {
    let theory = format!(
        "(define-type lamp {}) (define-fluents (lit lamp)) (define-actions (pass lamp lamp))
         (define-ss-exprs (lit l) (pass k l) (not (lit k)))",
        names("l", 1000)
    );
    let (mut random, mut lit, mut plan) =
        (SmallRng::seed_from_u64(1), [false; 1000], String::new());
    for _ in 0..4000 {
        let [from, to] = [(); 2].map(|()| random.random_range(0..1000));
        lit[to] = !lit[from];
        plan += &format!("(pass l{} l{})", from + 1, to + 1);
    }
    let found = exact_mean(&theory, &plan, "(count ((l lamp)) (lit l))").unwrap();
    assert_eq!(found, lit.iter().filter(|&&it| it).count() as f64);
}

#[test]
fn a_quantifier_over_neighbours_finds_them_all() {
    let mut random = SmallRng::seed_from_u64(2);
    let mut edge = |_| [(); 2].map(|()| random.random_range(1..=20));
    let edges: std::collections::BTreeSet<[usize; 2]> = (0..50).map(&mut edge).collect();
    let listed = edges.iter().map(|[u, v]| format!(" (edge n{u} n{v}) #t"));
    let theory = format!(
        "(define-type node{}) (define-fluents (edge node node)) (define-init{})",
        names("n", 20),
        listed.collect::<String>()
    );
    let has = |u, v| edges.contains(&[u, v]);
    let assert_counts = |test: &str, holds: &dyn Fn(usize, usize) -> bool| {
        let number = format!("(count ((u node) (v node)) {test})");
        let pairs = (1..=20).flat_map(|u| (1..=20).map(move |v| (u, v)));
        let wanted = pairs.filter(|&(u, v)| holds(u, v)).count() as f64;
        assert_eq!(exact_mean(&theory, "", &number).unwrap(), wanted, "{test}");
    };
    assert_counts("(or (edge u v) (edge v u) (= u v))", &|u, v| {
        has(u, v) || has(v, u) || u == v
    });
    assert_counts("(and (not (edge u v)) (edge v u))", &|u, v| {
        !has(u, v) && has(v, u)
    });
    assert_counts(
        "(exists ((w node)) (and (edge u w) (edge w v)))",
        &|u, v| (1..=20).any(|w| has(u, w) && has(w, v)),
    );
    assert_counts(
        "(forall ((w node)) (implies (edge u w) (edge v w)))",
        &|u, v| (1..=20).all(|w| !has(u, w) || has(v, w)),
    );
    assert_counts("(if (edge u v) #f (not (= v n3)))", &|u, v| {
        !has(u, v) && v != 3
    });
}
