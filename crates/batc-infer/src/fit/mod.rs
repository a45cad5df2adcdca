//! The values of a theory's open parameters that give some histories the greatest evidence.

mod axis;
mod climber;
mod evidence;
mod profile;
mod quadratic;
mod scouting;
mod shares;
mod simplex;
mod summit;
mod survey;
mod valley;
mod walls;

use batc_syntax::{Diagnostic, spell_number};
use batc_theory::{Series, Support, Tape};

use crate::belief::{Setup, is_death};
use crate::route::Itinerary;
use crate::{Effort, Engine, Error, Questions, Sampling, Watch};
use axis::{Axis, End};
use climber::Climber;
use evidence::{Evidence, Refusal};
use summit::NoSummit;
pub use summit::Summit;

/// Above this noise in the log evidence, strides span several standard errors and misjudge the bend.
const BLURRING: f64 = 0.3;
/// Above this, it adds much to the errors.
const NOISY: f64 = 1.0;
const MOST_ESCAPES: usize = 8;

/// What ended a search.
enum Setback {
    Refused(Refusal),
    NoRoom(usize, Support),
    NoSummit(NoSummit),
}

impl Engine {
    /// Starts from [`Self::parameters`], and keeps each within its range.
    pub fn fit(
        &mut self,
        all: &[Series],
        ranges: &[Support],
        sampling: &Sampling,
    ) -> Result<Summit, Error> {
        if self.theory.prior_count() > 1 {
            let message = "under `one-of` there is no one evidence to maximise";
            return Err(Diagnostic::new(message)
                .hint("fit under each prior in turn")
                .into());
        }
        let (questions, ending) = (Questions::values_of(Vec::new()), [Tape::default()]);
        let mut journeys = Vec::new();
        for series in all {
            let itinerary = Itinerary {
                history: &series.tape,
                continuations: &ending,
                questions: &questions,
                method: sampling.method,
            };
            journeys.push(self.journey(itinerary, 0)?);
        }
        let ranges = shares::bound_shares(&mut self.theory, all, ranges)?;
        let pool = self.pool(sampling.threads);
        let evidence = Evidence {
            program: self.program(),
            journeys: &journeys,
            sampling: Sampling {
                effort: Effort::Samples(Setup::new(&self.theory, sampling)?.samples),
                ..sampling.clone()
            },
            pool: pool.as_deref(),
            is_robust: false,
            may_grow: sampling.effort.or_samples(self.theory.samples) == Effort::Default,
        };
        let result = search(&evidence, &self.parameters, &ranges);
        check_watch(&sampling.watch)?;
        result.map_err(|setback| self.explain_setback(setback, all))
    }

    fn explain_setback(&mut self, setback: Setback, all: &[Series]) -> Error {
        match setback {
            Setback::Refused(Refusal { series, stop }) => {
                let Series { name, tape } = &all[series];
                let error = stop.into_error(&mut self.theory, |theory, position| {
                    theory.describe_action(tape, position)
                });
                error.in_series(name.as_deref())
            }
            Setback::NoRoom(index, Support { low, high }) => {
                let (name, low, high) = (
                    self.parameter_name(index),
                    spell_number(low),
                    spell_number(high),
                );
                let message = format!(
                    "the bounds of `{name}` leave it no room between {low} and {high}, where the theory needs it"
                );
                Diagnostic::new(message).into()
            }
            Setback::NoSummit(reason) => Error::NoAnswer(self.explain_no_summit(&reason)),
        }
    }

    fn explain_no_summit(&self, reason: &NoSummit) -> Diagnostic {
        match *reason {
            NoSummit::Unbounded(index, end) => {
                let name = self.parameter_name(index);
                let way = if end == End::Low { "falls" } else { "grows" };
                Diagnostic::new(format!(
                    "the evidence has no maximum: it goes on rising as `{name}` {way}"
                ))
                .hint(format!(
                    "give more varied data, or bound it with --vary {name}=LOW..HIGH"
                ))
            }
            NoSummit::NoEffect(index) => {
                let name = self.parameter_name(index);
                Diagnostic::new(format!(
                    "the evidence has no maximum: it does not depend on `{name}`"
                ))
                .hint(
                    "no reading in this history bears on it, at the other parameters' best values",
                )
            }
            NoSummit::Ridge(index) => {
                let name = self.parameter_name(index);
                Diagnostic::new(format!("the evidence has no one maximum: a change in `{name}` can be made up for by the other parameters"))
                    .hint("vary fewer parameters or, if the evidence is sampled, take more samples")
            }
            NoSummit::Cornered(first, second) => {
                let (first, second) = (self.parameter_name(first), self.parameter_name(second));
                Diagnostic::new(format!("the search ran into a limit that `{first}` and `{second}` share, and cannot follow it"))
                    .hint("define one of them as a share of what the other leaves, and vary that share")
            }
            NoSummit::Isolated(index) => {
                let name = self.parameter_name(index);
                Diagnostic::new(format!(
                    "`{name}` cannot be tuned: the theory allows no value just above or below it"
                ))
                .hint("if it is a whole number, compare the log evidence of `query` under --set")
            }
            NoSummit::Blurred(index) => {
                let name = self.parameter_name(index);
                Diagnostic::new(format!(
                    "the sampled evidence is too noisy to show a maximum in `{name}`"
                ))
                .hint("take more samples, or let the likelihood allow for outliers")
            }
            NoSummit::OutOfSteps => Diagnostic::new(
                "the search for the greatest evidence did not converge",
            )
            .hint("start nearer with --set, or bound the parameters with --vary NAME=LOW..HIGH"),
        }
    }

    fn parameter_name(&self, index: usize) -> &str {
        let named = self.theory.vocabulary.parameters.get_index(index);
        named.map_or("", |(name, _)| name)
    }
}

fn check_watch(watch: &Watch) -> Result<(), Error> {
    match watch.is_cancelled() {
        true => Err(Error::Interrupted),
        false => Ok(()),
    }
}

fn search(evidence: &Evidence, written: &[f64], ranges: &[Support]) -> Result<Summit, Setback> {
    let within = |(&value, range): (&f64, &Support)| value.clamp(range.low, range.high);
    let start: Vec<f64> = written.iter().zip(ranges).map(within).collect();
    let refusal = match evidence.at(&start, 0) {
        Err(refusal) if !is_death(&refusal.stop) => return Err(Setback::Refused(refusal)),
        result => result.err(),
    };
    let mut axes = Vec::new();
    for (index, given) in ranges.iter().enumerate() {
        let implied = evidence.implied_range(&start, index);
        let range = Support::new(given.low.max(implied.low), given.high.min(implied.high));
        if range.low >= range.high {
            return Err(Setback::NoRoom(index, implied));
        }
        axes.push(Axis::new(range, start[index]));
    }
    let robust = Evidence {
        is_robust: true,
        ..evidence.clone()
    };
    let larger = evidence.larger();
    let mut climber = Climber::new(evidence, axes);
    // The history may be impossible at the start, and possible a little way off.
    if !climber.height.is_finite() && !climber.scout(&(0..ranges.len()).collect::<Vec<_>>()) {
        let lost = Setback::NoSummit(NoSummit::OutOfSteps);
        return Err(refusal.map_or(lost, Setback::Refused));
    }
    settle(climber, larger.as_ref(), &robust).map_err(Setback::NoSummit)
}

/// Finds the summit, and goes on with a better estimate of the evidence if the first proves poor.
fn settle<'a>(
    mut climber: Climber<'a>,
    larger: Option<&'a Evidence<'a>>,
    robust: &'a Evidence<'a>,
) -> Result<Summit, NoSummit> {
    let mut summit = climber.find_summit();
    // So much noise more often comes of a poor place than of the theory.
    for _ in 0..MOST_ESCAPES {
        if climber.noise <= NOISY || !climber.escape() {
            break;
        }
        summit = climber.find_summit();
    }
    let mut collapse = climber.collapse_on(climber.evidence);
    let was_noisy = climber.noise > NOISY;
    if (collapse.is_some() || climber.noise > BLURRING)
        && let Some(larger) = larger.filter(|it| climber.collapse_on(it).is_none())
    {
        summit = climber.refine_on(larger);
        collapse = None;
    }
    // Over a long history the noise comes of its length, and moves do not lessen it.
    let is_noisy = was_noisy && climber.noise > 0.5 * NOISY;
    let trouble = collapse
        .clone()
        .or_else(|| is_noisy.then(|| climber.place.clone()));
    if trouble.is_some_and(|place| climber.does_better_on(robust, place)) {
        summit = climber.refine_on(robust);
        collapse = None;
    }
    let summit = summit?;
    Ok(Summit {
        is_rough: collapse.is_some() || summit.noise > NOISY,
        ..summit
    })
}
