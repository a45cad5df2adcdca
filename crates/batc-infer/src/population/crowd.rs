//! Goes over the last few stages again with many times the samples.
//!
//! A reading that wrecks an island is often only a little beyond it. A crowd gets there for a small
//! part of what tempering costs, and is then thinned to the island's size.

use batc_passes::{LOG_WEIGHT, Spread};

use super::particles::Particles;
use super::snapshot::Snapshot;
use super::{Pass, Program};

/// How many of the last stages the crowd goes through, at each attempt.
const LENGTHS: [usize; 2] = [6, 32];
/// The crowd's samples for each of the island's.
const MULTIPLE: usize = 32;
/// The most numbers that a crowd's state may take.
const MOST_NUMBERS: usize = 1 << 22;
/// A crowd with fewer effective samples than this has fallen short too.
const FEWEST_EFFECTIVE: f64 = 24.0;

/// Takes `island` from `anchor` along `path`, and says whether it got through.
pub fn cross(program: Program, island: &mut Particles, anchor: &Snapshot, path: &[Pass]) -> bool {
    let widest = path.iter().map(|it| it.stage.plan.columns.len()).max();
    let numbers = MULTIPLE * island.samples() * (1 + widest.unwrap_or(0));
    let attempt = |length: usize| {
        anchor.restore(island, program);
        let (alone, together) = path.split_at(path.len().saturating_sub(length));
        if !gets_through(island, alone, Particles::is_wrecked) {
            return false;
        }
        let columns = match alone.last() {
            Some(pass) => std::sync::Arc::clone(&pass.stage.plan.columns),
            None => anchor.state(),
        };
        let mut crowd = multiplied(island, &columns);
        let is_through = gets_through(&mut crowd, together, |it| {
            it.ledger.effective < FEWEST_EFFECTIVE
        });
        if let (true, Some(last)) = (is_through, together.last()) {
            thin(crowd, island, &last.stage.plan.columns);
        }
        is_through
    };
    numbers <= MOST_NUMBERS && LENGTHS.into_iter().any(attempt)
}

/// A failure is left for tempering to meet and explain.
fn gets_through(
    particles: &mut Particles,
    passes: &[Pass],
    falls_short: fn(&Particles) -> bool,
) -> bool {
    passes.iter().all(|&pass| {
        let weighs = pass.stage.plan.weight == Spread::Varying;
        particles.advance(pass).is_ok() && !(weighs && falls_short(particles))
    })
}

/// Copies of each sample, side by side.
fn multiplied(island: &mut Particles, columns: &[u32]) -> Particles {
    let mut crowd = island.picked(MULTIPLE * island.samples(), columns);
    crowd.ancestors = Some(
        (0..crowd.samples())
            .map(|it| (it / MULTIPLE) as u32)
            .collect(),
    );
    crowd
}

/// Gives the island an even selection of the crowd.
fn thin(mut crowd: Particles, island: &mut Particles, columns: &[u32]) {
    crowd.resample(columns);
    let first = (island.memory.uniform() * MULTIPLE as f64) as usize;
    let ancestors = crowd
        .ancestors
        .iter()
        .flatten()
        .skip(first)
        .step_by(MULTIPLE);
    note_parents(island, ancestors.copied());
    for &column in columns {
        let kept = crowd.memory.column(column)[first..]
            .iter()
            .step_by(MULTIPLE);
        for (value, &kept) in island.memory.column_mut(column).iter_mut().zip(kept) {
            *value = kept;
        }
    }
    let scalars = crowd.memory.scalars();
    island
        .memory
        .scalars_mut(scalars.len())
        .copy_from_slice(scalars);
    island.ledger = crowd.ledger;
    island.ledger.effective = island.samples() as f64;
}

/// Resamples no column, so that whatever watches kinship sees who the heirs came from.
fn note_parents(island: &mut Particles, parents: impl Iterator<Item = u32>) {
    let heirs = island.memory.column_mut(LOG_WEIGHT);
    heirs.fill(0.0);
    parents.for_each(|parent| heirs[parent as usize] += 1.0);
    heirs.iter_mut().for_each(|count| *count = count.ln());
    island.memory.resample(LOG_WEIGHT, &[]);
}
