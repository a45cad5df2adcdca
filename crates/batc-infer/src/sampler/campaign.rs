//! Runs rounds of islands until a strategy is content, or a second look does better.

use super::comparison::Endings;
use super::guidance::Guidance;
use super::head_start::HeadStart;
use super::nested::Pins;
use super::probe::Probe;
use super::second_look::SecondLook;
use super::sizing::{Design, Island, Round, work_of};
use super::strategy::{Decision, Strategy};
use super::{Replicate, Sampled, Sampler};
use crate::error::Stop;
use crate::population::{Agenda, Agreement, Points, Population};
use crate::statistics::variance;
use crate::threads::try_each;

/// The actions in which a wide prior meets its first readings.
const OPENING: usize = 16;
/// With more draws than this, later noise mends what early readings do to the samples.
const LONG_IN_DRAWS: usize = 256;
/// A bias of this many standard deviations from a split is not worth running a round again for.
const SLIGHT_SPLIT: f64 = 0.003;
/// Each unit of discord moves the log evidence by up to 0.3.
const MOST_DISCORD: f64 = 1.0;

/// What it has done that islands chose their remedies for themselves.
#[derive(Clone, Copy, PartialEq)]
enum Harm {
    None,
    ToTheAnswers,
    /// No other method can then be compared with them.
    ToTheEvidence,
}

pub struct Campaign<'a> {
    sampler: &'a Sampler<'a>,
    head_start: Option<&'a HeadStart<'a>>,
    guidance: Option<&'a Guidance<'a>>,
    strategy: Strategy,
    round: Round,
    agenda: Agenda,
    replicates: Vec<Replicate>,
}

impl<'a> Campaign<'a> {
    pub fn new(
        sampler: &'a Sampler,
        head_start: Option<&'a HeadStart>,
        guidance: Option<&'a Guidance>,
    ) -> Self {
        let mut summary = sampler.journey.summary();
        summary.weighs |= sampler.is_batch;
        let mut strategy = Strategy::new(summary, sampler.sampling);
        Self {
            round: strategy.first_round(),
            replicates: Vec::new(),
            agenda: guidance.map_or(Agenda::Noting(Vec::new()), |_| Agenda::Own),
            sampler,
            head_start,
            guidance,
            strategy,
        }
    }

    /// Goes on from what the first round said.
    pub fn finish(mut self, mut endings: Endings, probe: &mut Probe) -> Result<Sampled, Stop> {
        let mut second_look = SecondLook::new(self.sampler, self.head_start);
        loop {
            let design = self.guidance.map_or(self.round.design, |_| Design::Guided);
            let findings = self.sampler.findings(&endings);
            let harm = self
                .agree()
                .map_or(Harm::None, |it| self.harm_of(it, &endings));
            let has_a_cure = harm != Harm::None || self.strategy.may_grow();
            let decision = match harm {
                Harm::None => self.strategy.after(&self.round, findings),
                _ => self.strategy.repeat(&self.round, findings),
            };
            let restarts = has_a_cure && matches!(decision, Decision::Restart(_));
            if harm != Harm::ToTheEvidence
                && let Some(better) =
                    second_look.after(design, &endings, &self.replicates, restarts)?
            {
                return Ok(better);
            }
            self.round = match decision {
                Decision::Continue(next) => next,
                Decision::Restart(next) => {
                    self.replicates.clear();
                    next
                }
                Decision::Stop(halt) => {
                    return Ok(Sampled {
                        endings,
                        halt,
                        design,
                    });
                }
            };
            endings = self.run_round(probe)?;
        }
    }

    /// Sets the agenda if this was the first round of filters, and gives their discord.
    fn agree(&mut self) -> Option<f64> {
        let notes = Vec::from_iter(self.replicates.iter().filter_map(|it| it.notes.as_ref()));
        let is_first = matches!(self.agenda, Agenda::Noting(_)) && !notes.is_empty();
        let agreement = is_first.then(|| Agreement::of(&notes))?;
        self.agenda = agreement.agenda;
        Some(agreement.discord)
    }

    fn harm_of(&self, discord: f64, endings: &Endings) -> Harm {
        let islands = self.replicates.iter().filter_map(|it| it.endings.first());
        let logs = islands
            .map(|it| it.tally.log_mass)
            .filter(|it| it.is_finite());
        // Over a long history, chance puts the evidence further off than discord does.
        let drift = || variance(&Vec::from_iter(logs)).sqrt();
        if discord > MOST_DISCORD && endings.iter().all(Result::is_ok) && discord > drift() {
            Harm::ToTheEvidence
        } else if endings.iter().flatten().any(|it| it.split > SLIGHT_SPLIT) {
            Harm::ToTheAnswers
        } else {
            Harm::None
        }
    }

    /// What all rounds since the last restart say.
    pub fn run_round(&mut self, probe: &mut Probe) -> Result<Endings, Stop> {
        let mut replicates = std::mem::take(&mut self.replicates);
        let count = replicates.len().max(self.round.replicates.end);
        replicates.resize(count, self.sampler.fresh_replicate());
        self.add_to(&mut replicates[self.round.replicates.clone()])?;
        let mut endings = self.sampler.conclude(self.round.design, &replicates);
        self.replicates = replicates;
        if let Some(guidance) = self.guidance {
            guidance.hand_down(&mut endings);
        }
        probe.advise(&mut endings)?;
        Ok(endings)
    }

    fn add_to(&self, replicates: &mut [Replicate]) -> Result<(), Stop> {
        let (sampler, round) = (self.sampler, &self.round);
        let (summary, length) = (sampler.journey.summary(), sampler.journey.length());
        (sampler.sampling.watch).plan(round.samples.saturating_mul(length as u64));
        let is_long = round.design == Design::Filter && self.outlasts_its_start();
        let work = |(position, replicate): (usize, &mut Replicate)| {
            let number = round.replicates.start + position;
            round
                .islands(number, summary.columns)
                .try_for_each(|island| {
                    let mut population = self.populate(island, number);
                    if is_long {
                        population.be_patient_after(sampler.journey.prior.legs.len() + OPENING);
                    }
                    sampler.run_island(population, self.head_start, replicate)
                })
        };
        // A filter may find that it needs moves, which no count foresees.
        let cost = work_of(round.samples as f64, summary);
        let pool = (sampler.pool).filter(|it| round.design == Design::Filter || it.pays_for(cost));
        try_each(replicates, pool, work)
    }

    fn outlasts_its_start(&self) -> bool {
        let (program, journey) = (self.sampler.program, self.sampler.journey);
        let has_constants = || Pins::of(program, journey).is_some_and(|it| it.has_constants);
        journey.history.summary.noises > LONG_IN_DRAWS && !has_constants()
    }

    fn populate(&self, island: Island, replicate: usize) -> Population {
        let (sampler, head_start) = (self.sampler, self.head_start);
        let plain = || sampler.island(island.samples, island.stream, head_start);
        match self.round.design {
            Design::Exact | Design::Plain | Design::Nested => plain(),
            Design::Sobol => {
                let points = Points::new(island.offset, sampler.sampling, replicate);
                Population::on_points(island.samples, points, head_start.map(|it| &it.population))
            }
            Design::Filter | Design::Guided => {
                let mut filter = plain().robust();
                filter.set_agenda(&self.agenda);
                match self.guidance {
                    Some(guidance) => guidance.appoint(&mut filter, replicate),
                    None if replicate > 0 || sampler.questions.is_empty() => {}
                    None => filter.send_scouts(self.round.samples, sampler.sampling.seed),
                }
                filter
            }
        }
    }
}
