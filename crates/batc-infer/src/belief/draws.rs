//! Worlds drawn from a belief.

use batc_passes::{LOG_WEIGHT, LayoutId};
use batc_syntax::Diagnostic;
use batc_theory::{Cell, Expr};
use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};

use super::{Belief, Filter, Lapse, Setup};
use crate::population::Population;
use crate::tally::{Moments, Tally};
use crate::{Engine, Error, Questions};

/// The values of some expressions in worlds of equal weight, in no order.
#[derive(Clone, Debug, Default)]
pub struct Draws {
    /// For each expression, its value in each world.
    pub values: Vec<Vec<f64>>,
    /// Worlds with different origins share no sample. Others may be copies of one.
    pub origins: Vec<usize>,
}

/// One sample of one island.
#[derive(Clone, Copy)]
pub(crate) struct Pick {
    pub island: usize,
    pub sample: usize,
}

impl Engine {
    /// The ground fluents, in the order declared.
    pub fn atoms(&mut self) -> Result<Vec<Expr>, Diagnostic> {
        let mut atoms = Vec::new();
        for fluent in self.theory.fluent_ids() {
            atoms.extend(self.theory.atoms(fluent)?);
        }
        Ok(atoms)
    }

    /// Whether a state variable can be asked about: it is neither flat nor unset.
    pub(crate) fn has_value(&mut self, layout: LayoutId, atom: Expr) -> bool {
        let readout = self
            .planner
            .readout(&mut self.theory, layout, &[atom], Expr::ZERO);
        readout.is_ok()
    }
}

impl Belief {
    /// The ground fluents that are neither flat nor unset.
    pub fn atoms_with_values(&self, engine: &mut Engine) -> Result<Vec<Expr>, Error> {
        let mut filter = self.filters[0].clone();
        filter.stop_looking_ahead(engine);
        let (mut atoms, layout) = (engine.atoms()?, filter.layout());
        atoms.retain(|&atom| engine.has_value(layout, atom));
        Ok(atoms)
    }

    /// The questions' expressions in `count` worlds. Each call draws afresh, and none changes
    /// what is believed.
    pub fn draw(
        &mut self,
        engine: &mut Engine,
        questions: &Questions,
        count: usize,
    ) -> Result<Draws, Error> {
        if self.has_rivals {
            let message = "under `one-of` there is no one belief to draw from";
            return Err(Diagnostic::new(message).into());
        }
        super::check_sample_count(count as u64)?;
        self.drawings += 1;
        let setup = Setup {
            samples: count.max(1024) as u64,
            islands: 16,
            seed: StdRng::seed_from_u64(self.drawings).random::<u64>() ^ self.setup.seed,
            ..self.setup.clone()
        };
        let mut filter = self.filters[0].clone();
        for (stream, island) in (0..).zip(&mut filter.islands) {
            island.memory_mut().reseed(setup.seed, stream);
        }
        let cells = filter.evaluate(engine, &setup, questions, self.actions)?;
        let picks = pick(&filter.islands, count, setup.seed);
        let value = |cell, pick: &Pick| value_in(&filter.islands[pick.island], cell, pick.sample);
        let column = |&cell: &Cell| picks.iter().map(|it| value(cell, it)).collect();
        Ok(Draws {
            values: cells.iter().map(column).collect(),
            origins: picks.iter().map(|it| it.island).collect(),
        })
    }
}

impl Filter {
    /// Draws all that is folded, and leaves each sample's value of each question in a cell.
    fn evaluate(
        &mut self,
        engine: &mut Engine,
        setup: &Setup,
        questions: &Questions,
        actions: usize,
    ) -> Result<Vec<Cell>, Error> {
        self.stop_looking_ahead(engine);
        let mut route = engine.route(self.layout(), &[], None)?;
        let unfolding = engine.unfolding(route.end)?;
        engine.extend(&mut route, unfolding);
        let readout = engine.readout(route.end, questions)?;
        let cells = readout.outputs.iter().map(|it| it.mean).collect();
        self.push(route, Some(readout));
        let lapse = |stop| Lapse {
            stop,
            backlog: Default::default(),
            first: actions,
        };
        self.catch_up(engine, setup, &[], actions, &mut |_| {})
            .map_err(|stop| lapse(stop).into_error(&engine.theory))?;
        Ok(cells)
    }
}

pub(crate) fn value_in(island: &Population, cell: Cell, sample: usize) -> f64 {
    match cell {
        Cell::Scalar(scalar) => island.memory().scalar(scalar),
        Cell::Column(column) => island.memory().column(column)[sample],
    }
}

/// The samples' weights within their island, which sum to 1.
pub(crate) fn weights_in(island: &Population) -> Vec<f64> {
    let top = island.memory().column_max(LOG_WEIGHT);
    let logs = island.memory().column(LOG_WEIGHT).iter();
    let mut weights: Vec<f64> = logs.map(|log| (log - top).exp()).collect();
    let total: f64 = weights.iter().sum();
    weights.iter_mut().for_each(|weight| *weight /= total);
    weights
}

/// How much each island counts in an answer. They sum to 1.
pub(crate) fn shares_of<'p>(islands: impl ExactSizeIterator<Item = &'p Population>) -> Vec<f64> {
    let count = islands.len();
    // An island's share is the pooled mean of being that island.
    let indicators = |(own, island): (usize, &Population)| {
        let indicator = |other| Moments {
            mean: f64::from(other == own),
            ..Moments::default()
        };
        Tally {
            log_mass: island.log_mass(),
            is_resampled: true,
            moments: (0..count).map(indicator).collect(),
            ..island.remains()
        }
    };
    let tallies: Vec<Tally> = islands.enumerate().map(indicators).collect();
    let pooled = Tally::of_replicates(&tallies);
    pooled.moments.iter().map(|it| it.mean).collect()
}

/// Samples in proportion to their weights: evenly spaced, and then shuffled.
pub(crate) fn pick(islands: &[Population], count: usize, seed: u64) -> Vec<Pick> {
    let mut random = StdRng::seed_from_u64(seed);
    let (mut picks, mut last) = (Vec::with_capacity(count), None);
    let mut owed = random.random::<f64>();
    for (island, share) in shares_of(islands.iter()).into_iter().enumerate() {
        for (sample, weight) in weights_in(&islands[island]).into_iter().enumerate() {
            owed += share * weight * count as f64;
            if share * weight > 0.0 {
                last = Some(Pick { island, sample });
                picks.extend(std::iter::repeat_n(Pick { island, sample }, owed as usize));
                owed = owed.fract();
            }
        }
    }
    // Rounding may have left one too few or too many.
    last.into_iter().for_each(|last| picks.resize(count, last));
    picks.shuffle(&mut random);
    picks
}
