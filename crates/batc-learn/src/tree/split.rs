//! A beam search for the conjunction that best divides some cases.

use std::borrow::Cow;

use rustc_hash::FxHashSet;

use super::{BRANCH_BITS, Cells};
use crate::bits::{Bits, Extent};
use crate::condition::Literal;
use crate::features::{Feature, Sample};

const LONGEST_CONJUNCTION: usize = 8;
/// Single tests are kept in numbers, since two may matter together when neither does alone.
const FIRST_BEAM: usize = 64;
const BEAM: usize = 8;
/// The beam narrows so that conjunctions of one length take about this many counts of a cell.
const COUNTS_A_LENGTH: usize = 40_000;

/// A conjunction, and how it divides the cases.
pub(crate) struct Split {
    pub test: Vec<Literal>,
    pub bits: f64,
    pub extent: Extent,
    /// The bits saved if both sides become leaves, less the test's own cost.
    pub saving: f64,
}

impl Split {
    pub fn of(features: &[&Feature], within: &Bits) -> Split {
        let everywhere = Extent {
            yes: within.clone(),
            no: within.without(within),
        };
        let extent = features
            .iter()
            .fold(everywhere, |all, feature| all.and(&feature.extent));
        Split {
            test: features
                .iter()
                .map(|feature| feature.literal.clone())
                .collect(),
            bits: BRANCH_BITS + features.iter().map(|feature| feature.bits).sum::<f64>(),
            extent: extent.within(within),
            saving: 0.0,
        }
    }
}

#[derive(Clone, Default)]
struct Candidate {
    features: Vec<usize>,
    bits: f64,
    saving: f64,
    /// Whether one certain outcome fits the cases that pass the test, and one those that fail it.
    settles_passed: bool,
    settles_failed: bool,
}

/// The splits of `within` that are worth trying, best first: the one that saves most, the best that
/// settles the cases that pass it, and the best single test.
pub(crate) fn best_splits(sample: &Sample, cells: &Cells, within: &Bits) -> Vec<Split> {
    let search = Search::new(sample, cells, within);
    let found = search.run();
    let best = |wanted: fn(&&Candidate) -> bool| found.iter().find(wanted);
    let mut chosen: Vec<&Candidate> = Vec::new();
    let picks = [
        best(|_| true),
        best(|found| found.settles_passed),
        best(|found| found.features.len() == 1),
    ];
    for pick in picks.into_iter().flatten() {
        if !chosen
            .iter()
            .any(|earlier| earlier.features == pick.features)
        {
            chosen.push(pick);
        }
    }
    let split = |candidate: &Candidate| Split {
        saving: candidate.saving,
        ..search.split(candidate)
    };
    chosen.into_iter().map(split).collect()
}

struct Search<'a> {
    cells: &'a Cells,
    within: &'a Bits,
    features: Vec<Cow<'a, Feature>>,
    /// The cases of each cell.
    members: Vec<Bits>,
    totals: Vec<usize>,
    leaf_bits: f64,
    has_unknowns: bool,
}

impl<'a> Search<'a> {
    fn new(sample: &'a Sample, cells: &'a Cells, within: &'a Bits) -> Search<'a> {
        let features = sample.features(within, &cells.classes);
        let of_cell =
            |cell| Bits::of(cells.classes.len(), |case| cells.classes[case] == cell).and(within);
        let members: Vec<Bits> = (0..cells.len()).map(of_cell).collect();
        let totals: Vec<usize> = members.iter().map(Bits::count).collect();
        let known = |feature: &Feature| {
            feature
                .extent
                .yes
                .or(&feature.extent.no)
                .count_shared(within)
        };
        let has_unknowns = features
            .iter()
            .any(|feature| known(feature) < within.count());
        Search {
            cells,
            within,
            features,
            members,
            leaf_bits: cells.account(&totals).bits,
            totals,
            has_unknowns,
        }
    }

    /// The best conjunctions of each length, best first. Of equals, the shorter is first.
    fn run(&self) -> Vec<Candidate> {
        let mut found: Vec<Candidate> = Vec::new();
        let mut beam = vec![Candidate {
            bits: BRANCH_BITS,
            ..Candidate::default()
        }];
        let (mut most, mut stalls) = (f64::NEG_INFINITY, 0);
        let cells = self.totals.iter().filter(|&&total| total > 0).count();
        let affordable = COUNTS_A_LENGTH / (cells * self.features.len()).max(1);
        for length in 1..=LONGEST_CONJUNCTION {
            let mut seen = FxHashSet::default();
            let mut longer = Vec::new();
            beam.iter()
                .for_each(|parent| self.extend(parent, &mut seen, &mut longer));
            longer.sort_by(|left, right| right.saving.total_cmp(&left.saving));
            let Some(best) = longer.first().cloned() else {
                break;
            };
            found.extend(
                longer
                    .iter()
                    .find(|candidate| candidate.settles_passed)
                    .cloned(),
            );
            stalls = if best.saving > most { 0 } else { stalls + 1 };
            most = most.max(best.saving);
            let is_whole = best.settles_passed && best.settles_failed;
            found.push(best);
            if is_whole || stalls == 2 {
                break;
            }
            longer.retain(|candidate| !candidate.settles_passed);
            longer.truncate(affordable.clamp(2, if length == 1 { FIRST_BEAM } else { BEAM }));
            beam = longer;
        }
        found.sort_by(|left, right| right.saving.total_cmp(&left.saving));
        found
    }

    fn split(&self, candidate: &Candidate) -> Split {
        let features: Vec<&Feature> = candidate
            .features
            .iter()
            .map(|&index| &*self.features[index])
            .collect();
        Split::of(&features, self.within)
    }

    fn extend(
        &self,
        parent: &Candidate,
        seen: &mut FxHashSet<Vec<usize>>,
        longer: &mut Vec<Candidate>,
    ) {
        let extent = self.split(parent).extent;
        let passing: Vec<Bits> = self
            .members
            .iter()
            .map(|cases| cases.and(&extent.yes))
            .collect();
        let unrefuted: Vec<Bits> = self
            .members
            .iter()
            .map(|cases| cases.without(&extent.no))
            .collect();
        let refuted: Vec<usize> = self
            .members
            .iter()
            .map(|cases| cases.count_shared(&extent.no))
            .collect();
        let parent_size = extent.yes.count();
        let (mut passed, mut failed) = (self.totals.clone(), self.totals.clone());
        for (index, feature) in self.features.iter().enumerate() {
            let mut features = [&parent.features[..], &[index]].concat();
            features.sort_unstable();
            if parent.features.contains(&index) || !seen.insert(features.clone()) {
                continue;
            }
            for cell in (0..self.cells.len()).filter(|&cell| self.totals[cell] > 0) {
                passed[cell] = passing[cell].count_shared(&feature.extent.yes);
                failed[cell] = match self.has_unknowns {
                    true => refuted[cell] + unrefuted[cell].count_shared(&feature.extent.no),
                    false => self.totals[cell] - passed[cell],
                };
            }
            if (1..parent_size).contains(&passed.iter().sum()) {
                longer.push(self.weigh(features, parent.bits + feature.bits, &passed, &failed));
            }
        }
    }

    /// Only the cases in which the test is known count, so that it gains nothing by hiding others.
    fn weigh(
        &self,
        features: Vec<usize>,
        bits: f64,
        passed: &[usize],
        failed: &[usize],
    ) -> Candidate {
        let unsplit = match self.has_unknowns {
            true => {
                let known: Vec<usize> = passed
                    .iter()
                    .zip(failed)
                    .map(|(passed, failed)| passed + failed)
                    .collect();
                self.cells.account(&known).bits
            }
            false => self.leaf_bits,
        };
        let (passed, failed) = (self.cells.account(passed), self.cells.account(failed));
        Candidate {
            features,
            bits,
            saving: unsplit - passed.bits - failed.bits - bits,
            settles_passed: passed.is_certain(),
            settles_failed: failed.is_certain(),
        }
    }
}
