//! The online belief. Its calls sit in users' inner loops, so no Python wraps them.

use batc::{Error, Question, Value};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyFloat, PyString, PyTuple};

use crate::answer::Estimate;
use crate::errors::{InputError, OrRaise, warn};
use crate::inputs::arrays;
use crate::waiting::wait_for;
use crate::{FORMAT, check_format};

/// With up to this many samples, one action ends too soon for Ctrl-C to matter.
const BRIEF_UP_TO: u64 = 1 << 18;
/// The most worlds that are drawn at once.
const MOST_DRAWS: i64 = 1 << 27;

/// A pickle's format, and its contents.
type Saved = (u32, Vec<u8>);

/// What is believed now, kept up to date one action at a time. `Theory.belief` makes one.
#[pyclass(module = "batc")]
#[derive(Clone)]
pub struct Belief(pub batc::Belief);

#[pymethods]
impl Belief {
    /// Takes in one action. None or NaN is a missing reading. After an error the belief is as it
    /// was.
    #[pyo3(name = "do", signature = (action, /, *arguments))]
    fn act(&mut self, py: Python, action: &str, arguments: &Bound<PyTuple>) -> PyResult<()> {
        let values = arguments.iter().map(|it| value(&it));
        let values = values.collect::<PyResult<Vec<_>>>()?;
        if self.is_large() {
            let action = action.to_owned();
            return self.at_length(py, move |belief| belief.act(&action, &values));
        }
        self.briefly(py, |belief| belief.act(action, &values))
    }

    /// Takes in actions as a plan writes them. After an error the belief is as it was.
    fn follow(&mut self, py: Python, plan: String) -> PyResult<()> {
        self.at_length(py, move |belief| belief.follow(&plan))
    }

    /// The probability of a test. Each text is compiled once.
    fn bel(&mut self, py: Python, test: String) -> PyResult<Estimate> {
        self.estimate(py, Question::Bel(test))
    }

    /// The mean and standard deviation of a number. Each text is compiled once.
    fn expect(&mut self, py: Python, number: String) -> PyResult<Estimate> {
        self.estimate(py, Question::Expect(number))
    }

    /// Each fluent's values in `count` worlds drawn from the belief.
    fn draw<'py>(&mut self, py: Python<'py>, count: i64) -> PyResult<Bound<'py, PyDict>> {
        if !(0..=MOST_DRAWS).contains(&count) {
            let message = format!("count must be from 0 to {MOST_DRAWS}, not {count}");
            return Err(InputError::new_err(message));
        }
        let draw = move |belief: &mut batc::Belief| belief.draw(count as usize);
        arrays(py, self.at_length(py, draw)?)
    }

    /// The log density of the readings so far.
    #[getter]
    fn log_evidence(&mut self, py: Python) -> PyResult<f64> {
        Ok(self.briefly(py, |belief| belief.ask(&[]))?.log_evidence)
    }

    /// How many actions it has taken in.
    #[getter]
    fn actions(&self) -> usize {
        self.0.actions()
    }

    /// A belief that goes its own way from here.
    fn copy(&self) -> Self {
        self.clone()
    }

    fn __copy__(&self) -> Self {
        self.clone()
    }

    fn __deepcopy__(&self, _memo: &Bound<PyAny>) -> Self {
        self.clone()
    }

    fn __repr__(&self) -> String {
        let form = match self.0.is_sampled() {
            true => format!("{} samples", self.0.samples()),
            false => "exact".to_owned(),
        };
        let actions = self.0.actions();
        let plural = if actions == 1 { "" } else { "s" };
        format!("<Belief after {actions} action{plural}, {form}>")
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyAny>, Saved)> {
        let restore = py.import("batc._native")?.getattr("restore_belief")?;
        let bytes = py.detach(|| self.0.to_bytes()).or_raise()?;
        Ok((restore, (FORMAT, bytes)))
    }
}

impl Belief {
    fn estimate(&mut self, py: Python, question: Question) -> PyResult<Estimate> {
        let ask = move |belief: &mut batc::Belief| belief.ask(&[question]);
        let mut answer = match self.is_large() {
            true => self.at_length(py, ask)?,
            false => self.briefly(py, ask)?,
        };
        answer.warnings.iter().try_for_each(|it| warn(py, it))?;
        Ok(Estimate(answer.results.swap_remove(0)))
    }

    fn is_large(&self) -> bool {
        self.0.samples() > BRIEF_UP_TO
    }

    /// An exact step takes less time than winning the GIL back can, so it keeps it.
    fn briefly<T: Send>(
        &mut self,
        py: Python,
        work: impl FnOnce(&mut batc::Belief) -> Result<T, Error> + Send,
    ) -> PyResult<T> {
        match self.0.is_sampled() {
            true => py.detach(|| work(&mut self.0)).or_raise(),
            false => work(&mut self.0).or_raise(),
        }
    }

    /// The work is done on a copy, so that Ctrl-C leaves the belief as it was.
    fn at_length<T: Send + 'static>(
        &mut self,
        py: Python,
        work: impl FnOnce(&mut batc::Belief) -> Result<T, Error> + Send + 'static,
    ) -> PyResult<T> {
        let mut copy = self.0.clone();
        let result;
        (result, self.0) = wait_for(py, move |watch| {
            copy.set_watch(watch);
            Ok((work(&mut copy)?, copy))
        })?;
        Ok(result)
    }
}

pub fn value(argument: &Bound<PyAny>) -> PyResult<Value> {
    if let Ok(number) = argument.cast::<PyFloat>() {
        return Ok(number.value().into());
    }
    if argument.is_none() {
        return Ok(Value::Missing);
    }
    if let Ok(word) = argument.cast::<PyString>() {
        return Ok(word.to_str()?.into());
    }
    // Truth values would pass for numbers too.
    if let Ok(truth) = argument.extract::<bool>() {
        return Ok(truth.into());
    }
    argument.extract().map(Value::Number).map_err(|_| {
        PyTypeError::new_err(format!(
            "an argument is a number, a truth value, a name or None, not {argument:?}"
        ))
    })
}

#[pyfunction]
pub fn restore_belief(py: Python, format: u32, bytes: &[u8]) -> PyResult<Belief> {
    check_format(format)?;
    let belief = py.detach(|| batc::Belief::from_bytes(bytes));
    belief.map(Belief).or_raise()
}
