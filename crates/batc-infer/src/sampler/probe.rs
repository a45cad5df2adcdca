//! What worlds too rare to have been drawn may add to a mean.

use batc_theory::Cell;

use super::head_start::HeadStart;
use super::{Design, Sampled, Sampler};
use crate::Question;
use crate::belief::{is_death, value_in};
use crate::error::Stop;
use crate::population::Steering;

const PROBES: usize = 2048;
const PROBE_STREAM: u64 = 1 << 61;

impl Sampler<'_> {
    /// Where all samples agree on a mean, rare worlds may not. Stretched noise shows by how much.
    pub(super) fn probe(
        &self,
        sampled: &mut Sampled,
        head_start: Option<&HeadStart>,
    ) -> Result<(), Stop> {
        let Sampler {
            program,
            journey,
            questions,
            sampling,
            ..
        } = self;
        let mut history = None;
        for (tally, ending) in sampled.endings.iter_mut().zip(&journey.endings) {
            let Ok(tally) = tally else { continue };
            let outputs = &ending.readout.outputs;
            let is_unanimous = |&index: &usize| {
                matches!(questions[index], Question::Expect(_))
                    && matches!(outputs[index].mean, Cell::Column(_))
                    && tally.moments[index].variance == 0.0
            };
            let unanimous: Vec<usize> = (0..questions.len()).filter(is_unanimous).collect();
            if unanimous.is_empty() || sampled.design == Design::Exact {
                continue;
            }
            let history = history.get_or_insert_with(|| {
                let affordable = tally.samples.clamp(64, PROBES as u64) as usize;
                let island = self.island(affordable, PROBE_STREAM, head_start);
                let mut island = island.steered(Steering::stretched());
                self.travel(&mut island, head_start).map(|()| island)
            });
            let first = journey.history.legs.len();
            let island = history.clone().and_then(|mut island| {
                island.follow(*program, &ending.route, first, &sampling.watch)?;
                island.evaluate(*program, &ending.readout).map(|()| island)
            });
            let island = match island {
                Err(stop) if is_death(&stop) => continue,
                other => other?,
            };
            let logs = island.log_weights();
            for index in unanimous {
                let living = (0..logs.len()).filter(|&it| logs[it].is_finite());
                let values = living.map(|it| value_in(&island, outputs[index].mean, it));
                tally.allow_for_unseen(index, values);
            }
        }
        Ok(())
    }
}
