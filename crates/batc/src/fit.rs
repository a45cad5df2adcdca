//! Tuning a theory's `define`d numbers to a history.

use std::time::Instant;

use batc_theory::{Settings, Support};
use indexmap::IndexMap;
use serde::{Serialize, Serializer};

use crate::{Diagnostic, Error, History, Sampling, Theory};

/// A history, and the numbers to tune to it.
#[derive(Clone, Debug, Default)]
pub struct Fitting {
    /// The evidence of separate series is summed.
    pub history: History,
    /// The search starts from their values in the theory.
    pub varied: Vec<Varied>,
    /// By default each run has 16,384 samples, if it needs any.
    pub sampling: Sampling,
}

/// A `define`d number to tune. A variance stays positive, and a probability within 0 and 1,
/// whatever its bounds are.
#[derive(Clone, Debug, PartialEq)]
pub struct Varied {
    /// Its name.
    pub name: String,
    /// The least value that it may take.
    pub low: f64,
    /// The greatest value that it may take.
    pub high: f64,
}

/// The values with the greatest evidence.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Fit {
    /// In the order that they were named.
    #[serde(serialize_with = "in_order")]
    pub parameters: IndexMap<String, f64>,
    /// From the curvature of the log evidence. A value at a bound has none.
    #[serde(serialize_with = "in_order")]
    pub std_errors: IndexMap<String, Option<f64>>,
    /// The part of each standard error that comes of sampling, and that more samples would remove.
    #[serde(serialize_with = "in_order")]
    pub sampling_errors: IndexMap<String, Option<f64>>,
    /// At those values.
    pub log_evidence: f64,
    /// Its standard deviation between seeds, or 0 if it is exact.
    pub log_evidence_std_error: f64,
    /// Whether the evidence has no sampling error.
    pub exact: bool,
    /// Wall-clock time.
    pub seconds: crate::Seconds,
    /// What a reader should know.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

fn in_order<S: Serializer>(
    map: &IndexMap<String, impl Serialize>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.collect_map(map)
}

impl Fitting {
    /// Nothing is varied yet.
    pub fn new(history: History) -> Self {
        Self {
            history,
            ..Self::default()
        }
    }

    /// Tunes one more number.
    pub fn vary(mut self, varied: impl Into<Varied>) -> Self {
        self.varied.push(varied.into());
        self
    }

    fn check(&self) -> Result<(), Diagnostic> {
        if self.varied.is_empty() {
            return Err(
                Diagnostic::new("there is nothing to fit").hint("name a `define`d number to vary")
            );
        }
        for (index, Varied { name, low, high }) in self.varied.iter().enumerate() {
            if self.varied[..index].iter().any(|it| it.name == *name) {
                return Err(Diagnostic::new(format!("`{name}` is varied twice")));
            }
            if low.partial_cmp(high) != Some(std::cmp::Ordering::Less) {
                let message = format!("the lower bound of `{name}` is not below its upper bound");
                return Err(Diagnostic::new(message));
            }
        }
        Ok(())
    }
}

impl From<&str> for Varied {
    fn from(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            low: f64::NEG_INFINITY,
            high: f64::INFINITY,
        }
    }
}

impl Theory {
    /// The values that give the history the greatest evidence. The theory is compiled once, with
    /// those numbers left open.
    ///
    /// ```
    /// use batc::{Fitting, History, Theory};
    ///
    /// let coin = Theory::parse("(define p 0.5) (define-l-exprs (toss heads) (BINARY heads p))")?;
    /// let tosses = History::text("(toss #t) (toss #f) (toss #t) (toss #t)");
    /// let fit = coin.fit(&Fitting::new(tosses).vary("p"))?;
    /// assert!((fit.parameters["p"] - 0.75).abs() < 1e-4);
    /// # Ok::<(), batc::Error>(())
    /// ```
    pub fn fit(&self, fitting: &Fitting) -> Result<Fit, Error> {
        fitting.check()?;
        let started = Instant::now();
        let names = || fitting.varied.iter().map(|it| it.name.clone());
        let settings = Settings {
            varied: names().collect(),
            ..self.settings()
        };
        let open = Self::with_settings(self.sources().to_vec(), &settings)?;
        let engine = &mut open.session().engine;
        let all = engine.theory.read_history(&fitting.history)?;
        let load = started.elapsed().as_secs_f64();
        let ranges = fitting
            .varied
            .iter()
            .map(|it| Support::new(it.low, it.high));
        let summit = engine.fit(&all, &ranges.collect::<Vec<_>>(), &fitting.sampling)?;
        let noisy = summit.is_rough.then(|| {
            "the samples are too few for this log, which widens the standard errors and can bias \
             the values; take more samples"
                .to_owned()
        });
        Ok(Fit {
            parameters: names().zip(summit.values).collect(),
            std_errors: names().zip(summit.std_errors).collect(),
            sampling_errors: names().zip(summit.sampling_errors).collect(),
            log_evidence: summit.log_evidence,
            log_evidence_std_error: summit.noise,
            exact: summit.noise == 0.0,
            seconds: crate::Seconds {
                load,
                compile: 0.0,
                run: started.elapsed().as_secs_f64() - load,
            },
            warnings: noisy.into_iter().collect(),
        })
    }
}
