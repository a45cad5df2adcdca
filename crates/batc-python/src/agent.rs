//! A program that runs inside the user's control loop.

use std::sync::{Arc, Mutex, PoisonError};

use batc::{Error, Next};
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::belief::value;
use crate::waiting::wait_for;

/// A program that acts on belief, one action at a time. `Theory.agent` makes one.
#[pyclass(module = "batc", frozen)]
pub struct Agent(Arc<Mutex<batc::Agent>>);

#[pymethods]
impl Agent {
    /// The next action, without its readings, or None at the program's end. A program that is
    /// stuck raises `NoAnswer`.
    fn decide(&self, py: Python) -> PyResult<Option<String>> {
        self.with(py, |agent| match agent.decide()? {
            Next::Act { action, .. } => Ok(Some(action)),
            Next::End => Ok(None),
            Next::Stuck(why) => Err(Error::NoAnswer(why)),
        })
    }

    /// Says that the action was done, and gives its readings. None or NaN is a missing one.
    #[pyo3(signature = (*readings))]
    fn report(&self, py: Python, readings: &Bound<PyTuple>) -> PyResult<()> {
        let spelled = |reading| Ok(value(&reading)?.to_string());
        let texts = readings.iter().map(spelled).collect::<PyResult<Vec<_>>>()?;
        self.with(py, move |agent| {
            agent.report(&texts.iter().map(String::as_str).collect::<Vec<_>>())
        })
    }
}

impl Agent {
    pub fn new(agent: batc::Agent) -> Self {
        Self(Arc::new(Mutex::new(agent)))
    }

    fn with<T: Send + 'static>(
        &self,
        py: Python,
        work: impl FnOnce(&mut batc::Agent) -> Result<T, Error> + Send + 'static,
    ) -> PyResult<T> {
        let agent = Arc::clone(&self.0);
        wait_for(py, move |_| {
            work(&mut agent.lock().unwrap_or_else(PoisonError::into_inner))
        })
    }
}
