//! Pooling runs of one query that were made apart, under different seeds.

use crate::{Answer, Diagnostic, Error, Estimate, Range, Seconds};

/// With a smaller share of the runs counting than this, their evidence is too uneven to trust.
const BALANCED: f64 = 0.25;
/// How far two exact answers to one question may differ, as a share of their size.
const EXACT_TO: f64 = 1e-7;

/// Pools runs of one query under different seeds, weighing each by its evidence times its
/// samples. The order of the runs does not matter.
///
/// Two runs with the same seed are refused, and so are runs whose questions or numbers of actions
/// differ. That they share a theory and a history is for the caller to see to.
///
/// ```
/// use batc::{Method, Query, Theory, merge};
///
/// let die = Theory::parse("(define-fluent x (draw UNIFORM 0 6))")?;
/// let query = Query::new().bel("(< x 1)").method(Method::Sample).samples(4096);
/// let runs = [1, 2, 3].map(|seed| die.query(&query.clone().seed(seed)));
/// let pooled = merge(&runs.into_iter().collect::<Result<Vec<_>, _>>()?)?;
/// assert_eq!(pooled.samples, 3 * 4096);
/// assert!((pooled.results[0].value - 1.0 / 6.0).abs() < 0.01);
/// # Ok::<(), batc::Error>(())
/// ```
pub fn merge(answers: &[Answer]) -> Result<Answer, Error> {
    let mut runs: Vec<&Answer> = answers.iter().collect();
    runs.sort_by_key(|run| run.seed);
    let first = check(&runs)?;
    if let Some(&exact) = runs.iter().find(|run| run.samples == 0) {
        return Ok(exact.clone());
    }
    let samples: u64 = runs.iter().map(|run| run.samples).sum();
    let log_size = |run: &Answer| (run.samples as f64).ln();
    let by_mass = Weights::new(runs.iter().map(|run| log_size(run) + run.log_evidence));
    let by_size = Weights::new(runs.iter().map(|run| log_size(run)));
    let result = |(index, estimate): (usize, &Estimate)| {
        let all: Vec<&Estimate> = runs.iter().map(|run| &run.results[index]).collect();
        match estimate.range {
            // The ends of a range belong to different priors, and the evidence to only one.
            Some(_) => by_size.pool_ranges(&all),
            None => by_mass.pool(&all),
        }
    };
    Ok(Answer {
        results: first.results.iter().enumerate().map(result).collect(),
        log_evidence: by_mass.log_total - by_size.log_total,
        samples,
        seconds: total_seconds(&runs),
        warnings: warnings(&runs, by_mass.effective() / by_size.effective()),
        ..first.clone()
    })
}

/// The first of `runs`, which are in order of seed, if they can be pooled.
fn check<'a>(runs: &[&'a Answer]) -> Result<&'a Answer, Diagnostic> {
    let first = runs.first();
    let first = first.ok_or_else(|| Diagnostic::new("there are no answers to merge"))?;
    for (run, next) in runs.iter().zip(&runs[1..]) {
        if run.seed == next.seed {
            let fault = Diagnostic::new(format!("two answers have the seed {}", run.seed));
            return Err(fault.hint("they hold the same samples; give each run a seed of its own"));
        }
        if !is_same_query(run, next) {
            return Err(Diagnostic::new(format!(
                "the answers with the seeds {} and {} are to different queries",
                run.seed, next.seed
            )));
        }
    }
    Ok(first)
}

fn is_same_query(left: &Answer, right: &Answer) -> bool {
    let is_same = |(left, right): (&Estimate, &Estimate)| {
        let size = left.value.abs().max(1.0);
        let agree = (left.value - right.value).abs() <= EXACT_TO * size;
        left.query == right.query
            && left.sd.is_some() == right.sd.is_some()
            && (agree || !left.exact || !right.exact)
    };
    (&left.series, left.actions) == (&right.series, right.actions)
        && left.results.len() == right.results.len()
        && left.results.iter().zip(&right.results).all(is_same)
}

fn total_seconds(runs: &[&Answer]) -> Seconds {
    Seconds {
        load: runs.iter().map(|run| run.seconds.load).sum(),
        compile: runs.iter().map(|run| run.seconds.compile).sum(),
        run: runs.iter().map(|run| run.seconds.run).sum(),
    }
}

fn warnings(runs: &[&Answer], share_counting: f64) -> Vec<String> {
    let all = runs.iter().flat_map(|run| run.warnings.clone());
    let mut warnings: indexmap::IndexSet<String> = all.collect();
    if share_counting < BALANCED {
        warnings.insert(
            "the runs' evidence differs so much that few of them count; fewer runs of more \
             samples would do better"
                .to_owned(),
        );
    }
    warnings.into_iter().collect()
}

/// What each run counts for.
struct Weights {
    /// They sum to 1.
    shares: Vec<f64>,
    log_total: f64,
}

impl Weights {
    fn new(logs: impl Iterator<Item = f64> + Clone) -> Self {
        let top = logs.clone().fold(f64::NEG_INFINITY, f64::max);
        let total: f64 = logs.clone().map(|log| (log - top).exp()).sum();
        Self {
            shares: logs.map(|log| (log - top).exp() / total).collect(),
            log_total: top + total.ln(),
        }
    }

    /// How many equal runs they are worth.
    fn effective(&self) -> f64 {
        1.0 / self.shares.iter().map(|share| share * share).sum::<f64>()
    }

    fn mean(&self, all: &[&Estimate], figure: impl Fn(&Estimate) -> f64) -> f64 {
        let terms = self.shares.iter().zip(all);
        terms.map(|(share, it)| share * figure(it)).sum()
    }

    /// The error of a weighted mean of independent terms with these errors.
    fn error(&self, all: &[&Estimate], error: impl Fn(&Estimate) -> f64) -> f64 {
        let terms = self.shares.iter().zip(all);
        terms.fold(0.0, |sum, (share, it)| (share * error(it)).hypot(sum))
    }

    fn pool(&self, all: &[&Estimate]) -> Estimate {
        if let Some(&exact) = all.iter().find(|it| it.exact) {
            return exact.clone();
        }
        // Measuring from one of the values leaves it unrounded when they are all equal.
        let value = all[0].value + self.mean(all, |it| it.value - all[0].value);
        let second_moment =
            |it: &Estimate| it.sd.unwrap_or(0.0).powi(2) + (it.value - value).powi(2);
        // Runs that disagree by more than their own errors allow show those errors to be too small.
        let effective = self.effective();
        let widening = (effective / (effective - 1.0).max(1.0)).sqrt();
        let spread = widening * self.error(all, |it| it.value - value);
        Estimate {
            value,
            std_error: self.error(all, |it| it.std_error).max(spread),
            sd: all[0].sd.map(|_| self.mean(all, second_moment).sqrt()),
            ..all[0].clone()
        }
    }

    fn pool_ranges(&self, all: &[&Estimate]) -> Estimate {
        let range = Range {
            low: self.mean(all, |it| it.range.map_or(it.value, |range| range.low)),
            high: self.mean(all, |it| it.range.map_or(it.value, |range| range.high)),
        };
        Estimate {
            range: Some(range),
            ..self.pool(all)
        }
    }
}
