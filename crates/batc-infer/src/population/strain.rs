//! Notices a belief that outruns its samples.
//!
//! Readings that keep pulling one way hand an island to the heirs of its few most outlying
//! samples. It moves as far as those reach, which may be short of the belief. All islands fall
//! short alike, so their spread hides the lag, and only fresh noise wears it off.

use serde::{Deserialize, Serialize};

use super::particles::Particles;
use crate::lag::Lag;

/// Heirs lie side by side, so a clan is a range of samples.
const CLANS: usize = 8;
/// The clans start equal, and are watched for this many resamplings or until one has taken over.
const PERIOD: u32 = 8;
/// Kinship is the chance that two samples have one ancestor at the start of the period. A calm
/// island stays below the first of these, and one that reaches the second lags.
const CALM: f64 = 0.1;
const STRAINED: f64 = 0.2;
const TAKEN_OVER: f64 = 0.5;
/// In a small island chance alone makes kin, at up to this much over its samples each resampling.
const DRIFT: f64 = 5.0;
const FEWEST_SAMPLES: usize = 96;
/// The error that kinship adds, in standard deviations of the belief.
const LAG_OF_KINSHIP: f64 = 2.0;
/// It adds none at the first heredity, and all of that from the second on.
const HEREDITY: [f64; 2] = [0.25, 0.5];

/// The most of a lag that outlasts an action. Readings wear it off too, where noise is slight.
const MOST_PERSISTENCE: f64 = 0.99;
/// No noise wears it off a constant, and only many more readings outweigh it.
const PERSISTENCE_OF_CONSTANTS: f64 = 0.999;
/// Tempering that moves the state by more standard deviations than this has been pulled, and falls
/// short by about this share of the way beyond.
pub const USUAL_SHIFT: f64 = 1.0;
const SHORTFALL: f64 = 0.15;
/// Later readings outweigh the one that was gone over again, though no noise comes.
const REDONE_KEPT: f64 = 0.85;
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
    /// Whether the lag may be in a value that no noise refreshes.
    pub has_constants: bool,
    measurements: u32,
    /// The resamplings until the next.
    wait: u32,
    /// The island's count of them when it last looked.
    resamplings: u32,
    pub lag: Lag,
    is_news: bool,
}

/// What a takeover may come of, and so how long its lag lasts.
#[derive(Clone, Copy, PartialEq)]
pub enum Setting {
    /// A wide prior that narrows makes kin too, and leaves no lag.
    Opening,
    /// Noise refreshes all of the state.
    Noise,
    Constants,
}

impl Strain {
    /// Takes stock after a step that has drawn noise, or resampled, or both. `columns` hold the state.
    #[inline]
    pub fn watch(&mut self, particles: &Particles, columns: &[u32], has_drawn: bool) {
        if has_drawn && !self.lag.has_faded() {
            self.lag.fade(self.persistence());
        }
        if particles.samples() >= FEWEST_SAMPLES {
            self.watch_kinship(particles, columns, has_drawn);
        }
    }

    fn watch_kinship(&mut self, particles: &Particles, columns: &[u32], has_drawn: bool) {
        if self.has_resampled(particles) {
            self.follow_the_clans(particles);
            self.wait = self.wait.saturating_sub(1);
        }
        let is_telling = self.kinship < CALM || self.measurements == 0;
        if has_drawn && is_telling && self.wait == 0 && self.resamplings > 0 {
            self.measure_heredity(particles, columns);
        }
    }

    fn persistence(&self) -> f64 {
        match self.has_constants {
            true => PERSISTENCE_OF_CONSTANTS,
            false => self.heredity.sqrt().min(MOST_PERSISTENCE),
        }
    }

    fn follow_the_clans(&mut self, particles: &Particles) {
        let samples = particles.samples();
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
        self.age += 1;
        let by_chance = DRIFT * f64::from(self.age) / samples as f64;
        self.kinship = self.kinship_among(samples as u32);
        if by_chance > STRAINED.max(self.kinship) {
            self.counted = self.kinship;
        }
    }

    fn measure_heredity(&mut self, particles: &Particles, columns: &[u32]) {
        let memory = &particles.memory;
        let shares = columns
            .iter()
            .map(|&it| heredity(memory.column(it), memory.parents()));
        // A column that this noise has not reached says nothing, unless it has reached none.
        let reached = shares.clone().filter(|&it| it < 1.0).reduce(f64::max);
        self.heredity = reached
            .unwrap_or_else(|| shares.fold(0.0, f64::max))
            .max(0.0);

        self.measurements = LONGEST_WAIT.min(self.measurements + 1);
        self.wait = self.measurements;
    }

    /// Adds what the kinship so far says to the lag.
    #[inline]
    pub fn own_up(&mut self, setting: impl FnOnce() -> Setting) {
        if self.kinship <= STRAINED.max(self.counted) {
            return;
        }
        let rise = self.kinship - std::mem::replace(&mut self.counted, self.kinship);
        match setting() {
            Setting::Opening => self.raise_the_alarm(),
            setting => self.add(LAG_OF_KINSHIP * rise, setting),
        }
    }

    /// After tempering has moved the state by `shift` standard deviations.
    pub fn after_tempering(&mut self, shift: f64, setting: Setting) {
        if shift > USUAL_SHIFT {
            self.raise_the_alarm();
            self.add(SHORTFALL * (shift - USUAL_SHIFT), setting);
        }
    }

    /// As much of `size` as the next noise will leave.
    fn add(&mut self, size: f64, setting: Setting) {
        let [none, all] = HEREDITY;
        let share = match setting {
            Setting::Constants => 1.0,
            _ => ((self.heredity - none) / (all - none)).min(1.0),
        };
        if share > 0.0 || self.measurements == 0 {
            self.raise_the_alarm();
            self.lag.size += share.max(0.0) * size;
            self.has_constants = setting == Setting::Constants;
        }
    }

    fn raise_the_alarm(&mut self) {
        (self.lag.alarm, self.lag.alarmed, self.is_news) = (1.0, 1.0, true);
    }

    /// Whether the alarm has been raised since the last call.
    pub fn has_news(&mut self) -> bool {
        std::mem::take(&mut self.is_news)
    }

    /// For samples that have been moved or replaced, and are kin no more.
    pub fn begin_again(&mut self, particles: &Particles) {
        (self.age, self.kinship) = (0, 0.0);
        self.has_resampled(particles);
    }

    /// Since it last looked.
    fn has_resampled(&mut self, particles: &Particles) -> bool {
        let resamplings = particles.ledger.resamplings;
        let has_resampled = std::mem::replace(&mut self.resamplings, resamplings) != resamplings;
        if has_resampled {
            self.lag.redone *= REDONE_KEPT;
        }
        has_resampled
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
    let places = (0..half).step_by((half / PAIRS).max(1));
    for place in places.clone() {
        let are_siblings = f64::from(parents[place] == parents[place + 1]);
        siblings += are_siblings;
        near += are_siblings * (values[place] - values[place + 1]).powi(2);
        far += (values[place] - values[place + half]).powi(2);
    }
    1.0 - near / siblings / (far / places.len() as f64)
}
