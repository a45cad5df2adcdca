//! The folded beginning of a history, which is run once for all islands.

use crate::Watch;
use crate::error::Stop;
use crate::population::{Population, Program};
use crate::route::{Journey, Route};

pub struct HeadStart<'t> {
    /// One sample, just before anything varies.
    pub population: Population,
    /// How many actions are behind it, and the rest of the history.
    count: usize,
    rest: Route<'t>,
}

impl<'t> HeadStart<'t> {
    /// `None` where there is nothing to save. A run that stops early is left for an island to find.
    pub fn of(program: Program, journey: &Journey<'t>, watch: &Watch) -> Option<Self> {
        if journey.prior.summary.varies() || !journey.summary().varies() {
            return None;
        }
        let legs = journey.history.legs.iter();
        let count = legs
            .take_while(|leg| !program.moves[leg.id.index()].summary.varies())
            .count();
        let (early, rest) = (count > 0).then(|| journey.history.split_at(count))?;
        let mut population = Population::new(1, 0, 0);
        population.begin(program, &journey.prior, watch).ok()?;
        population.follow(program, &early, 0, watch).ok()?;
        Some(Self {
            population,
            count,
            rest,
        })
    }

    /// How many actions are left.
    pub fn remaining(&self) -> usize {
        self.rest.legs.len()
    }

    /// Takes an island that was widened from here to the end of the history.
    pub fn go_on(
        &self,
        island: &mut Population,
        program: Program,
        watch: &Watch,
    ) -> Result<(), Stop> {
        watch.advance((self.count * island.memory().samples()) as u64);
        island.follow(program, &self.rest, self.count, watch)
    }
}
