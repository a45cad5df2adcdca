//! Answers, on their way to Python and back.

use pyo3::prelude::*;
use pyo3::types::PyType;

use crate::errors::OrRaise;

/// A degree of belief, or a mean.
#[pyclass(module = "batc", frozen, eq, from_py_object)]
#[derive(Clone, PartialEq)]
pub struct Estimate(pub batc::Estimate);

type EstimateFields = (String, f64, f64, bool, Option<f64>, Option<(f64, f64)>);

#[pymethods]
impl Estimate {
    #[new]
    #[pyo3(signature = (query, value, std_error, exact, sd=None, range=None))]
    fn new(
        query: String,
        value: f64,
        std_error: f64,
        exact: bool,
        sd: Option<f64>,
        range: Option<(f64, f64)>,
    ) -> Self {
        Self(batc::Estimate {
            query,
            value,
            range: range.map(|(low, high)| batc::Range { low, high }),
            std_error,
            sd,
            exact,
        })
    }

    /// The question's text.
    #[getter]
    fn query(&self) -> &str {
        &self.0.query
    }

    /// The probability or the mean. Under `one-of` there is none, unless the priors agree.
    #[getter]
    fn value(&self) -> PyResult<f64> {
        match self.0.range {
            Some(range) if range.low < range.high => Err(batc::Error::no_answer(format!(
                "under `one-of` the answer is the range {}; read `low` and `high`",
                self.__str__()
            )))
            .or_raise(),
            _ => Ok(self.0.value),
        }
    }

    /// The least value over the priors of `one-of`, or else the value.
    #[getter]
    fn low(&self) -> f64 {
        self.0.range.map_or(self.0.value, |it| it.low)
    }

    /// The greatest value over the priors of `one-of`, or else the value.
    #[getter]
    fn high(&self) -> f64 {
        self.0.range.map_or(self.0.value, |it| it.high)
    }

    /// The truth is within twice this of the value about 95 times in 100.
    #[getter]
    fn std_error(&self) -> f64 {
        self.0.std_error
    }

    /// For a mean, the belief's standard deviation.
    #[getter]
    fn sd(&self) -> Option<f64> {
        self.0.sd
    }

    /// Whether there is no sampling error.
    #[getter]
    fn exact(&self) -> bool {
        self.0.exact
    }

    fn __float__(&self) -> PyResult<f64> {
        self.value()
    }

    fn __str__(&self) -> String {
        batc::format_estimate(&self.0)
    }

    fn __repr__(&self) -> String {
        let words: Vec<&str> = self.0.query.split_whitespace().collect();
        format!("<Estimate {}: {}>", words.join(" "), self.__str__())
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> (Bound<'py, PyType>, EstimateFields) {
        let it = self.0.clone();
        let range = it.range.map(|range| (range.low, range.high));
        let fields = (it.query, it.value, it.std_error, it.exact, it.sd, range);
        (py.get_type::<Self>(), fields)
    }
}

/// A dict of these keys on the way out, and any object with these attributes on the way in.
#[derive(IntoPyObject, FromPyObject)]
pub struct Answer {
    series: Option<String>,
    results: Vec<Estimate>,
    log_evidence: f64,
    actions: usize,
    samples: u64,
    seed: u64,
    method: String,
    seconds: Seconds,
    warnings: Vec<String>,
}

#[derive(IntoPyObject, FromPyObject)]
struct Seconds {
    load: f64,
    compile: f64,
    run: f64,
}

impl From<batc::Answer> for Answer {
    fn from(answer: batc::Answer) -> Self {
        let batc::Seconds { load, compile, run } = answer.seconds;
        Self {
            series: answer.series,
            results: answer.results.into_iter().map(Estimate).collect(),
            log_evidence: answer.log_evidence,
            actions: answer.actions,
            samples: answer.samples,
            seed: answer.seed,
            method: answer.method,
            seconds: Seconds { load, compile, run },
            warnings: answer.warnings,
        }
    }
}

impl From<Answer> for batc::Answer {
    fn from(answer: Answer) -> Self {
        let Seconds { load, compile, run } = answer.seconds;
        Self {
            series: answer.series,
            results: answer.results.into_iter().map(|it| it.0).collect(),
            log_evidence: answer.log_evidence,
            actions: answer.actions,
            samples: answer.samples,
            seed: answer.seed,
            method: answer.method,
            seconds: batc::Seconds { load, compile, run },
            warnings: answer.warnings,
        }
    }
}

impl From<batc::Projection> for Answer {
    /// Being stuck and the reward become the last two results, so that they merge as others do.
    fn from(mut projection: batc::Projection) -> Self {
        let estimate = |query: &str, value, range, std_error| batc::Estimate {
            query: query.to_owned(),
            value,
            range,
            std_error,
            exact: std_error == 0.0,
            ..batc::Estimate::default()
        };
        projection.answer.results.extend([
            estimate(
                "stuck",
                projection.stuck,
                projection.stuck_range,
                projection.stuck_std_error,
            ),
            estimate(
                "expected reward",
                projection.expected_reward,
                projection.expected_reward_range,
                projection.expected_reward_std_error,
            ),
        ]);
        projection.answer.into()
    }
}

#[pyfunction]
pub fn merge(answers: Vec<Answer>) -> PyResult<Answer> {
    let answers: Vec<batc::Answer> = answers.into_iter().map(Into::into).collect();
    Ok(batc::merge(&answers).or_raise()?.into())
}
