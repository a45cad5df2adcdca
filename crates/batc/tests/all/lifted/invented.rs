//! The lifted value is the ground value in domains made up at random, whose formulas mix
//! quantifiers, equality, symbol fluents and overlapping types as no sensible domain would.

use rand::prelude::*;

use super::instances::Shape;
use super::{check_against_ground, horizon, lifted};

const DOMAINS: u64 = 40;

const SHAPE: Shape = Shape {
    types: &[("thing", &["a", "b", "c"]), ("tool", &["h", "a", "b"])],
    fluents: &["p", "q thing", "r thing thing", "s tool", "top -> thing"],
};

struct Inventor {
    random: StdRng,
    terms: Vec<String>,
}

impl Inventor {
    fn term(&mut self) -> String {
        // The latest variable is likeliest, so that quantifiers are seldom idle.
        let back = self.random.random_range(0..self.terms.len() + 1);
        self.terms[self.terms.len() - back.max(1)].clone()
    }

    fn atom(&mut self) -> String {
        match self.random.random_range(0..8) {
            0 => "p".to_owned(),
            1 | 2 => format!("(q {})", self.term()),
            3..=5 => format!("(r {} {})", self.term(), self.term()),
            6 => format!("(= {} {})", self.term(), self.term()),
            _ => format!("(exists ((k tool)) (and (s k) (= k {})))", self.term()),
        }
    }

    fn formula(&mut self, depth: usize) -> String {
        let Some(depth) = depth.checked_sub(1) else {
            return self.atom();
        };
        match self.random.random_range(0..6) {
            0 => format!("(not {})", self.formula(depth)),
            1 => format!("(and {} {})", self.formula(depth), self.atom()),
            2 => format!("(or {} (not {}))", self.formula(depth), self.atom()),
            3 => format!(
                "(exists ((v{depth} thing)) {})",
                self.with(&format!("v{depth}"), depth)
            ),
            4 => format!(
                "(forall ((v{depth} thing)) {})",
                self.with(&format!("v{depth}"), depth)
            ),
            _ => self.atom(),
        }
    }

    fn with(&mut self, variables: &str, depth: usize) -> String {
        let outer = self.terms.len();
        self.terms.extend(variables.split(' ').map(String::from));
        let formula = self.formula(depth);
        self.terms.truncate(outer);
        formula
    }

    fn domain(&mut self) -> String {
        let (windy, goal, trap) = (self.with("x", 0), self.formula(2), self.atom());
        let [can_link, can_mark, is_dear] = ["x", "x y", "x"].map(|it| self.with(it, 1));
        let [linked, marked, flipped] = ["x y z", "x y z", "x"].map(|it| self.with(it, 1));
        format!(
            "(define-type thing a) (define-type tool)
             (define-fluents p (q thing) (r thing thing) (s tool) top)
             (define-actions (link thing) (mark thing thing))
             (define-choice (link x) (won x) (if {windy} .6 .9) (lost x) (if {windy} .4 .1))
             (define-poss-exprs (link x) {can_link} (mark x y) {can_mark})
             (define-ss-exprs (r y z) (won x) (if (= y x) {linked} (r y z)))
             (define-ss-exprs (q z) (mark x y) {marked})
             (define-ss-exprs p (link x) (not p) (lost x) {flipped})
             (define-ss-exprs top (mark x y) y)
             (define-cost-exprs (link x) (if {is_dear} 1.5 .25))
             (define-reward (- (if {goal} 7 0) {trap}))"
        )
    }
}

#[test]
fn invented_domains() {
    for seed in 0..DOMAINS {
        let mut inventor = Inventor {
            random: StdRng::seed_from_u64(seed),
            terms: vec!["top".to_owned(), "a".to_owned()],
        };
        let (domain, outlook) = (
            inventor.domain(),
            horizon(1 + u64::from(seed % 4 == 0), 0.9),
        );
        let general = lifted(&domain, outlook).unwrap_or_else(|it| panic!("{it} in\n{domain}"));
        for _ in 0..4 {
            let text = format!("{domain}\n{}", SHAPE.instance(&mut inventor.random));
            check_against_ground(&text, &general, outlook);
        }
    }
}
