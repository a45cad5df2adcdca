//! The search for the shortest tree that explains a truth value or a symbol.

use rustc_hash::FxHashMap;

use super::{Cells, DEEPEST, Outcomes, Split, Tree, best_splits};
use crate::bits::Bits;
use crate::features::Sample;
use crate::vocabulary::Sort;

/// How much longer a tree may be for leaving nothing to chance, when no two cases disagree.
const CERTAINTY_BITS: f64 = 20.0;
/// With this much left to chance, any pattern in it would have paid for itself.
const HOPELESS_BITS: f64 = 400.0;
/// After this many searches for a split, only the best split of each set of cases is followed.
const THOROUGH_SEARCHES: usize = 60;
/// After this many, the hunt for a tree with no chance in it is given up.
const CERTAIN_SEARCHES: usize = 120;

/// A tree, and the cost of it and of the cases given it.
#[derive(Clone)]
pub(crate) struct Grown<L> {
    pub tree: Tree<L>,
    pub bits: f64,
}

impl<L: super::Leaf> Grown<L> {
    /// Joins the two sides of `split`, and charges for the cases of `within` that it cannot place.
    pub fn join(
        sample: &Sample,
        within: &Bits,
        split: Split,
        then: Grown<L>,
        otherwise: Grown<L>,
    ) -> Grown<L> {
        let tree = Tree::branch(split.test, then.tree, otherwise.tree);
        let unplaced = within.without(&split.extent.yes).without(&split.extent.no);
        let unplaced_bits: f64 = unplaced
            .iter()
            .map(|case| tree.surprise(&sample.cases[case]))
            .sum();
        Grown {
            tree,
            bits: split.bits + then.bits + otherwise.bits + unplaced_bits,
        }
    }
}

/// The shortest tree that the search finds for `sample`.
pub(crate) fn shortest(sample: &Sample, sort: Sort) -> Grown<Outcomes> {
    let cells = Cells::new(sort, sample.symbolic.clone(), &sample.cases);
    let grow = |chance| {
        let mut grower = Grower {
            sample,
            cells: &cells,
            chance,
            searches: 0,
            grown: FxHashMap::default(),
        };
        grower.grow(&sample.everything(), 0)
    };
    let free = grow(Chance::Allowed);
    if free.tree.is_certain() || free.bits > HOPELESS_BITS || cases_disagree(sample, &cells) {
        return free;
    }
    let certain = grow(Chance::LastResort);
    if certain.tree.is_certain() && certain.bits < free.bits + CERTAINTY_BITS {
        certain
    } else {
        free
    }
}

/// Whether two cases that look alike end differently.
fn cases_disagree(sample: &Sample, cells: &Cells) -> bool {
    let mut endings = FxHashMap::default();
    let mut cases = cells
        .classes
        .iter()
        .enumerate()
        .filter(|&(case, _)| sample.is_whole(case));
    cases.any(|(case, class)| *endings.entry(sample.likeness(case)).or_insert(class) != class)
}

#[derive(Clone, Copy, PartialEq)]
enum Chance {
    /// Cases are split only when that saves bits.
    Allowed,
    /// Cases are split for as long as any test divides them.
    LastResort,
}

struct Grower<'a> {
    sample: &'a Sample<'a>,
    cells: &'a Cells,
    chance: Chance,
    searches: usize,
    grown: FxHashMap<Bits, Grown<Outcomes>>,
}

impl Grower<'_> {
    fn grow(&mut self, within: &Bits, depth: usize) -> Grown<Outcomes> {
        if let Some(known) = self.grown.get(within) {
            return known.clone();
        }
        let mut best = self.leaf(within);
        let is_spent = self.chance == Chance::LastResort && self.searches >= CERTAIN_SEARCHES;
        if best.tree.is_certain() || depth == DEEPEST || is_spent {
            return best;
        }
        self.searches += 1;
        for (rank, split) in best_splits(self.sample, self.cells, within)
            .into_iter()
            .enumerate()
        {
            let is_worthless = self.chance == Chance::Allowed && split.saving <= 0.0;
            let is_beaten = best.tree.is_certain() && split.bits >= best.bits;
            if is_worthless || is_beaten || (rank > 0 && self.searches >= THOROUGH_SEARCHES) {
                continue;
            }
            let (then, otherwise) = (
                self.grow(&split.extent.yes, depth + 1),
                self.grow(&split.extent.no, depth + 1),
            );
            let joined = Grown::join(self.sample, within, split, then, otherwise);
            if self.rank(&joined) < self.rank(&best) {
                best = joined;
            }
        }
        self.grown.insert(within.clone(), best.clone());
        best
    }

    fn leaf(&self, within: &Bits) -> Grown<Outcomes> {
        let mut counts = vec![0; self.cells.len()];
        within
            .iter()
            .for_each(|case| counts[self.cells.classes[case]] += 1);
        let tree = Tree::Leaf {
            leaf: self.cells.outcomes(&counts),
            support: within.count(),
        };
        Grown {
            tree,
            bits: self.cells.account(&counts).bits,
        }
    }

    fn rank(&self, grown: &Grown<Outcomes>) -> (bool, f64) {
        (
            self.chance == Chance::LastResort && !grown.tree.is_certain(),
            grown.bits,
        )
    }
}
