//! Where a history or a theory comes from. Only here are they opened.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use batc_syntax::{Diagnostic, Source};
use batc_theory::{Frame, Medium, Record, Recorded};

/// What has happened: a plan, or a table with the actions that each row stands for.
/// The default is the empty plan.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct History {
    /// Where the plan or the table is.
    pub input: Input,
    /// The actions of a row, as `--row` gives them. With these, the input is a table.
    pub row: Option<String>,
    /// The column whose values tell separate histories apart.
    pub by: Option<String>,
}

/// Where a plan or a table is.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Input {
    /// No actions.
    #[default]
    Empty,
    /// Text in memory, and what messages call it.
    Text {
        /// Such as a file's name.
        name: String,
        /// The plan or the table.
        text: String,
    },
    /// A file, which is read as it is needed.
    File(PathBuf),
    /// The standard input, which is read as it arrives.
    Stdin,
    /// A table in memory.
    Frame(Frame),
}

impl Input {
    /// What messages call it, and its bytes. A frame's are those of a CSV file.
    pub fn open(&self) -> Result<(String, Box<dyn Read + '_>), Diagnostic> {
        Ok(match self {
            Self::Empty => (String::new(), Box::new(io::empty())),
            Self::Text { name, text } => (name.clone(), Box::new(text.as_bytes())),
            Self::Stdin => ("stdin".to_owned(), Box::new(io::stdin())),
            Self::File(path) => {
                let name = path.display().to_string();
                let file =
                    File::open(path).map_err(|error| Diagnostic::unreadable(&name, &error))?;
                (name, Box::new(file))
            }
            Self::Frame(frame) => (
                "the table".to_owned(),
                Box::new(io::Cursor::new(frame.to_csv()?)),
            ),
        })
    }
}

impl History {
    /// Actions written out, as `--after` gives them.
    pub fn text(actions: impl Into<String>) -> Self {
        let (name, text) = ("--after".to_owned(), actions.into());
        Input::Text { name, text }.into()
    }

    /// A file, as `--plan` gives it: `-` is the standard input.
    pub fn file(path: impl AsRef<Path>) -> Self {
        match path.as_ref() {
            path if path == Path::new("-") => Input::Stdin.into(),
            path => Input::File(path.to_owned()).into(),
        }
    }

    /// A table in memory, each of whose rows stands for the actions `row`.
    pub fn frame(frame: Frame, row: impl Into<String>) -> Self {
        Self::from(Input::Frame(frame)).with_row(row)
    }

    /// Takes the input for a table, each of whose rows stands for these actions.
    #[must_use]
    pub fn with_row(self, actions: impl Into<String>) -> Self {
        Self {
            row: Some(actions.into()),
            ..self
        }
    }

    /// Takes the rows with each value in `column` for a separate history.
    #[must_use]
    pub fn split_by(self, column: impl Into<String>) -> Self {
        Self {
            by: Some(column.into()),
            ..self
        }
    }
}

impl From<Input> for History {
    fn from(input: Input) -> Self {
        Self {
            input,
            row: None,
            by: None,
        }
    }
}

impl Recorded for History {
    fn record(&self) -> Result<Record<'_>, Diagnostic> {
        let medium = match &self.input {
            Input::Empty => Medium::Empty,
            Input::Frame(frame) => Medium::Frame(frame),
            other => {
                let (name, input) = other.open()?;
                Medium::Bytes { name, input }
            }
        };
        Ok(Record {
            medium,
            row: self.row.as_deref(),
            by: self.by.as_deref(),
        })
    }
}

/// Reads a file in UTF-8, or in UTF-16 with a byte-order mark.
pub fn read_source(path: &Path) -> Result<Arc<Source>, Diagnostic> {
    let file = Input::File(path.to_owned());
    let (name, bytes) = file.open()?;
    Source::read(&name, bytes)
}
