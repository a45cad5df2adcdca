//! Random well-typed theories. Their numbers and finite chances are multiples of a quarter, so
//! that arithmetic on them is exact and the oracle can list every way that they turn out.

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};

pub const ACTIONS: usize = 3;

/// What `{NAME}` in a template becomes. A rule's first `leaves` choices hold no deeper rule.
struct Rule {
    name: &'static str,
    leaves: usize,
    choices: &'static [&'static str],
}

const fn rule(name: &'static str, leaves: usize, choices: &'static [&'static str]) -> Rule {
    Rule {
        name,
        leaves,
        choices,
    }
}

#[rustfmt::skip]
const RULES: &[Rule] = &[
    rule("k", 5, &["-1", "-.5", ".25", "1", "2"]),
    rule("p", 3, &[".25", ".5", ".75", "(if {truth} .25 .75)"]),
    rule("sd", 3, &[".5", "1", "1.5", "(if {truth} .5 1)", "(+ .5 (abs (sin {real})))"]),
    rule("truth", 4, &[
        "b", "c", "(= s 'mid)", "(> u .25)",
        "(not {truth})", "(and {truth} {truth})", "(or {truth} {truth})", "(implies {truth} {truth})",
        "(= {count} 1)", "(< {real} {k})", "(<= {count} {real} 2)", "(memq {symbol} '(lo hi))",
        "(draw BINARY {p})", "(draw BINARY {p})",
    ]),
    rule("count", 3, &[
        "n", "n", "1", "(modulo (+ {count} {count}) 3)", "(- 2 {count})", "(if {truth} {count} {count})",
        "(min 2 (+ {count} {truth}))", "(case s ((lo) 0) ((mid) {count}) (else 2))", "(draw {tally})",
    ]),
    rule("symbol", 3, &[
        "s", "'lo", "'hi", "(if {truth} {symbol} 'mid)", "(draw DISCRETE 'lo 1 'mid 2 {symbol} 1)",
        "(cond ({truth} 'hi) ({truth} s) (else 'lo))",
    ]),
    rule("tally", 2, &["BINOMIAL 2 .5", "DISCRETE 0 .25 1 .25 2 .5", "DISCRETE 2 {p} 0 (- 1 {same})"]),
    rule("real", 5, &[
        "x", "x", "y", "y", "u",
        "(+ {real} {real})", "(- {real} {k})", "(* {k} {real})", "(- {real} (* u {real}))", "(/ {real} 2)",
        "(+ {real} {count})", "(if {truth} {real} {real})", "(let ((t {real})) (- (* 2 t) t))",
        "(+ {real} {noise})", "(+ {real} {noise})", "{curve}",
    ]),
    rule("curve", 1, &[
        "(abs y)", "(max {real} {k})", "(min {real} {real})", "(floor (+ 1/1024 {real}))", "(* x (cos y))",
        "(sqrt (+ 1 (sqr {real})))", "(atan {real})", "(log (+ 1 (abs {real})))", "(hypot x 1)",
    ]),
    rule("noise", 1, &["(draw NORMAL 0 1)", "(draw {spread})"]),
    rule("spread", 7, &[
        "NORMAL 0 1", "GAUSSIAN 1 .5", "UNIFORM -1 2", "BETA 2 3", "GAMMA 3 2", "EXPONENTIAL 2", "POISSON 1",
        "NORMAL {real} {sd}", "NORMAL {real} {sd}", "GAUSSIAN {real} 1", "LAPLACE {real} .5",
        "STUDENT-T 9 {real} .5", "VON-MISES 0 {sd}", "LOGNORMAL 0 .5",
    ]),
    rule("likelihood", 1, &[
        "1", "(GAUSSIAN u {real} 6)", "(NORMAL u (+ x y) (+ 2 {count}))", "(LAPLACE u {real} 3)",
        "(STUDENT-T u 4 {real} 2)", "(BINARY (> u .25) {p})", "(if {truth} .75 u)", "(POISSON 1 (+ 1 {count}))",
        "(+ (* .25 (GAUSSIAN u x 4)) (* .75 (GAUSSIAN u {real} 9)))", "(exp (* -1/16 (sqr (- {real} u))))",
        "(* (GAUSSIAN u x 9) (if {truth} 1 .5))",
    ]),
];

/// Each fluent, and the rule for its next value.
pub const FLUENTS: [(&str, &str); 6] = [
    ("b", "{truth}"),
    ("c", "{truth}"),
    ("n", "{count}"),
    ("s", "{symbol}"),
    ("x", "{real}"),
    ("y", "{real}"),
];

/// Each may read those before it.
#[rustfmt::skip]
const STARTS: [&[&str]; 6] = [
    &["BINARY .25", "BINARY .5", "BINARY 1"],
    &["BINARY (if b .75 .25)", "BINARY 0", "BINARY .5"],
    &["BINOMIAL 2 .5", "DISCRETE 0 (if c 1 3) 2 (if c 3 1)", "DISCRETE 1 1"],
    &["DISCRETE 'lo 1 'mid 1 'hi 2", "DISCRETE 'mid 1"],
    &["NORMAL 0 1", "GAUSSIAN (if b 1 0) 1", "UNIFORM -1 2", "BETA 2 3", "NORMAL n 1", "GAUSSIAN .5 0"],
    &["GAUSSIAN x 2", "NORMAL 1 1", "LAPLACE 0 1", "GAMMA 3 2", "UNIFORM (- x 1) (+ x 2)"],
];

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Finite,
    Continuous,
}

/// Ways to write one theory.
#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    /// With `draw` for all chance.
    Drawn,
    /// With densities in the prior, and on arguments that are never observed.
    Weighed,
    /// With `draw`, a reward, and actions that have no argument and no likelihood.
    Decisions,
}

pub struct Invention {
    pub kind: Kind,
    /// A density and its parameters, for each fluent.
    starts: Vec<String>,
    actions: Vec<Action>,
    reward: String,
    /// Each action's number, and its argument.
    pub plan: Vec<(usize, f64)>,
    pub numbers: Vec<String>,
}

struct Action {
    /// The density of `v`, which is added to `x`.
    slip: Option<String>,
    effects: Vec<(&'static str, String)>,
    likelihood: String,
    possible: String,
}

struct Inventor {
    random: StdRng,
    kind: Kind,
    draws_left: usize,
    latest: String,
}

impl Inventor {
    fn fill(&mut self, template: &str, depth: usize) -> String {
        let Some((before, rest)) = template.split_once('{') else {
            return template.to_owned();
        };
        let (name, after) = rest.split_once('}').unwrap();
        if name != "same" {
            self.latest = self.expand(name, depth);
        }
        format!("{before}{}", self.latest) + &self.fill(after, depth)
    }

    fn expand(&mut self, name: &str, depth: usize) -> String {
        let name = match (name, self.kind) {
            ("spread", Kind::Finite) => "tally",
            ("noise", Kind::Finite) => "count",
            _ => name,
        };
        let rule = RULES.iter().find(|it| it.name == name).unwrap();
        let most = if depth == 0 {
            rule.leaves
        } else {
            rule.choices.len()
        };
        let choice = rule.choices[self.random.random_range(0..most)];
        if choice.starts_with("(draw") {
            let Some(left) = self.draws_left.checked_sub(1) else {
                return if name == "noise" {
                    "1".to_owned()
                } else {
                    self.expand(name, depth)
                };
            };
            self.draws_left = left;
        }
        // A chance that stands twice must be the same both times.
        let draws_left = self.draws_left;
        if choice.contains("{same}") {
            self.draws_left = 0;
            let filled = self.fill(choice, depth.saturating_sub(1));
            self.draws_left = draws_left;
            return filled;
        }
        self.fill(choice, depth.saturating_sub(1))
    }

    fn certain(&mut self, template: &str, depth: usize) -> String {
        self.draws_left = 0;
        self.fill(template, depth)
    }

    fn action(&mut self, may_fail: bool) -> Action {
        let has_slip = self.random.random_bool(0.3);
        let slip = has_slip.then(|| self.certain("{spread}", 1));
        self.draws_left = 3;
        let mut effects = Vec::new();
        for (fluent, template) in FLUENTS {
            if fluent == "x" && has_slip || self.random.random_bool(0.35) {
                effects.push((fluent, self.fill(template, 2)));
            }
        }
        let is_guarded = may_fail && self.random.random_bool(0.3);
        Action {
            slip,
            effects,
            likelihood: self.certain("{likelihood}", 2),
            possible: self.certain(
                if is_guarded {
                    "(or {truth} {truth})"
                } else {
                    "#t"
                },
                1,
            ),
        }
    }
}

impl Invention {
    pub fn new(seed: u64, kind: Kind) -> Self {
        let random = StdRng::seed_from_u64(seed);
        let mut it = Inventor {
            random,
            kind,
            draws_left: 0,
            latest: String::new(),
        };
        let mut starts = STARTS.map(|all| all.choose(&mut it.random).unwrap().to_string());
        if kind == Kind::Finite {
            starts[4..].clone_from_slice(&["DISCRETE -1 1 .5 3".into(), "DISCRETE x 1 2 1".into()]);
        }
        let actions = (0..ACTIONS).map(|number| it.action(number > 0)).collect();
        let line = |_| {
            (
                it.random.random_range(0..ACTIONS),
                f64::from(it.random.random_range(1..4)) / 4.0,
            )
        };
        let longest = if kind == Kind::Finite { 3 } else { 7 };
        let plan = (0..1 + seed % longest).map(line).collect();
        let mut numbers = [
            "x",
            "(< x y)",
            "{real}",
            "{truth}",
            "{count}",
            "(= {symbol} 'lo)",
        ]
        .map(|template| it.certain(template, 2));
        numbers
            .iter_mut()
            .for_each(|it| *it = format!("(let ((u .5)) {it})"));
        Self {
            kind,
            starts: starts.into(),
            actions,
            reward: it.certain("(let ((u .5)) (+ {real} {count}))", 2),
            plan,
            numbers: numbers.into(),
        }
    }

    /// A line for each action.
    pub fn plan_text(&self) -> String {
        let lines = self
            .plan
            .iter()
            .map(|(action, u)| format!("(a{action} {u})\n"));
        lines.collect()
    }

    pub fn text(&self, style: Style) -> String {
        let mut text = "(define-type level lo mid hi) (define-fluents b c n s x y)\n".to_owned();
        for ((fluent, _), start) in FLUENTS.iter().zip(&self.starts) {
            text += &match style {
                Style::Weighed => format!("(define-ini-p-expr {})\n", density(start, fluent)),
                _ => format!("(define-init {fluent} (draw {start}))\n"),
            };
        }
        if style == Style::Decisions {
            text += &format!("(define u .5) (define-reward {})\n", self.reward);
        }
        let actions = self.actions.iter().enumerate();
        text + &actions
            .map(|(number, it)| it.text(number, style))
            .collect::<String>()
    }
}

/// `NAME PARAMETER ...` as the density of `variable`.
fn density(draw: &str, variable: &str) -> String {
    format!("({})", draw.replacen(' ', &format!(" {variable} "), 1))
}

impl Action {
    fn text(&self, number: usize, style: Style) -> String {
        let hidden = self.slip.as_ref().filter(|_| style == Style::Weighed);
        let (head, mut text) = match (style, hidden) {
            (Style::Decisions, _) => (
                format!("(a{number})"),
                format!("(define-actions (a{number}))\n"),
            ),
            (_, None) => {
                let head = format!("(a{number} u)");
                let text = format!("(define-l-exprs {head} {})\n", self.likelihood);
                (head, text)
            }
            (_, Some(slip)) => {
                let (head, slip) = (format!("(a{number} u v)"), density(slip, "v"));
                let text = format!(
                    "(define-l-exprs {head} (* {slip} {}))\n(define-alts {head} (lambda (z) (a{number} u z)))\n",
                    self.likelihood
                );
                (head, text)
            }
        };
        text += &format!("(define-poss-exprs {head} {})\n", self.possible);
        for (fluent, value) in &self.effects {
            let value = match self.slip.as_ref().filter(|_| *fluent == "x") {
                None => value.clone(),
                Some(_) if hidden.is_some() => format!("(+ {value} v)"),
                Some(slip) => format!("(+ {value} (draw {slip}))"),
            };
            text += &format!("(define-ss-exprs {fluent} {head} {value})\n");
        }
        text
    }
}
