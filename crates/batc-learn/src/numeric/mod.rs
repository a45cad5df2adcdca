//! The search for the shortest tree that explains a number.

mod fit;
mod formula;
mod regression;

use crate::bits::Bits;
use crate::cases::Case;
use crate::column::Code;
use crate::condition::Quantity;
use crate::features::Sample;
use crate::tree::{
    Cell, Cells, Grown, IMPOSSIBLE_BITS, Leaf, Split, Tree, best_splits, probability_bits, share_of,
};
use crate::vocabulary::Sort;
use fit::Fitter;
pub(crate) use fit::Grain;
pub(crate) use formula::{Clamp, Formula, Movement};
use regression::Moments;

/// The deepest that tests nest.
const DEEPEST: usize = 16;
/// How many of the tests that look best to plain least squares are tried in full.
const TESTS_TRIED: usize = 2;
const STAY_BITS: f64 = 1.0;
const CLAMP_BITS: f64 = 3.0;
/// What it costs to say that a formula only sometimes applies.
const CHANCE_BITS: f64 = 8.0;
/// Among more cases than this, a bound that only one reaches is not looked into.
const FEW_CASES: usize = 200;

/// The shortest tree that the search finds for `sample`.
pub(crate) fn shortest(sample: &Sample, grain: Grain) -> Tree<Movement> {
    let terms = sample
        .scales
        .iter()
        .map(|scale| scale.quantity.clone())
        .collect();
    let cell = |case: &Case| {
        let (rose, changed) = (case.after() > case.before(), case.after() != case.before());
        Cell {
            after: Code::from(rose) + Code::from(changed),
            changed,
            copies: 0,
        }
    };
    let cells = Cells::of(Sort::Symbol, sample.cases.iter().map(cell).collect());
    let grower = Grower {
        sample,
        fitter: Fitter::new(terms, grain),
        cells,
    };
    let everything = sample.everything();
    grower.grow(&everything, grower.leaf(&everything), 0).tree
}

impl Movement {
    /// The cheapest account of `cases` by the terms that this one uses. `own` is the fluent's value.
    pub fn refit(&self, own: &Quantity, grain: Grain, cases: &[Case]) -> Movement {
        let others = self.quantities().filter(|&term| term != own);
        let terms = [own].into_iter().chain(others).cloned().collect();
        cheapest(&Fitter::new(terms, grain), cases).0
    }

    pub fn quantities(&self) -> impl Iterator<Item = &Quantity> {
        self.formula()
            .into_iter()
            .flat_map(|formula| &formula.terms)
            .map(|(term, _)| term)
    }

    fn formula(&self) -> Option<&Formula> {
        match self {
            Movement::Stay => None,
            Movement::By(formula, _) => Some(formula),
        }
    }
}

struct Grower<'a> {
    sample: &'a Sample<'a>,
    fitter: Fitter,
    /// The cases by whether the number rose, fell or stayed.
    cells: Cells,
}

impl Grower<'_> {
    fn grow(&self, within: &Bits, leaf: Grown<Movement>, depth: usize) -> Grown<Movement> {
        if leaf.tree.is_certain() && self.explains(&leaf.tree, within) || depth == DEEPEST {
            return leaf;
        }
        let mut splits = self.promising_tests(within, &leaf.tree);
        splits.extend(
            best_splits(self.sample, &self.cells, within)
                .into_iter()
                .filter(|split| split.saving > 0.0),
        );
        let with_leaves = |split: Split| {
            let sides = [self.leaf(&split.extent.yes), self.leaf(&split.extent.no)];
            let placed = split.extent.yes.count() + split.extent.no.count();
            let bits = split.bits
                + (sides[0].bits + sides[1].bits) * within.count() as f64 / placed as f64;
            (bits, split, sides)
        };
        let best = splits
            .into_iter()
            .map(with_leaves)
            .min_by(|left, right| left.0.total_cmp(&right.0));
        let Some((_, split, [then, otherwise])) = best.filter(|best| best.0 < leaf.bits) else {
            return leaf;
        };
        let then = self.grow(&split.extent.yes, then, depth + 1);
        let otherwise = self.grow(&split.extent.no, otherwise, depth + 1);
        let joined = Grown::join(self.sample, within, split, then, otherwise);
        if joined.bits < leaf.bits {
            joined
        } else {
            leaf
        }
    }

    fn explains(&self, tree: &Tree<Movement>, within: &Bits) -> bool {
        within
            .iter()
            .all(|case| tree.probability(&self.sample.cases[case]) > 0.0)
    }

    fn leaf(&self, within: &Bits) -> Grown<Movement> {
        let cases: Vec<Case> = within.iter().map(|case| self.sample.cases[case]).collect();
        let (leaf, bits) = cheapest(&self.fitter, &cases);
        Grown {
            tree: Tree::Leaf {
                leaf,
                support: cases.len(),
            },
            bits,
        }
    }

    /// The single tests under which the cases that moved freely are best fitted by two lines.
    fn promising_tests(&self, within: &Bits, leaf: &Tree<Movement>) -> Vec<Split> {
        let Some(formula) = leaf.leaves()[0].formula() else {
            return Vec::new();
        };
        let fitter = self
            .fitter
            .narrowed(|term| formula.terms.iter().any(|(used, _)| used == term));
        let row = |index: usize| {
            let case = &self.sample.cases[index];
            let row: Vec<f64> = fitter
                .terms
                .iter()
                .map(|term| case.read(term))
                .chain([case.after()])
                .collect();
            let is_free = case.after() != case.before() && formula.clamp.is_inside(case.after());
            (is_free && row.iter().all(|value| !value.is_nan())).then_some((index, row))
        };
        let rows: Vec<(usize, Vec<f64>)> = within.iter().filter_map(row).collect();
        let bits_of = |cases: &Bits| {
            let mut moments = Moments::new(fitter.terms.len());
            rows.iter()
                .filter(|(index, _)| cases.contains(*index))
                .for_each(|(_, row)| moments.add(row.iter().copied()));
            moments
                .fit(fitter.term_bits(rows.len()), 0.3 * fitter.grain.unit)
                .bits
        };
        let whole = bits_of(within);
        let mut splits: Vec<Split> = Vec::new();
        for feature in self
            .sample
            .features(within, &self.cells.classes)
            .iter()
            .filter(|feature| feature.literal.holds)
        {
            let split = Split::of(&[feature], within);
            let known = split.extent.yes.or(&split.extent.no);
            let unsplit = if known == *within {
                whole
            } else {
                bits_of(&known)
            };
            let saving =
                unsplit - bits_of(&split.extent.yes) - bits_of(&split.extent.no) - split.bits;
            splits.push(Split { saving, ..split });
        }
        splits.sort_by(|left, right| right.saving.total_cmp(&left.saving));
        splits.truncate(TESTS_TRIED);
        splits
    }
}

/// The leaf that costs least with `cases`, and that cost.
fn cheapest(fitter: &Fitter, cases: &[Case]) -> (Movement, f64) {
    let moved: Vec<Case> = cases
        .iter()
        .copied()
        .filter(|case| case.before() != case.after())
        .collect();
    if moved.is_empty() {
        return (Movement::Stay, STAY_BITS);
    }
    let mut movements = Vec::new();
    for clamp in clamps(cases) {
        let formulas = fitter.formulas(cases, clamp);
        movements.extend(
            formulas
                .into_iter()
                .map(|formula| Movement::By(formula, 1.0)),
        );
        if moved.len() < cases.len() {
            let formulas = fitter.formulas(&moved, clamp);
            movements.extend(
                formulas
                    .into_iter()
                    .filter_map(|formula| sometimes(formula, cases)),
            );
        }
    }
    let costed = movements.into_iter().map(|movement| {
        let bits = movement_bits(fitter, &movement, cases) + cases_bits(&movement, cases);
        (movement, bits)
    });
    let best = costed.min_by(|left, right| left.1.total_cmp(&right.1));
    best.unwrap_or((Movement::Stay, IMPOSSIBLE_BITS * moved.len() as f64))
}

/// No clamp, and one at either end of the values or at both.
fn clamps(cases: &[Case]) -> Vec<Clamp> {
    let values = cases.iter().map(Case::after);
    let (least, greatest) = (
        values.clone().fold(f64::INFINITY, f64::min),
        values.clone().fold(f64::NEG_INFINITY, f64::max),
    );
    let is_bound = |end: &f64| {
        cases.len() <= FEW_CASES || values.clone().filter(|value| value == end).count() > 1
    };
    let lows = [Clamp::NONE.low]
        .into_iter()
        .chain(Some(least).filter(is_bound));
    let highs = [Clamp::NONE.high]
        .into_iter()
        .chain(Some(greatest).filter(is_bound));
    lows.flat_map(|low| highs.clone().map(move |high| Clamp { low, high }))
        .collect()
}

/// `formula` with the likeliest chance of applying, allowing that it may itself leave a number as it was.
fn sometimes(formula: Formula, cases: &[Case]) -> Option<Movement> {
    let stayed = cases.iter().filter(|case| case.before() == case.after());
    let coincidences: Vec<f64> = stayed
        .map(|case| formula.probability(case).unwrap_or(0.0))
        .collect();
    let moves = (cases.len() - coincidences.len()) as f64;
    let mut chance = moves / cases.len() as f64;
    for _ in 0..50 {
        let hidden: f64 = coincidences
            .iter()
            .map(|same| chance * same / (chance * same + 1.0 - chance))
            .sum();
        chance = (moves + hidden) / cases.len() as f64;
    }
    let chance = share_of(chance * cases.len() as f64, cases.len());
    (chance < 1.0).then_some(Movement::By(formula, chance))
}

fn movement_bits(fitter: &Fitter, movement: &Movement, cases: &[Case]) -> f64 {
    let Movement::By(formula, chance) = movement else {
        return STAY_BITS;
    };
    let terms: f64 = formula
        .terms
        .iter()
        .map(|&(_, slope)| fitter.choice_bits + number_bits(slope))
        .sum();
    let bounds = [formula.clamp.low, formula.clamp.high]
        .into_iter()
        .filter(|bound| bound.is_finite());
    let clamp: f64 = bounds
        .map(|bound| CLAMP_BITS + number_bits(bound) + fitter.term_bits(cases.len()))
        .sum();
    let chance = if *chance < 1.0 {
        CHANCE_BITS + probability_bits(cases.len())
    } else {
        0.0
    };
    terms + number_bits(formula.intercept) + number_bits(formula.sd) + clamp + chance
}

/// The cost of writing `number` in decimal.
fn number_bits(number: f64) -> f64 {
    let text = format!("{:e}", number.abs());
    let digits = text
        .bytes()
        .take_while(|&byte| byte != b'e')
        .filter(u8::is_ascii_digit)
        .count();
    if number == 0.0 || number.abs() == 1.0 {
        2.0
    } else {
        4.0 + digits as f64 * 10_f64.log2()
    }
}

/// A case in which a term is unknown costs as much as the others do on average.
fn cases_bits(movement: &Movement, cases: &[Case]) -> f64 {
    let is_whole = |case: &&Case| movement.quantities().all(|term| !case.read(term).is_nan());
    let whole = cases.iter().filter(is_whole);
    let bits: f64 = whole
        .clone()
        .map(|case| (-movement.probability(case).log2()).min(IMPOSSIBLE_BITS))
        .sum();
    bits * cases.len() as f64 / whole.count().max(1) as f64
}
