//! Notices a belief that outruns its samples.
//!
//! Readings that keep pulling one way hand an island to the heirs of its few most outlying
//! samples. It moves as far as those reach, which may be short of the belief. All islands fall
//! short alike, so their spread hides the lag, and only fresh noise wears it off.

use serde::{Deserialize, Serialize};

use super::particles::Particles;

/// Heirs lie side by side, so a clan is a range of samples.
const CLANS: usize = 8;
/// The clans start equal, and are watched for this many resamplings or until one has taken over.
const PERIOD: u32 = 8;
/// Kinship is the chance that two samples have one ancestor at the start of the period. A calm
/// island stays below the first of these, and one that reaches the second lags.
const CALM: f64 = 0.1;
const STRAINED: f64 = 0.2;
const TAKEN_OVER: f64 = 0.5;
/// In a smaller island chance alone makes kin.
const FEWEST_SAMPLES: usize = 256;
/// The error that kinship adds, in standard deviations of the belief.
const LAG_OF_KINSHIP: f64 = 2.0;
/// It adds none at the first heredity, and all of that from the second on.
const HEREDITY: [f64; 2] = [0.25, 0.5];
/// Above this a column never recovers from a takeover, so the islands go on showing it.
const UNCHANGING: f64 = 0.998;
/// The most of a lag that outlasts an action. Readings wear it off too, where noise is slight.
const MOST_PERSISTENCE: f64 = 0.99;
/// Heredity is measured on this many pairs, after at most this many resamplings.
const PAIRS: usize = 128;
const LONGEST_WAIT: u32 = 16;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Strain {
    /// Where each clan but the first begins.
    borders: [u32; CLANS - 1],
    /// The resamplings since the clans were equal.
    age: u32,
    kinship: f64,
    /// How much of it is in the lag already.
    counted: f64,
    /// The share of the slowest column's variance that outlasts an action's noise, in calm times.
    heredity: f64,
    measurements: u32,
    /// The resamplings until the next.
    wait: u32,
    /// The standard error that lagging adds to an answer, in its standard deviations.
    pub lag: f64,
}

impl Strain {
    pub fn after_noise(&mut self) {
        // Arithmetic on subnormal numbers is slow.
        self.lag = if self.lag > 1e-9 {
            self.lag * self.heredity.sqrt().min(MOST_PERSISTENCE)
        } else {
            0.0
        };
    }

    /// `columns` hold the state.
    pub fn after_resampling(&mut self, particles: &Particles, columns: &[u32]) {
        let samples = particles.samples();
        if samples < FEWEST_SAMPLES {
            return;
        }
        // A pull that is under way gets a second period, so that it is not cut in two.
        let period = if self.kinship < CALM / 2.0 {
            PERIOD
        } else {
            2 * PERIOD
        };
        if self.age == 0 || self.age >= period || self.kinship > TAKEN_OVER {
            self.borders = std::array::from_fn(|it| ((it + 1) * samples / CLANS) as u32);
            (self.age, self.counted) = (0, 0.0);
        }
        let parents = particles.memory.parents();
        let heirs_before = |border| parents.partition_point(|&it| it < border) as u32;
        self.borders = self.borders.map(heirs_before);
        (self.age, self.kinship) = (self.age + 1, self.kinship_among(samples as u32));
        self.wait = self.wait.saturating_sub(1);
        let is_telling = self.kinship < CALM || self.heredity == 0.0;
        if self.wait == 0 && is_telling && particles.ledger.is_refreshed {
            let shares = columns
                .iter()
                .map(|&it| heredity(particles.memory.column(it), parents));
            self.heredity = shares.filter(|&it| it < UNCHANGING).fold(0.0, f64::max);
            self.measurements = LONGEST_WAIT.min(self.measurements + 1);
            self.wait = self.measurements;
        }
    }

    /// Whether the samples may be about to lag.
    pub fn is_pulled(&self) -> bool {
        self.kinship > CALM && self.heredity > HEREDITY[0]
    }

    /// Adds what the kinship so far says to the lag.
    pub fn own_up(&mut self) {
        if self.kinship > STRAINED.max(self.counted) {
            let [none, all] = HEREDITY;
            let share = ((self.heredity - none) / (all - none)).clamp(0.0, 1.0);
            self.lag += LAG_OF_KINSHIP * share * (self.kinship - self.counted);
            self.counted = self.kinship;
        }
    }

    /// For samples that have been moved, and are kin no more.
    pub fn begin_again(&mut self) {
        (self.age, self.kinship) = (0, 0.0);
    }

    fn kinship_among(&self, samples: u32) -> f64 {
        let starts = [0].into_iter().chain(self.borders);
        let ends = self.borders.into_iter().chain([samples]);
        let sizes = starts.zip(ends).map(|(start, end)| u64::from(end - start));
        let squares: u64 = sizes.map(|it| it * it).sum();
        let (same_clan, clans) = (squares as f64 / f64::from(samples).powi(2), CLANS as f64);
        (clans * same_clan - 1.0) / (clans - 1.0)
    }
}

/// The share of the values' variance that siblings have in common. NaN if there is none to share.
fn heredity(values: &[f64], parents: &[u32]) -> f64 {
    let (mut siblings, mut near, mut far) = (0.0, 0.0, 0.0);
    let half = values.len() / 2;
    let places = (0..half).step_by(half / PAIRS);
    for place in places.clone() {
        let are_siblings = f64::from(parents[place] == parents[place + 1]);
        siblings += are_siblings;
        near += are_siblings * (values[place] - values[place + 1]).powi(2);
        far += (values[place] - values[place + half]).powi(2);
    }
    1.0 - near / siblings / (far / places.len() as f64)
}
