//! `batc._native`: the calls of the `batc` library, in Python's types. The package in
//! `python/batc` reads keyword arguments and dresses the results, and `_native.pyi` there
//! declares what is exported here.

mod agent;
mod answer;
mod belief;
mod errors;
mod inputs;
mod theory;
mod waiting;

use std::ffi::OsString;
use std::path::PathBuf;

use pyo3::prelude::*;
use serde::Serialize;

use errors::{BatcWarning, InputError, NoAnswer, OrRaise};
use inputs::Input;
use waiting::wait_for;

/// The layout of pickles. Raise it whenever what one holds changes.
const FORMAT: u32 = 1;

#[pymodule]
fn _native(module: &Bound<PyModule>) -> PyResult<()> {
    let py = module.py();
    module.add("VERSION", env!("CARGO_PKG_VERSION"))?;
    module.add("FORMAT", FORMAT)?;
    module.add("InputError", py.get_type::<InputError>())?;
    module.add("NoAnswer", py.get_type::<NoAnswer>())?;
    module.add("BatcWarning", py.get_type::<BatcWarning>())?;
    module.add_class::<agent::Agent>()?;
    module.add_class::<answer::Estimate>()?;
    module.add_class::<belief::Belief>()?;
    module.add_class::<theory::Theory>()?;
    module.add_function(wrap_pyfunction!(answer::merge, module)?)?;
    module.add_function(wrap_pyfunction!(belief::restore_belief, module)?)?;
    module.add_function(wrap_pyfunction!(check_format, module)?)?;
    module.add_function(wrap_pyfunction!(learn_actions, module)?)?;
    module.add_function(wrap_pyfunction!(learn_values, module)?)?;
    module.add_function(wrap_pyfunction!(read_source, module)?)?;
    module.add_function(wrap_pyfunction!(run_command, module)?)
}

#[pyfunction]
fn check_format(format: u32) -> PyResult<()> {
    if format != FORMAT {
        return Err(InputError::new_err(format!(
            "this pickle has format {format}, and this version of batc reads format {FORMAT}"
        )));
    }
    Ok(())
}

/// A file's name and text, as the command line reads them.
#[pyfunction]
fn read_source(py: Python, path: PathBuf) -> PyResult<(String, String)> {
    let source = py.detach(|| batc::read_source(&path)).or_raise()?;
    Ok((source.name().to_owned(), source.text().to_owned()))
}

#[pyfunction]
fn learn_actions(py: Python, traces: Vec<Input>) -> PyResult<String> {
    let traces = inputs::all(traces)?;
    json(&wait_for(py, move |_| batc::learn_actions(&traces))?)
}

#[pyfunction]
fn learn_values(py: Python, demonstrations: Vec<Input>) -> PyResult<String> {
    let demonstrations = inputs::all(demonstrations)?;
    json(&wait_for(py, move |_| batc::learn_values(&demonstrations))?)
}

#[pyfunction]
fn run_command(py: Python, arguments: Vec<OsString>) -> u8 {
    py.detach(|| batc::cli::run(arguments))
}

/// A small result, under the keys that the command line gives it.
fn json(result: &impl Serialize) -> PyResult<String> {
    serde_json::to_string(result).map_err(|error| NoAnswer::new_err(error.to_string()))
}
