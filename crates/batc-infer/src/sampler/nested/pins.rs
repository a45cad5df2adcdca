//! Which of a journey's draws the outer samples make.

use std::sync::Arc;

use batc_theory::{Cell, Contents, ExprSet};

use crate::population::{Pin, Program};
use crate::route::Journey;

/// A proposal cannot be fitted in more dimensions than this.
const MOST_PINS: usize = 24;
/// Draws that later noise may wash out are pinned only if there are this few in all.
const MOST_WITH_PASSING: usize = 10;

/// The draws that are made once, such as the prior's. They include whatever no noise refreshes.
pub struct Pins {
    pub all: Arc<[Pin]>,
    /// Whether some of them give a value that no recurring action changes.
    pub has_constants: bool,
    /// Whether the history draws nothing else, so that a point needs no filter.
    pub is_complete: bool,
}

impl Pins {
    pub fn of(program: Program, journey: &Journey) -> Option<Self> {
        let legs = || journey.prior.legs.iter().chain(&journey.history.legs);
        let mut uses = vec![0_usize; program.moves.len()];
        legs().for_each(|leg| uses[leg.id.index()] += 1);
        let recurring = program.moves.iter().zip(&uses).filter(|it| *it.1 > 1);
        let changing: rustc_hash::FxHashSet<Cell> = recurring
            .flat_map(|(step, _)| &step.stages)
            .flat_map(|stage| stage.plan.stored_cells())
            .collect();

        let stages = legs().flat_map(|leg| {
            let stages = program.moves[leg.id.index()].stages.iter();
            stages.map(|stage| (stage, uses[leg.id.index()] == 1))
        });
        let (mut lasting, mut passing) = (Vec::new(), Vec::new());
        let drawing = stages.filter(|(stage, _)| stage.noises > 0).enumerate();
        for (position, (stage, _)) in drawing.filter(|(_, (_, is_once))| *is_once) {
            let stores = stage.plan.kernel.stores.iter();
            let kept = stores.filter(|it| !changing.contains(&stage.plan.cell(it.cell)));
            let values = Vec::from_iter(kept.map(|it| it.value));
            let sources = ExprSet::from_iter(program.arena.find(&values, Contents::NOISE));
            for (source, noise) in stage.plan.noises(program.arena).iter().enumerate() {
                let kind = if sources.contains(noise) {
                    &mut lasting
                } else {
                    &mut passing
                };
                kind.push(Pin {
                    stage: position,
                    source,
                });
            }
        }

        let noises = journey.prior.summary.noises + journey.history.summary.noises;
        let (has_constants, once) = (!lasting.is_empty(), lasting.len() + passing.len());
        if once <= MOST_WITH_PASSING || (once == noises && once <= MOST_PINS) {
            lasting.append(&mut passing);
        }
        (1..=MOST_PINS).contains(&lasting.len()).then(|| Self {
            has_constants,
            is_complete: lasting.len() == noises,
            all: lasting.into(),
        })
    }
}
