//! The whole shape of a belief about a number: its point masses, and a density for the rest.

use batc_infer::{Belief, Engine, Questions};
use batc_theory::Tape;

use crate::{Answer, Effort, Error, Query, Question, Sampling, Theory};

const BINS: usize = 240;
/// A value that independent samples hit this often is no coincidence.
const FEWEST_HITS: usize = 8;
/// More such values than this are a fine grid, and all but the likely ones count as a density.
const MOST_POINT_MASSES: usize = 2 * BINS;

/// What is believed about one number, estimated from draws.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Distribution {
    /// The question's text.
    pub query: String,
    /// In rising order of value.
    pub point_masses: Vec<PointMass>,
    /// Where the density's first bin starts. The far tails are left out.
    pub low: f64,
    /// Where its last bin ends.
    pub high: f64,
    /// The density in bins of equal width. There are none if point masses are all there is.
    pub densities: Vec<f64>,
}

/// A value that has a probability of its own.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PointMass {
    /// The value.
    pub value: f64,
    /// Its probability.
    pub probability: f64,
}

/// An answer, with the distribution behind each of its means.
#[derive(Debug)]
pub struct Portrait {
    /// The answer.
    pub answer: Answer,
    /// One for each mean, in order. Under `one-of` there are none.
    pub distributions: Result<Vec<Distribution>, Error>,
}

/// How much work goes into distributions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    /// Enough for a line of text. After a long history that was sampled there are none.
    Sketch,
    /// Enough for a figure.
    Full,
}

#[derive(Clone, Copy)]
struct Draw {
    value: f64,
    origin: usize,
}

impl Theory {
    /// Like [`Self::query_series`], with the distributions too.
    pub fn portray(&self, query: &Query, detail: Detail) -> Result<Vec<Portrait>, Error> {
        self.query_series_then(query, |engine, tape, questions, answer| {
            let is_costly = answer.samples > 0 && tape.len() > 5000;
            let distributions = match detail {
                Detail::Sketch if is_costly => Ok(Vec::new()),
                _ => distributions(engine, tape, questions, &query.sampling, detail),
            };
            Portrait {
                answer,
                distributions,
            }
        })
    }
}

fn distributions(
    engine: &mut Engine,
    tape: &Tape,
    questions: &Questions,
    sampling: &Sampling,
    detail: Detail,
) -> Result<Vec<Distribution>, Error> {
    let (count, work) = match detail {
        Detail::Sketch => (1 << 15, 1 << 23),
        Detail::Full => (1 << 19, 1 << 28),
    };
    let sampling = Sampling {
        effort: Effort::Samples((work / (tape.len() + 1)).clamp(4096, count) as u64),
        ..sampling.clone()
    };
    let mut belief = Belief::new(engine, &sampling)?;
    belief.look_ahead(engine)?;
    belief.act(engine, tape)?;
    let draws = belief.draw(engine, questions, count)?;
    let asked = questions.questions.iter().zip(&draws.values);
    let means = asked.filter(|(question, _)| matches!(question, Question::Expect(_)));
    let distribution = |(question, values): (&Question, &Vec<f64>)| {
        let pairs = values.iter().zip(&draws.origins);
        let draws = pairs.map(|(&value, &origin)| Draw { value, origin });
        Distribution::new(question.text(), draws.collect())
    };
    Ok(means.map(distribution).collect())
}

impl Distribution {
    fn new(query: &str, mut draws: Vec<Draw>) -> Self {
        draws.sort_unstable_by(|a, b| a.value.total_cmp(&b.value));
        let total = draws.len() as f64;
        // Resampling copies values too, but only within one origin.
        let is_shared = |run: &[Draw]| run.iter().any(|it| it.origin != run[0].origin);
        let has_one_origin = !is_shared(&draws);
        let (mut point_masses, mut rest, mut distinct) = (Vec::new(), Vec::new(), 0);
        let runs = || draws.chunk_by(|a, b| a.value == b.value);
        let recurs = |run: &&[Draw]| run.len() >= FEWEST_HITS && (has_one_origin || is_shared(run));
        let is_grid = runs().filter(recurs).count() > MOST_POINT_MASSES;
        for run in runs() {
            if recurs(&run) && !(is_grid && run.len() * BINS < 2 * draws.len()) {
                point_masses.push(PointMass {
                    value: run[0].value + 0.0,
                    probability: run.len() as f64 / total,
                });
            } else {
                rest.extend(run.iter().map(|it| it.value));
                distinct += 1;
            }
        }
        let mut distribution = Self {
            query: query.to_owned(),
            point_masses,
            ..Self::default()
        };
        // So little is only the tail of the point masses.
        if rest.len() as f64 > 0.002 * total {
            distribution.estimate_density(&rest, distinct, total);
        }
        distribution
    }

    /// The least and greatest values that it shows.
    pub fn extent(&self) -> (f64, f64) {
        let ends = (!self.densities.is_empty()).then_some([self.low, self.high]);
        let masses = self.point_masses.iter().map(|it| it.value);
        let values = ends.into_iter().flatten().chain(masses);
        let widen = |(low, high): (f64, f64), it| (low.min(it), high.max(it));
        values.fold((f64::INFINITY, f64::NEG_INFINITY), widen)
    }

    /// The middle of each bin, and the density there.
    pub fn curve(&self) -> impl Iterator<Item = (f64, f64)> {
        let middles = (0..).map(|bin| self.low + (f64::from(bin) + 0.5) * self.bin_width());
        middles.zip(self.densities.iter().copied())
    }

    /// The width of each bin.
    pub fn bin_width(&self) -> f64 {
        (self.high - self.low) / BINS as f64
    }

    fn estimate_density(&mut self, sorted: &[f64], distinct: usize, total: f64) {
        let quantile = |share: f64| sorted[(share * (sorted.len() - 1) as f64) as usize];
        let reach = 0.5 * (quantile(0.99) - quantile(0.01));
        self.low = quantile(1e-4).max(quantile(0.01) - reach);
        self.high = quantile(1.0 - 1e-4).min(quantile(0.99) + reach);
        let width = self.bin_width();
        if !width.is_normal() {
            return self.point_masses.push(PointMass {
                value: self.low,
                probability: sorted.len() as f64 / total,
            });
        }
        let mut counts = vec![0.0; BINS];
        for value in sorted
            .iter()
            .filter(|it| (self.low..=self.high).contains(*it))
        {
            counts[(((value - self.low) / width) as usize).min(BINS - 1)] += 1.0 / (total * width);
        }
        // Silverman's rule, on the narrowest stretch that holds a fifth, to spare separate modes.
        let fifths =
            (0..80).map(|it| quantile(0.01 * f64::from(it + 20)) - quantile(0.01 * f64::from(it)));
        let spread = 2.0 * fifths.fold(f64::INFINITY, f64::min);
        self.densities = blurred(&counts, spread * (distinct as f64).powf(-0.2) / width);
    }
}

/// A Gaussian blur that keeps the height at the two ends, where a density may stop short.
fn blurred(values: &[f64], sd: f64) -> Vec<f64> {
    let at = |centre: usize| {
        let kernel =
            |bin: usize| (-0.5 * (bin.abs_diff(centre) as f64 / sd.max(0.1)).powi(2)).exp();
        let sum: f64 = values
            .iter()
            .enumerate()
            .map(|(bin, it)| it * kernel(bin))
            .sum();
        sum / (0..values.len()).map(kernel).sum::<f64>()
    };
    (0..values.len()).map(at).collect()
}
