//! The library's errors and warnings, as Python's.

use std::ffi::CString;

use batc::Error;
use pyo3::create_exception;
use pyo3::exceptions::{PyKeyboardInterrupt, PyRuntimeError, PyUserWarning, PyValueError};
use pyo3::prelude::*;

create_exception!(
    batc,
    InputError,
    PyValueError,
    "A missing file, a mistake in one, or a value that is out of range."
);
create_exception!(
    batc,
    NoAnswer,
    PyRuntimeError,
    "The input is sound, but no answer can be trusted."
);
create_exception!(
    batc,
    BatcWarning,
    PyUserWarning,
    "Something that a reader of the answer should know."
);

pub fn exception(error: Error) -> PyErr {
    match error {
        Error::Input(_) => InputError::new_err(error.to_string()),
        Error::NoAnswer(_) => NoAnswer::new_err(error.to_string()),
        Error::Interrupted => PyKeyboardInterrupt::new_err(()),
    }
}

pub trait OrRaise<T> {
    fn or_raise(self) -> PyResult<T>;
}

impl<T, E: Into<Error>> OrRaise<T> for Result<T, E> {
    fn or_raise(self) -> PyResult<T> {
        self.map_err(|error| exception(error.into()))
    }
}

pub fn warn(py: Python, warning: &str) -> PyResult<()> {
    PyErr::warn(
        py,
        &py.get_type::<BatcWarning>(),
        &CString::new(warning)?,
        1,
    )
}
