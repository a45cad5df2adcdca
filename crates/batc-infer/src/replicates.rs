//! Error bars from independent replicates, and whether they can be trusted.

use crate::lag::SERIOUS_LAG;
use crate::pooling::{Each, Part};
use crate::statistics::variance;
use crate::tails::Tail;
use crate::tally::{LogOfCount, Moments, Tally};

/// With fewer replicates than this their spread says too little alone.
const FEWEST: usize = 6;
/// A replicate that is worth fewer independent samples than this is degenerate.
const DEGENERATE_BELOW: f64 = 3.0;
/// An error is widened by this over the worth of an island.
const SKEW: f64 = 4.0;
/// Weights are left alone while this share of the replicates counts, and are otherwise
/// flattened until the second share does.
const BALANCED: f64 = 0.5;
const FLATTENED: f64 = 0.8;
/// The power that flattens them is one of this many whole powers of [`STEP`], or else 0.
const STEPS: i32 = 24;
const STEP: f64 = 0.7;
/// In standard deviations of the belief, for each one in how far the islands have gone again.
const BIAS_OF_A_SPLIT: f64 = 0.35;
/// A lagging island is left out when its log evidence is this far below that of all sound ones.
const STRANDED: f64 = 3.0;
/// An evidence whose relative error seems larger than this may have any error.
pub const ROUGH_EVIDENCE: f64 = 0.25;

impl Tally {
    /// Pools islands that each drew their own noise. Resampling ties an island's samples
    /// together, so the error then comes from the spread between islands.
    pub fn of_replicates(replicates: &[Self]) -> Self {
        Self::of_borrowed(&Each::from_iter(replicates))
    }

    /// As [`Self::of_replicates`].
    pub(crate) fn of_borrowed(replicates: &[&Self]) -> Self {
        if replicates.iter().any(|it| it.is_resampled) {
            return Self::by_spread_of(replicates);
        }
        let mut pooled = Self::pooled(replicates);
        pooled.widen_for_tails(replicates);
        pooled
    }

    /// Pools replicates within which the samples are not independent.
    pub fn by_spread(replicates: &[Self]) -> Self {
        Self::by_spread_of(&Each::from_iter(replicates))
    }

    fn by_spread_of(replicates: &[&Self]) -> Self {
        let mut living = Each::new();
        let mut pooled = Self::totals(replicates, &mut living);
        if living.len() < 2 {
            pooled.mix(&living);
            return pooled;
        }
        pooled.evidence_error = evidence_error(&living);
        drop_the_stranded(&mut living);
        pooled.replicates = living.len();
        let power = flatten(&mut living);
        pooled.mix(&living);
        pooled.split = split(&living);
        let widening = widening_for_few(&living);
        let least_share = match living.len() {
            ..FEWEST => 1.0,
            _ if pooled.is_resampled => 0.0,
            _ => unevenness(&living),
        };
        for (index, moments) in pooled.moments.iter_mut().enumerate() {
            let deviation = |it: &Part| it.share * (it.tally.moments[index].mean - moments.mean);
            let spread = widening * living.iter().map(|it| deviation(it).powi(2)).sum::<f64>();
            moments.squared_error = spread.max(least_share * least_share * moments.squared_error);
            if pooled.is_resampled {
                moments.squared_error = with_bias(moments, living.len(), power);
            }
        }
        pooled.widen_for_tails(replicates);
        pooled
    }

    /// How many independent samples one replicate is worth, for the moments at `index`.
    pub fn worth(&self, index: usize) -> f64 {
        match self.moments.get(index) {
            Some(it) if self.is_resampled && self.replicates >= FEWEST && it.has_spread() => {
                it.variance / (it.squared_error * self.replicates as f64)
            }
            _ => f64::INFINITY,
        }
    }

    /// The least [worth](Self::worth), over the questions and the surveyed state.
    pub(crate) fn least_worth(&self) -> f64 {
        let worths = (0..self.moments.len()).map(|it| self.worth(it));
        worths.fold(f64::INFINITY, f64::min)
    }

    /// Whether the islands have each shrunk to a few samples of their own, so that neither the
    /// answers to the first `questions` nor their errors mean much.
    pub fn is_degenerate(&self, questions: usize) -> bool {
        let is_worthless = |index| self.worth(index) < DEGENERATE_BELOW;
        // Islands that are stuck in different places can agree on a test, and all be wrong.
        let is_stuck = (questions..self.moments.len()).any(is_worthless);
        let is_unanimous = |it: &Moments| it.mean == 0.0 || it.mean == 1.0;
        (0..questions).any(is_worthless)
            || (is_stuck && self.moments[..questions].iter().any(is_unanimous))
    }

    fn widen_for_tails(&mut self, replicates: &[&Self]) {
        let living = replicates.iter().filter(|it| it.is_alive());
        let spread = self
            .moments
            .iter_mut()
            .enumerate()
            .filter(|it| it.1.has_spread());
        for (index, moments) in spread {
            let variances = living.clone().map(|it| it.moments[index].variance);
            moments.tail = Tail::of(variances, self.is_resampled);
            moments.squared_error *= moments.tail.widening().powi(2);
        }
    }
}

impl Moments {
    /// Whether the samples differ by more than rounding, and not just by a stray few.
    fn has_spread(&self) -> bool {
        self.variance > 1e-26 * self.mean * self.mean && self.variance > 1e-4 * self.folded_variance
    }
}

/// Flattening would bring back the few islands that lag and have fallen far behind all the others.
fn drop_the_stranded(parts: &mut Each<Part>) {
    let lags = |it: &Part| it.tally.lag.size > SERIOUS_LAG;
    let sound = parts.iter().filter(|it| !lags(it));
    let count = sound.clone().count();
    if count == parts.len() || count < FEWEST.max(parts.len() / 2) {
        return;
    }
    let least = sound.map(|it| it.tally.log_mass).fold(f64::MAX, f64::min);
    parts.retain(|it| !lags(it) || it.tally.log_mass > least - STRANDED);
    let total: f64 = parts.iter().map(|it| it.share).sum();
    parts.iter_mut().for_each(|it| it.share /= total);
}

/// The bias from islands that each [decided for themselves](crate::population::Agenda).
fn split(parts: &[Part]) -> f64 {
    let first = parts[0].tally.lag.redone;
    if parts.iter().all(|it| it.tally.lag.redone == first) {
        return 0.0;
    }
    BIAS_OF_A_SPLIT * variance(&Vec::from_iter(parts.iter().map(|it| it.tally.lag.redone))).sqrt()
}

/// The least share of independent samples' error that even points can have. Weights with a heavy
/// tail differ between replicates, and leave their errors small and skewed.
fn unevenness(parts: &[Part]) -> f64 {
    let logs = Vec::from_iter(
        parts
            .iter()
            .map(|it| (it.tally.inverse_effective * it.tally.samples as f64).ln()),
    );
    (4.0 * variance(&logs).sqrt()).min(2.5)
}

/// What multiplies the variance of a weighted mean, as Student's t does for few replicates.
fn widening_for_few(parts: &[Part]) -> f64 {
    let effective = effective(parts);
    effective / (effective - 3.0).max(0.5)
}

/// The squared error with room for bias. Each island's own answer is biased by about its spread
/// over its worth. Weighing many islands by their evidence removes that, and flattening brings it
/// back. Weak islands also have so skewed an evidence that a few dozen of them look too alike.
fn with_bias(moments: &Moments, replicates: usize, power: f64) -> f64 {
    let inverse_worth = (moments.squared_error * replicates as f64 / moments.variance).min(1.0);
    let bias = (1.0 - power) * moments.variance.sqrt() * inverse_worth;
    moments.squared_error * (1.0 + SKEW * inverse_worth).powi(2) + bias * bias
}

/// The relative standard error of the replicates' mean weight.
fn evidence_error(parts: &[Part]) -> f64 {
    let count = parts.len() as f64;
    ((count / effective(parts) - 1.0).max(0.0) / (count - 1.0)).sqrt()
}

/// How many replicates count.
fn effective(parts: &[Part]) -> f64 {
    effective_of(parts.iter().map(|it| it.share))
}

fn effective_of(weights: impl Iterator<Item = f64>) -> f64 {
    let (sum, squares) = weights.fold((0.0, 0.0), |(sum, squares), it| {
        (sum + it, squares + it * it)
    });
    sum * sum / squares
}

/// Over a long history the replicates' evidence drifts apart by chance alone, until one would
/// outweigh the rest. This raises it to the greatest power that leaves most of them counting, and
/// gives that power.
fn flatten(parts: &mut [Part]) -> f64 {
    let most = effective_of(parts.iter().map(|it| it.tally.samples as f64));
    if effective(parts) >= BALANCED * most {
        return 1.0;
    }
    let leads = leads(parts);
    let mut is_flat_enough = |step| {
        raise(parts, &leads, power_at(step));
        step > STEPS || effective(parts) >= FLATTENED * most
    };
    let mut step = likely_step(&leads);
    while step > 1 && is_flat_enough(step - 1) {
        step -= 1;
    }
    while !is_flat_enough(step) {
        step += 1;
    }
    power_at(step)
}

fn power_at(step: i32) -> f64 {
    if step > STEPS { 0.0 } else { STEP.powi(step) }
}

/// The step that would be flat enough if the leads were normal.
fn likely_step(leads: &[f64]) -> i32 {
    let count = leads.len() as f64;
    let mean = leads.iter().sum::<f64>() / count;
    let variance = leads.iter().map(|it| (it - mean).powi(2)).sum::<f64>() / count;
    let (mut step, mut flattened) = (1, variance * STEP * STEP);
    while step < STEPS && flattened > 1.0 / FLATTENED - 1.0 {
        (step, flattened) = (step + 1, flattened * STEP * STEP);
    }
    step
}

/// For each replicate, the log of its mean weight over the greatest.
fn leads(parts: &[Part]) -> Each<f64> {
    let (mut leads, mut log_samples) = (Each::from_elem(0.0, parts.len()), LogOfCount::default());
    let mut top = f64::NEG_INFINITY;
    for (lead, Part { tally, .. }) in leads.iter_mut().zip(parts) {
        *lead = tally.log_mass - log_samples.of(tally.samples);
        top = top.max(*lead);
    }
    leads.iter_mut().for_each(|it| *it -= top);
    leads
}

/// Gives the replicates the shares that they have with their mean weights raised to `power`.
fn raise(parts: &mut [Part], leads: &[f64], power: f64) {
    let mut total = 0.0;
    for (part, lead) in parts.iter_mut().zip(leads) {
        part.share = part.tally.samples as f64 * f64::from(((power * lead) as f32).exp());
        total += part.share;
    }
    let scale = total.recip();
    parts.iter_mut().for_each(|it| it.share *= scale);
}
