//! From how often heated samples pass a value, the chance that a true one does.
//!
//! An event that lies `depth` standard deviations out, in any of some number of `ways`, fails to
//! happen with the chance `Phi(depth / stretch) ^ ways`. That law is fitted to the heated islands,
//! and read at a stretch of 1.

use std::cell::OnceCell;
use std::f64::consts::SQRT_2;

use batc_theory::special::normal_cdf;

use crate::tails::WELL_SHARED;

/// The depths that are tried, in steps of a tenth.
const DEEPEST: u32 = 160;
/// An event that needs several things at once, or a narrow window, has less than one way.
const FEWEST_WAYS: f64 = 1.0 / 128.0;
/// A law fits while its log likelihood is within this of the best: two standard errors.
const FITS_WITHIN: f64 = 2.0;
/// The law is only rough, so no island counts for more than about this many events.
const MOST_EVENTS: f64 = 30.0;
/// Islands hotter than this only help to tell how rare the worlds are that the others reach.
pub const HOTTEST_SEARCH: f64 = 3.0;
/// A tail is judged by what becomes of it at this much greater a rarity.
const DEEPER: f64 = 1e-8;

/// One question's values in one heated island.
pub struct Rung {
    stretch: f64,
    /// Relatives lie side by side. The weights sum to 1.
    samples: Vec<Sample>,
    effective: f64,
}

struct Sample {
    value: f64,
    weight: f64,
}

/// One question's values at each stretch, the coolest first.
pub struct Reach {
    rungs: Vec<Rung>,
    /// The draws on the way, each of which may be a way.
    noises: usize,
    laws: OnceCell<Vec<Law>>,
}

struct Law {
    chance: f64,
    /// At each rung, the log of the chance of the event, and of its absence.
    logs: Vec<[f64; 2]>,
}

/// The independent samples of a rung in which an event did and did not happen.
type Counts = [f64; 2];

/// The worlds far above and far below a mean.
pub struct Far {
    sides: [Vec<Band>; 2],
    /// See [`Reach::furthest`].
    furthest: f64,
}

/// A stretch of distances from the mean, and the chance of passing the nearest.
struct Band {
    width: f64,
    chance: f64,
}

impl Rung {
    pub fn new(stretch: f64, values: &[f64], log_weights: &[f64]) -> Self {
        let pairs = || values.iter().zip(log_weights);
        let living = || pairs().filter(|(value, log)| !value.is_nan() && log.is_finite());
        let top = living().map(|(_, &log)| log).fold(f64::MIN, f64::max);
        let total: f64 = living().map(|(_, log)| (log - top).exp()).sum();
        let samples = Vec::from_iter(living().map(|(&value, log)| Sample {
            value,
            weight: (log - top).exp() / total,
        }));
        let squares: f64 = samples.iter().map(|it| it.weight * it.weight).sum();
        Self {
            stretch,
            effective: if samples.is_empty() {
                0.0
            } else {
                1.0 / squares
            },
            samples,
        }
    }

    fn counts(&self, happens: impl Fn(f64) -> bool) -> Counts {
        let hits = self.samples.iter().filter(|it| happens(it.value));
        let share = hits.map(|it| it.weight).sum::<f64>().min(1.0);
        let counted = 1.0 / (1.0 / self.effective + share * (1.0 - share) / MOST_EVENTS);
        [share, 1.0 - share].map(|it| it * counted)
    }

    /// How many samples count as one: neighbours agree more often than strangers by that factor.
    fn kinship(&self, happens: impl Fn(f64) -> bool) -> f64 {
        let flags = Vec::from_iter(self.samples.iter().map(|it| happens(it.value)));
        let (all, hits) = (flags.len(), flags.iter().filter(|&&it| it).count());
        let changes = flags.windows(2).filter(|it| it[0] != it[1]).count();
        2.0 * (hits * (all - hits)) as f64 / (all * changes).max(1) as f64
    }
}

impl Reach {
    pub fn new(rungs: Vec<Rung>, noises: usize) -> Self {
        Self {
            rungs,
            noises,
            laws: OnceCell::new(),
        }
    }

    /// The worlds that lie over `near` from `mean`.
    pub fn beyond(&self, mean: f64, near: f64) -> Far {
        Far {
            sides: [1.0, -1.0].map(|sign| self.bands(|value| sign * (value - mean), near)),
            furthest: self.furthest(mean),
        }
    }

    /// The greatest distance from `mean` in the hottest island.
    pub fn furthest(&self, mean: f64) -> f64 {
        let hottest = self.rungs.last().into_iter().flat_map(|it| &it.samples);
        hottest
            .map(|it| (it.value - mean).abs())
            .fold(0.0, f64::max)
    }

    /// Each holds the distances within a factor of two, and reaches down to the next.
    fn bands(&self, distance: impl Fn(f64) -> f64, near: f64) -> Vec<Band> {
        let searched = self.rungs.iter().filter(|it| it.stretch <= HOTTEST_SEARCH);
        let distances = searched
            .flat_map(|it| &it.samples)
            .map(|it| distance(it.value).min(f64::MAX));
        let mut distances = Vec::from_iter(distances.filter(|&it| it > near));
        distances.sort_by(|a, b| b.total_cmp(a));
        let (mut bands, mut rest) = (Vec::new(), &distances[..]);
        while let Some(&top) = rest.first() {
            let count = rest.partition_point(|&it| it >= 0.5 * top);
            let next = rest.get(count).copied().unwrap_or(near);
            let border = next.midpoint(rest[count - 1]);
            bands.push(Band {
                width: top - next,
                chance: self.chance(|value| distance(value) >= border),
            });
            rest = &rest[count..];
        }
        bands
    }

    /// The greatest chance of an event that fits what the heated islands saw of it.
    fn chance(&self, happens: impl Fn(f64) -> bool + Copy) -> f64 {
        let counts = Vec::from_iter(self.rungs.iter().map(|it| it.counts(happens)));
        let kinships = self.rungs.iter().map(|it| it.kinship(happens));
        let margin = FITS_WITHIN * kinships.fold(1.0, f64::max);
        let laws = self.laws.get_or_init(|| self.all_laws());
        let fits = Vec::from_iter(laws.iter().map(|it| it.log_likelihood(&counts)));
        let best = fits.iter().copied().fold(f64::MIN, f64::max);
        let fitting = laws.iter().zip(fits).filter(|it| it.1 >= best - margin);
        let chance = fitting.map(|(law, _)| law.chance).fold(0.0, f64::max);
        // Heat only makes it likelier, so where the readings leave it no weight it has none.
        let shares = counts.iter().map(|[hits, misses]| hits / (hits + misses));
        chance.min(shares.fold(0.0, f64::max))
    }

    fn all_laws(&self) -> Vec<Law> {
        let mut laws = Vec::new();
        for depth in (0..=DEEPEST).map(|it| 0.1 * f64::from(it)) {
            let rate = |stretch: f64| -(-normal_cdf(-depth / stretch)).ln_1p();
            let (cold, rates) = (rate(1.0), self.rungs.iter().map(|it| rate(it.stretch)));
            let rates: Vec<f64> = rates.collect();
            let ways = std::iter::successors(Some(FEWEST_WAYS), |it| Some(SQRT_2 * it));
            for ways in ways.take_while(|&it| it <= 2.0 * self.noises.max(1) as f64) {
                let logs = |rate: &f64| [(-(-ways * rate).exp_m1()).ln(), -ways * rate];
                laws.push(Law {
                    chance: ways * cold,
                    logs: rates.iter().map(logs).collect(),
                });
            }
        }
        laws
    }
}

impl Law {
    fn log_likelihood(&self, counts: &[Counts]) -> f64 {
        let pairs = self.logs.iter().flatten().zip(counts.iter().flatten());
        pairs.map(|(log, count)| log * count).sum()
    }
}

impl Far {
    /// What the furthest worlds add to the mean, where those have the chance `rarest` together.
    pub fn share_of_rarest(&self, rarest: f64) -> f64 {
        let share = |bands: &Vec<Band>| {
            bands
                .iter()
                .map(|it| it.width * it.chance.min(rarest))
                .sum()
        };
        self.sides.iter().map(share).fold(0.0, f64::max)
    }

    /// Whether the share of ever rarer worlds dies away as it does under a finite variance. The
    /// heated islands can only tell if heat leads toward the few samples that gave these `squares`.
    pub fn is_light(&self, unseen: f64, squares: f64) -> bool {
        self.furthest * self.furthest * WELL_SHARED >= squares
            && self.share_of_rarest(DEEPER * unseen) < DEEPER.sqrt() * self.share_of_rarest(unseen)
    }
}
