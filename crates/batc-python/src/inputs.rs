//! What `python/batc/_options.py` makes of keyword arguments, in the library's types.

use std::path::PathBuf;

use batc::{Effort, Frame, Method, Question, Watch};
use indexmap::IndexSet;
use numpy::{IntoPyArray, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use rustc_hash::FxBuildHasher;

use crate::errors::OrRaise;

#[derive(FromPyObject)]
pub enum Input<'py> {
    Text { name: String, text: String },
    Table { columns: Vec<(String, Cells<'py>)> },
    File(PathBuf),
}

#[derive(FromPyObject)]
pub enum Cells<'py> {
    Numbers(PyReadonlyArray1<'py, f64>),
    Truths(PyReadonlyArray1<'py, bool>),
    Texts(Vec<String>),
}

#[derive(FromPyObject)]
pub struct History<'py> {
    input: Option<Input<'py>>,
    row: Option<String>,
    by: Option<String>,
}

#[derive(FromPyObject)]
pub struct Sampling {
    samples: Option<u64>,
    tolerance: Option<f64>,
    may_fold: bool,
    independent: bool,
    seed: u64,
    threads: Option<usize>,
}

#[derive(FromPyObject)]
pub struct Asked {
    is_test: bool,
    text: String,
}

#[derive(FromPyObject)]
pub struct Query<'py> {
    history: History<'py>,
    questions: Vec<Asked>,
    sampling: Sampling,
}

#[derive(FromPyObject)]
pub struct Outlook {
    horizon: Option<u64>,
    discount: f64,
}

impl Input<'_> {
    /// Arrays are copied, since other threads may change them once the GIL is released.
    pub fn owned(self) -> PyResult<batc::Input> {
        Ok(match self {
            Self::Text { name, text } => batc::Input::Text { name, text },
            Self::File(path) => batc::History::file(path).input,
            Self::Table { columns } => {
                let owned = |(name, cells): (String, Cells)| (name, cells.owned());
                batc::Input::Frame(Frame::new(columns.into_iter().map(owned)).or_raise()?)
            }
        })
    }
}

pub fn all(inputs: Vec<Input>) -> PyResult<Vec<batc::Input>> {
    inputs.into_iter().map(Input::owned).collect()
}

impl Cells<'_> {
    fn owned(self) -> batc::Column {
        match self {
            Self::Numbers(cells) => batc::Column::Numbers(cells.as_array().to_vec()),
            Self::Truths(cells) => batc::Column::Truths(cells.as_array().to_vec()),
            Self::Texts(cells) => batc::Column::Texts(cells),
        }
    }
}

impl History<'_> {
    pub fn owned(self) -> PyResult<batc::History> {
        Ok(batc::History {
            input: self
                .input
                .map(Input::owned)
                .transpose()?
                .unwrap_or_default(),
            row: self.row,
            by: self.by,
        })
    }
}

impl Sampling {
    pub fn watched(&self, watch: Watch) -> batc::Sampling {
        let effort = self.samples.map(Effort::Samples);
        let effort = effort.or(self.tolerance.map(Effort::Tolerance));
        batc::Sampling {
            effort: effort.unwrap_or_default(),
            method: match self.may_fold {
                true => Method::Auto,
                false => Method::Sample,
            },
            independent: self.independent,
            seed: self.seed,
            threads: self.threads,
            watch,
        }
    }
}

impl Query<'_> {
    /// The query, once it is given the watch that can stop it.
    pub fn owned(self) -> PyResult<impl FnOnce(Watch) -> batc::Query + Send + use<>> {
        let question = |Asked { is_test, text }| match is_test {
            true => Question::Bel(text),
            false => Question::Expect(text),
        };
        let questions = self.questions.into_iter().map(question).collect();
        let (history, sampling) = (self.history.owned()?, self.sampling);
        Ok(move |watch| batc::Query {
            history,
            questions,
            sampling: sampling.watched(watch),
        })
    }
}

impl From<Outlook> for batc::Outlook {
    fn from(Outlook { horizon, discount }: Outlook) -> Self {
        Self { horizon, discount }
    }
}

/// A dict of NumPy arrays, which take over the columns' memory.
pub fn arrays(py: Python, columns: Vec<(String, batc::Column)>) -> PyResult<Bound<PyDict>> {
    let arrays = PyDict::new(py);
    for (name, column) in columns {
        let array = match column {
            batc::Column::Numbers(cells) => cells.into_pyarray(py).into_any(),
            batc::Column::Truths(cells) => cells.into_pyarray(py).into_any(),
            batc::Column::Texts(cells) => text_array(py, &cells)?,
        };
        arrays.set_item(name, array)?;
    }
    Ok(arrays)
}

/// A column has few distinct texts, so only those become Python's strings.
fn text_array<'py>(py: Python<'py>, cells: &[String]) -> PyResult<Bound<'py, PyAny>> {
    let mut distinct = IndexSet::<&str, FxBuildHasher>::default();
    let places = cells.iter().map(|cell| distinct.insert_full(cell).0 as i64);
    let places = Vec::from_iter(places).into_pyarray(py);
    let texts = (Vec::from_iter(distinct), "U");
    let texts = py.import("numpy")?.call_method1("array", texts)?;
    texts.get_item(places)
}
