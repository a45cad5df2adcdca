//! Smoothing by sampling: plainly first, and under guides if that comes out rough.

use batc_passes::Method;
use batc_syntax::Diagnostic;

use super::Retrospect;
use super::audit::{allow_for_dropped_modes, audit, compare_filters, finish, roughness};
use super::smoother::{Hindcast, Smoother, Stretch, Trouble};
use crate::belief::{Filter, Setup, is_death};
use crate::error::{Failure, Moment};
use crate::population::Population;
use crate::rounds::BUDGET;
use crate::route::{Journey, Route};
use crate::sampler::{Sampler, Window};
use crate::{Answer, Engine, Error, Sampling};

/// The errors come from the spread between islands alone.
const FEWEST_ISLANDS: u64 = 16;
/// An error of this many times that of independent samples calls for guides.
const ROUGH: f64 = 12.0;
/// The most by which chance lifts one log evidence over another.
const LUCK: f64 = 3.0;

impl Engine {
    pub(super) fn smooth_by_sampling(
        &mut self,
        asked: Retrospect,
        prior: usize,
        sampling: &Sampling,
    ) -> Result<Vec<Answer>, Error> {
        let mut setup = Setup::new(&self.theory, sampling)?;
        setup.islands = setup.islands.max(FEWEST_ISLANDS).min(setup.samples);
        // A folded variable has no value to trace.
        let filter = Filter::begin(self, &setup, Method::Sample, prior)?;
        let journey = self.journey_through(asked, prior, &filter)?;
        let stretches = self.stretches(asked, &journey.history, &filter)?;
        let answers = self.smooth_stretches(&journey, &stretches, filter, &setup);
        answers.map_err(|trouble| self.explain_trouble(trouble, asked))
    }

    fn smooth_stretches(
        &mut self,
        journey: &Journey,
        stretches: &[Stretch],
        mut filter: Filter,
        setup: &Setup,
    ) -> Result<Vec<Answer>, Trouble> {
        let filtered = self.filter_stretches(filter.clone(), setup, journey, stretches)?;
        widen(&mut filter, setup, stretches)?;
        let pool = self.pool(setup.threads);
        let (program, pool) = (self.program(), pool.as_deref());
        filter.islands.iter_mut().for_each(Population::be_watched);
        let smoother = Smoother::new(program, setup, pool, std::mem::take(&mut filter.islands));
        let plain = smoother.run(stretches).map(|mut it| {
            compare_filters(&mut it.moments, &filtered);
            audit(&mut it.moments);
            it
        });
        let is_rough = match &plain {
            Ok(plain) => roughness(&plain.moments) * (setup.samples as f64).sqrt() > ROUGH,
            Err(Trouble::Stop(stop)) => is_death(stop),
            Err(Trouble::OutOfMemory) => false,
        };
        let sampling = &Sampling {
            seed: setup.seed,
            watch: setup.watch.clone(),
            ..Sampling::default()
        };
        let sampler = Sampler {
            program,
            journey,
            questions: &[],
            sampling,
            pool,
            is_batch: false,
        };
        let guided = if is_rough {
            guided(&sampler, setup, stretches)?
        } else {
            None
        };
        let best = match (plain, guided) {
            (Ok(plain), Some(guided)) => better(plain, guided),
            (Err(_), Some(guided)) => guided,
            (plain, None) => plain?,
        };
        Ok(finish(best.moments, &filtered))
    }

    /// The answers of a filter that mends itself, at each moment.
    fn filter_stretches(
        &mut self,
        mut filter: Filter,
        setup: &Setup,
        journey: &Journey,
        stretches: &[Stretch],
    ) -> Result<Vec<Answer>, Trouble> {
        for stretch in stretches {
            filter.push(stretch.route.clone(), stretch.readout.clone());
        }
        let mut filtered = Vec::new();
        let mut keep = |answer| filtered.push(answer);
        let followed = filter.catch_up(self, setup, journey.history.arguments, 0, &mut keep);
        followed.map(|()| filtered).map_err(Trouble::Stop)
    }

    /// With no ending, and nothing pruned. `filter` is at the end of the prior.
    fn journey_through<'t>(
        &mut self,
        asked: Retrospect<'t>,
        prior: usize,
        filter: &Filter,
    ) -> Result<Journey<'t>, Error> {
        let steps = self.steps_of(asked.tape)?;
        Ok(Journey {
            prior: self.whole_prior(Method::Sample, prior)?,
            history: self.route(filter.layout(), &steps, Some(asked.tape))?,
            endings: Vec::new(),
        })
    }

    fn explain_trouble(&mut self, trouble: Trouble, asked: Retrospect) -> Error {
        match trouble {
            Trouble::Stop(stop) => stop.into_error(&mut self.theory, |theory, position| {
                theory.describe_action(asked.tape, position)
            }),
            Trouble::OutOfMemory => Error::NoAnswer(
                Diagnostic::new("smoothing this history would keep over 4 GiB of samples")
                    .hint("take fewer samples, or ask fewer questions"),
            ),
        }
    }

    fn stretches<'t>(
        &mut self,
        asked: Retrospect<'t>,
        whole: &Route<'t>,
        filter: &Filter,
    ) -> Result<Vec<Stretch<'t>>, Error> {
        let (mut arguments, mut first, mut end) = (whole.arguments, 0, filter.layout());
        let mut stretches = Vec::new();
        for moment in asked.moments.iter().map(Some).chain([None]) {
            let legs = whole.legs[first..moment.map_or(whole.legs.len(), |&it| it)].to_vec();
            let count: usize = legs.iter().map(|it| it.arguments as usize).sum();
            end = legs.last().map_or(end, |it| self.compiled(it.id).next);
            let readout = moment.map(|_| self.readout(end, asked.questions));
            let length = legs.len();
            stretches.push(Stretch {
                route: Route {
                    legs,
                    arguments: arguments.split_off(..count).unwrap_or_default(),
                    end,
                    ..*whole
                },
                first,
                readout: readout.transpose()?,
            });
            first += length;
        }
        Ok(stretches)
    }
}

fn widen(filter: &mut Filter, setup: &Setup, stretches: &[Stretch]) -> Result<(), Trouble> {
    for stretch in stretches {
        let readout = stretch.readout.iter().map(|it| it.summary);
        let mut summaries = readout.chain([stretch.route.summary]);
        let widened = summaries.try_for_each(|it| filter.widen_for(it, setup));
        widened.map_err(|it: Failure| Trouble::Stop(it.at(Moment::Action(stretch.first))))?;
    }
    Ok(())
}

/// `None` if no guides can be had, or their islands die.
fn guided(
    sampler: &Sampler,
    setup: &Setup,
    stretches: &[Stretch],
) -> Result<Option<Hindcast>, Trouble> {
    let guides = Window::whole(BUDGET, sampler)
        .map(|it| it.guides())
        .transpose();
    let Some(guides) = guides.map_err(Trouble::Stop)?.flatten() else {
        return Ok(None);
    };
    let island = |(index, guide)| {
        let mut island = setup.island(index, &Population::new(1, setup.seed, 0));
        island.be_guided(guide).map_err(|it| it.at(Moment::Prior))?;
        island.trace_ancestors();
        island.begin(sampler.program, &sampler.journey.prior, &setup.watch)?;
        Ok(island)
    };
    let islands = (0..setup.islands).zip(guides.iter().cycle()).map(island);
    let islands = islands.collect::<Result<_, _>>().map_err(Trouble::Stop);
    let smoother = |islands| Smoother::new(sampler.program, setup, sampler.pool, islands);
    match islands.and_then(|it| smoother(it).run(stretches)) {
        Ok(mut guided) => {
            audit(&mut guided.moments);
            Ok(Some(guided))
        }
        Err(Trouble::Stop(stop)) if !is_death(&stop) => Err(Trouble::Stop(stop)),
        Err(_) => Ok(None),
    }
}

fn better(plain: Hindcast, mut guided: Hindcast) -> Hindcast {
    let gain = guided.log_mass - plain.log_mass;
    let outdone = gain > LUCK;
    if outdone || (gain > -LUCK && roughness(&guided.moments) < roughness(&plain.moments)) {
        allow_for_dropped_modes(&mut guided.moments, &plain.moments, outdone);
        return guided;
    }
    plain
}
