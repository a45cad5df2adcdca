//! A clause's body: a tree of conjunctions, which nests exceptions within defaults.

mod grow;
mod outcome;
mod split;

use crate::cases::Case;
use crate::condition::{Literal, all_hold};
pub(crate) use grow::{Grown, shortest};
pub(crate) use outcome::{Cell, Cells, Outcome, Outcomes, share_of};
pub(crate) use split::{Split, best_splits};

/// The deepest that tests nest.
pub(crate) const DEEPEST: usize = 128;
/// The cost of saying that a test comes next.
pub(crate) const BRANCH_BITS: f64 = 2.0;
/// What a case costs a tree that calls it impossible.
pub(crate) const IMPOSSIBLE_BITS: f64 = 60.0;

/// What happens to a fluent once the tests are settled.
pub(crate) trait Leaf {
    /// The probability of the value that the fluent has after `case`.
    fn probability(&self, case: &Case) -> f64;

    /// The value that it most likely has.
    fn likeliest(&self, case: &Case) -> f64;

    fn is_certain(&self) -> bool;
}

#[derive(Clone, Debug)]
pub(crate) enum Tree<L> {
    Leaf {
        leaf: L,
        support: usize,
    },
    Branch {
        test: Vec<Literal>,
        then: Box<Tree<L>>,
        otherwise: Box<Tree<L>>,
    },
}

impl<L: Leaf> Tree<L> {
    pub fn branch(test: Vec<Literal>, then: Tree<L>, otherwise: Tree<L>) -> Tree<L> {
        Tree::Branch {
            test,
            then: Box::new(then),
            otherwise: Box::new(otherwise),
        }
    }

    /// The leaf that `case` comes to, unless an unknown value is in the way.
    pub fn reach(&self, case: &Case) -> Option<&L> {
        let mut tree = self;
        loop {
            match tree {
                Tree::Leaf { leaf, .. } => return Some(leaf),
                Tree::Branch {
                    test,
                    then,
                    otherwise,
                } => {
                    tree = if all_hold(test, &|quantity| case.read(quantity))? {
                        then
                    } else {
                        otherwise
                    };
                }
            }
        }
    }

    /// The probability of `case`. A test of an unknown value goes each way as often as it was seen to.
    pub fn probability(&self, case: &Case) -> f64 {
        match self {
            Tree::Leaf { leaf, .. } => leaf.probability(case),
            Tree::Branch {
                test,
                then,
                otherwise,
            } => match all_hold(test, &|quantity| case.read(quantity)) {
                Some(true) => then.probability(case),
                Some(false) => otherwise.probability(case),
                None => {
                    let share = (then.support() + 1) as f64 / (self.support() + 2) as f64;
                    share * then.probability(case) + (1.0 - share) * otherwise.probability(case)
                }
            },
        }
    }

    /// What it costs to record `case`, given the tree.
    pub fn surprise(&self, case: &Case) -> f64 {
        (-self.probability(case).log2()).min(IMPOSSIBLE_BITS)
    }

    /// How many cases came to a leaf.
    pub fn support(&self) -> usize {
        match self {
            Tree::Leaf { support, .. } => *support,
            Tree::Branch {
                then, otherwise, ..
            } => then.support() + otherwise.support(),
        }
    }

    pub fn leaves(&self) -> Vec<&L> {
        match self {
            Tree::Leaf { leaf, .. } => vec![leaf],
            Tree::Branch {
                then, otherwise, ..
            } => [then.leaves(), otherwise.leaves()].concat(),
        }
    }

    pub fn literals(&self) -> Vec<&Literal> {
        match self {
            Tree::Leaf { .. } => Vec::new(),
            Tree::Branch {
                test,
                then,
                otherwise,
            } => [test.iter().collect(), then.literals(), otherwise.literals()].concat(),
        }
    }

    pub fn is_certain(&self) -> bool {
        self.leaves().iter().all(|leaf| leaf.is_certain())
    }

    /// The same tests, with each leaf fitted anew to those of `cases` that come to it.
    pub fn refit(&self, cases: Vec<Case>, fit: &impl Fn(&L, &[Case]) -> L) -> Tree<L> {
        match self {
            Tree::Leaf { leaf, .. } => Tree::Leaf {
                leaf: fit(leaf, &cases),
                support: cases.len(),
            },
            Tree::Branch {
                test,
                then,
                otherwise,
            } => {
                let (mut passed, mut failed) = (Vec::new(), Vec::new());
                for case in cases {
                    match all_hold(test, &|quantity| case.read(quantity)) {
                        Some(true) => passed.push(case),
                        Some(false) => failed.push(case),
                        None => {}
                    }
                }
                Tree::branch(
                    test.clone(),
                    then.refit(passed, fit),
                    otherwise.refit(failed, fit),
                )
            }
        }
    }
}

/// `n log n`, in bits, from which entropies are made.
#[inline]
pub(crate) fn weighed_log(count: usize) -> f64 {
    if count < 2 {
        0.0
    } else {
        count as f64 * (count as f64).log2()
    }
}

/// The cost of stating a probability as finely as `count` cases can tell it.
pub(crate) fn probability_bits(count: usize) -> f64 {
    0.5 * (count.max(1) as f64).log2() + 2.0
}
