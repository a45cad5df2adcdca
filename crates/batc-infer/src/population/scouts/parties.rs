//! The scouts' samples, in parties that are each a small filter of their own.

use batc_jit::Memory;
use batc_passes::{LOG_WEIGHT, Output};
use batc_theory::Cell;
use serde::{Deserialize, Serialize};

use crate::engine::CompiledReadout;
use crate::population::particles::Particles;
use crate::population::{Pass, Program};
use crate::statistics::{mean, variance};

/// Once noise recurs, a scout needs a party of this many to keep up with the readings.
const PARTY: usize = 16;
const PARTIES: usize = 24;
const SCOUTS: usize = PARTIES * PARTY;
/// The first parties are led by scouts as unlike as can be, so that small modes have one.
const UNLIKE_LEADERS: usize = 8;
/// The last parties make way for recruits, this many at a time.
const INTAKE: usize = 2;
const RECRUITS: usize = 4 * INTAKE;
/// A party that lags by more than this is given up.
const HOPELESS: f64 = 1e5;
/// Parties have rejoined the host when they are within this many of its standard deviations, and
/// noise has given them this share of its variance.
const NEAR: f64 = 4.0;
const REFRESHED: f64 = 0.15;
/// No island's random stream has this bit.
const SCOUTS_STREAM: u64 = 1 << 63;

#[derive(Clone, Serialize, Deserialize)]
pub struct Parties {
    /// Each party's scouts lie side by side.
    pub particles: Particles,
    pub records: Vec<Record>,
}

/// A party's log likelihood beside the host's.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Record {
    /// How far behind it is over all its readings.
    pub lag: f64,
    /// The most that it has gained over a stretch of readings that ends now.
    gain: f64,
    /// The same over any stretch.
    pub best_gain: f64,
}

impl Record {
    fn add(&mut self, gain: f64) {
        let gain = if gain.is_finite() { gain } else { -HOPELESS };
        self.lag -= gain;
        self.gain = (self.gain + gain).max(0.0);
        self.best_gain = self.best_gain.max(self.gain);
    }

    fn has_hope(&self) -> bool {
        self.lag < HOPELESS
    }
}

impl Parties {
    /// Samples of the host, each a party of one.
    pub fn from_host(host: &Particles, columns: &[u32], seed: u64, patrol: u64) -> Self {
        let mut particles = host.spread(SCOUTS, seed, SCOUTS_STREAM | patrol);
        let samples = by_weight(&host.memory);
        for &column in columns {
            let values = host.memory.column(column);
            let places = particles.memory.column_mut(column).iter_mut();
            (places.zip(&samples)).for_each(|(it, &sample)| *it = values[sample]);
        }
        Self {
            particles,
            records: vec![Record::default(); SCOUTS],
        }
    }

    fn size(&self) -> usize {
        SCOUTS / self.records.len()
    }

    /// Gives some of the lone scouts a party each, unless that is done.
    pub fn form(&mut self, columns: &[u32]) {
        if self.size() == PARTY {
            return;
        }
        let hopeful = Vec::from_iter((0..SCOUTS).filter(|&it| self.records[it].has_hope()));
        let mut leaders = unlike(&self.particles.memory, columns, &hopeful, UNLIKE_LEADERS);
        let typical = PARTIES - RECRUITS - leaders.len();
        leaders.extend((0..typical).map(|it| it * SCOUTS / typical));
        leaders.extend(SCOUTS - RECRUITS..SCOUTS);
        self.records = leaders.iter().map(|&it| self.records[it]).collect();
        self.gather(columns, |scout| leaders[scout / PARTY]);
    }

    /// Each party takes its first scout's draws for its own, so that it stands for one mode.
    pub fn follow_leaders(&mut self, columns: &[u32]) {
        let size = self.size();
        self.gather(columns, |scout| scout - scout % size);
    }

    fn gather(&mut self, columns: &[u32], parent: impl Fn(usize) -> usize) {
        let mut old = [0.0; SCOUTS];
        for &column in columns.iter().chain(&[LOG_WEIGHT]) {
            let values = self.particles.memory.column_mut(column);
            old.copy_from_slice(values);
            (values.iter_mut().enumerate()).for_each(|(scout, it)| *it = old[parent(scout)]);
        }
    }

    /// Records the readings since the last time, of which the host's log likelihood was `par`,
    /// and resamples each party.
    pub fn score(&mut self, par: f64, columns: &[u32]) {
        let offset = self.particles.memory.uniform() as f32;
        let logs = self.particles.memory.column(LOG_WEIGHT);
        if self.size() == 1 {
            (self.records.iter_mut().zip(logs)).for_each(|(record, log)| record.add(log - par));
        } else {
            let mut parents = [[0; PARTY]; PARTIES];
            let parties = logs.as_chunks().0.iter().zip(&mut parents);
            for (record, (logs, parents)) in self.records.iter_mut().zip(parties) {
                record.add(resample(logs, offset, parents) - par);
            }
            let parents = parents.as_flattened();
            self.gather(columns, |scout| {
                scout - scout % PARTY + usize::from(parents[scout])
            });
        }
        self.particles.memory.column_mut(LOG_WEIGHT).fill(0.0);
    }

    /// Takes in the host's most outlying samples. Unlike draws from the prior, they fit whatever
    /// sharp readings have come so far.
    pub fn recruit(&mut self, host: &Particles, columns: &[u32], intake: usize) {
        let recruits = unlike(&host.memory, columns, &by_weight(&host.memory), INTAKE);
        let size = self.size();
        for (party, sample) in (self.records.len() - RECRUITS + INTAKE * intake..).zip(recruits) {
            self.records[party] = Record::default();
            for &column in columns {
                let value = host.memory.column(column)[sample];
                self.particles.memory.column_mut(column)[party * size..][..size].fill(value);
            }
        }
    }

    /// How far each party is from the host, in standard deviations of the most telling column.
    pub fn distances(&self, host: &mut Particles, columns: &[u32]) -> Vec<f64> {
        let mut distances = vec![0.0_f64; self.records.len()];
        for &column in columns {
            let host = host.column_moments(column);
            let parties = self.particles.memory.column(column).chunks(self.size());
            for (distance, party) in distances.iter_mut().zip(parties) {
                // Equal constants give NaN here, which `max` passes over.
                *distance = distance.max((mean(party) - host.mean).abs() / host.variance.sqrt());
            }
        }
        distances
    }

    /// Whether nothing is left of where the parties began.
    pub fn have_rejoined(&self, host: &mut Particles, columns: &[u32]) -> bool {
        let hopeful = || (0..self.records.len()).filter(|&it| self.records[it].has_hope());
        if hopeful().next().is_none() || self.size() == 1 {
            return hopeful().next().is_none();
        }
        let is_refreshed = |&column: &u32| {
            let parties = self.particles.memory.column(column).as_chunks::<PARTY>().0;
            let within: f64 = hopeful().map(|it| variance(&parties[it])).sum();
            within >= REFRESHED * hopeful().count() as f64 * host.column_moments(column).variance
        };
        columns.iter().all(is_refreshed) && {
            let distances = self.distances(host, columns);
            hopeful().all(|it| distances[it] <= NEAR)
        }
    }

    /// What one party says to each question.
    pub fn answers(
        &mut self,
        program: Program,
        readout: &CompiledReadout,
        party: usize,
    ) -> Vec<f64> {
        let mut copy = self.particles.clone();
        copy.apply_presets(program);
        for stage in &readout.stages {
            copy.explore(&stage.code, Pass::plain(stage));
        }
        let size = self.size();
        let answer = |output: &Output| match output.mean {
            Cell::Scalar(scalar) => copy.memory.scalar(scalar),
            Cell::Column(column) => mean(&copy.memory.column(column)[party * size..][..size]),
        };
        readout.outputs.iter().map(answer).collect()
    }
}

/// Chooses a party's parents systematically, and gives the log of its mean weight.
fn resample(logs: &[f64; PARTY], offset: f32, parents: &mut [u8; PARTY]) -> f64 {
    let top = logs.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    let mut total = 0.0;
    let totals = logs.map(|log| {
        total += ((log - top) as f32).exp().max(0.0);
        total
    });
    for (child, parent) in parents.iter_mut().enumerate() {
        let target = (child as f32 + offset) * total / PARTY as f32;
        let passed = totals.iter().filter(|&&it| it < target).count();
        *parent = passed.min(PARTY - 1) as u8;
    }
    top + f64::from((total / PARTY as f32).ln())
}

/// As many samples as there are scouts, evenly spaced by weight.
fn by_weight(memory: &Memory) -> Vec<usize> {
    let top = memory.column_max(LOG_WEIGHT);
    let mut total = 0.0;
    let add = |log: &f64| {
        total += f64::from(((log - top) as f32).exp());
        total
    };
    let totals: Vec<f64> = memory.column(LOG_WEIGHT).iter().map(add).collect();
    let pick = |scout| {
        let target = (scout as f64 + 0.5) * total / SCOUTS as f64;
        totals.partition_point(|&it| it < target)
    };
    (0..SCOUTS).map(pick).collect()
}

/// Up to `count` of `samples`, each the furthest from their centre and from those before it.
fn unlike(memory: &Memory, columns: &[u32], samples: &[usize], count: usize) -> Vec<usize> {
    if samples.is_empty() {
        return Vec::new();
    }
    let standardise = |&column: &u32| {
        let values = Vec::from_iter(samples.iter().map(|&it| memory.column(column)[it]));
        let (mean, spread) = (mean(&values), variance(&values).sqrt());
        (spread > 0.0).then(|| Vec::from_iter(values.iter().map(|it| (it - mean) / spread)))
    };
    let axes: Vec<Vec<f64>> = columns.iter().filter_map(standardise).collect();
    let gap = |from: usize, to: Option<usize>| -> f64 {
        let along = |axis: &Vec<f64>| (axis[from] - to.map_or(0.0, |it| axis[it])).powi(2);
        axes.iter().map(along).sum()
    };
    let mut gaps: Vec<f64> = (0..samples.len()).map(|it| gap(it, None)).collect();
    let choose = |_| {
        let furthest = (0..gaps.len()).max_by(|&a, &b| gaps[a].total_cmp(&gaps[b]));
        (gaps.iter_mut().enumerate()).for_each(|(from, it)| *it = it.min(gap(from, furthest)));
        furthest.map(|it| samples[it])
    };
    (0..count).filter_map(choose).collect()
}
