//! Reading a history as it arrives.

use std::cell::{RefCell, RefMut};
use std::io::{self, Read};
use std::ops::DerefMut;

use batc_syntax::{Diagnostic, PlanReader, TableReader, find_column, unknown_column};
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::frame::FrameRow;
use super::row::{Cells, ROW_HINT, Script};
use super::{Frame, Medium, Record, Recorded, Series};
use crate::{Tape, Theory};

/// A history, read a line or a row at a time. It never waits for more than the one it returns.
pub struct HistoryReader<'a>(Lines<'a>);

enum Lines<'a> {
    Plan(Box<PlanReader<'a>>),
    Table(Box<TableReader<'a>>, Rows),
    /// With the index of the next row.
    Frame(&'a Frame, usize, Rows),
}

/// What a table's rows mean.
struct Rows {
    script: Script,
    by: Option<usize>,
    series: IndexSet<String, FxBuildHasher>,
}

impl<'a> HistoryReader<'a> {
    /// Opens the input, and reads a table as far as its header.
    pub fn open(theory: &mut Theory, history: &'a impl Recorded) -> Result<Self, Diagnostic> {
        Self::open_with(theory, history, || Ok(()))
    }

    /// Like [`open`](Self::open). `before_waiting` is called whenever the input in hand has run
    /// out, so a caller that flushes its answers there never keeps a pipe waiting for one.
    /// If it fails, so does the reading.
    pub fn open_with(
        theory: &mut Theory,
        history: &'a impl Recorded,
        before_waiting: impl FnMut() -> io::Result<()> + 'a,
    ) -> Result<Self, Diagnostic> {
        Self::of(theory, history.record()?, before_waiting)
    }

    pub(super) fn of(
        theory: &mut Theory,
        Record { medium, row, by }: Record<'a>,
        before_waiting: impl FnMut() -> io::Result<()> + 'a,
    ) -> Result<Self, Diagnostic> {
        let script = row.map(|row| Script::new(theory, row)).transpose()?;
        let (name, input): (_, Box<dyn Read>) = match medium {
            Medium::Empty if script.is_some() => return Err(no_table()),
            Medium::Empty => (String::new(), Box::new(io::empty())),
            Medium::Bytes { name, input } => (name, input),
            Medium::Frame(frame) => {
                let script = script.ok_or_else(no_row)?;
                let rows = Rows::new(theory, script, by, "the table", frame.names())?;
                return Ok(Self(Lines::Frame(frame, 0, rows)));
            }
        };
        let input = Announced {
            input,
            before_waiting,
        };
        match script {
            Some(script) => Self::open_table(theory, script, by, &name, input),
            None if by.is_some() => Err(no_row()),
            None => Ok(Self(Lines::Plan(Box::new(PlanReader::new(&name, input))))),
        }
    }

    fn open_table(
        theory: &mut Theory,
        script: Script,
        by: Option<&str>,
        name: &str,
        input: impl Read + 'a,
    ) -> Result<Self, Diagnostic> {
        let needed: Vec<&str> = script.needed_columns().chain(by).collect();
        let optional: Vec<&str> = script.optional_columns().collect();
        let table = TableReader::with_optional(name, input, &needed, &optional)?;
        let rows = Rows::new(theory, script, by, name, table.columns())
            .map_err(|fault| fault.or_at(table.header_span()))?;
        Ok(Self(Lines::Table(Box::new(table), rows)))
    }

    /// Appends the next row, or the next line that holds actions or `()`, and gives the number of
    /// its series. They count from 0 in order of first appearance. `None` is the end.
    ///
    /// A mistake leaves the tape as it was.
    pub fn read_line(
        &mut self,
        theory: &mut Theory,
        tape: &mut Tape,
    ) -> Result<Option<usize>, Diagnostic> {
        let theory = RefCell::new(theory);
        self.read_line_borrowing(|| lend(&theory), tape)
    }

    /// Like [`read_line`](Self::read_line), but it never holds the theory while it waits, so
    /// `before_waiting` may use it.
    pub fn read_line_borrowing<T: DerefMut<Target = Theory>>(
        &mut self,
        theory: impl Fn() -> T,
        tape: &mut Tape,
    ) -> Result<Option<usize>, Diagnostic> {
        let (actions, arguments) = (tape.shapes.len(), tape.arguments.len());
        self.append_line(theory, |_| tape).inspect_err(|_| {
            tape.shapes.truncate(actions);
            tape.arguments.truncate(arguments);
        })
    }

    /// Appends some of the next rows of a frame that has one series, and gives their count, which
    /// may be 0 before the end. They have the same actions, and differ only in their numbers.
    #[inline]
    pub fn read_alike(&mut self, tape: &mut Tape) -> usize {
        /// So many that the cost of a call is lost, and so few that they stay in the cache.
        const MOST: usize = 256;
        let Lines::Frame(frame, next, rows @ Rows { by: None, .. }) = &mut self.0 else {
            return 0;
        };
        let ahead = *next..frame.row_count().min(*next + MOST);
        let count = rows.script.run_plain(frame, ahead, tape);
        *next += count;
        count
    }

    /// The value that a series has in the column that tells them apart, if there is such a column.
    pub fn series_name(&self, series: usize) -> Option<&str> {
        self.rows()?.series.get_index(series).map(String::as_str)
    }

    pub(super) fn read_all(mut self, theory: &mut Theory) -> Result<Vec<Series>, Diagnostic> {
        let is_split = self.rows().is_some_and(|rows| rows.by.is_some());
        let mut tapes = vec![Tape::default(); usize::from(!is_split)];
        if let Lines::Plan(plan) = &mut self.0 {
            theory.read_rest(plan, &mut tapes[0])?;
        }
        let theory = RefCell::new(theory);
        while self
            .append_line(|| lend(&theory), |series| tape_of(&mut tapes, series))?
            .is_some()
        {
            while self.read_alike(&mut tapes[0]) > 0 {}
        }
        let named = |(series, tape)| Series {
            name: self.series_name(series).map(str::to_owned),
            tape,
        };
        Ok(tapes.into_iter().enumerate().map(named).collect())
    }

    fn rows(&self) -> Option<&Rows> {
        match &self.0 {
            Lines::Plan(_) => None,
            Lines::Table(_, rows) | Lines::Frame(_, _, rows) => Some(rows),
        }
    }

    #[inline]
    fn append_line<'t, T: DerefMut<Target = Theory>>(
        &mut self,
        theory: impl Fn() -> T,
        tape_of: impl FnOnce(usize) -> &'t mut Tape,
    ) -> Result<Option<usize>, Diagnostic> {
        match &mut self.0 {
            Lines::Plan(plan) => Ok(super::read_line(theory, plan, tape_of(0))?.then_some(0)),
            Lines::Table(table, rows) => {
                let row = table.next_row()?;
                row.map(|row| rows.append(&mut theory(), &row, tape_of))
                    .transpose()
            }
            Lines::Frame(frame, next, _) if *next == frame.row_count() => Ok(None),
            Lines::Frame(frame, next, rows) => {
                let row = FrameRow {
                    frame,
                    index: *next,
                };
                *next += 1;
                rows.append(&mut theory(), &row, tape_of).map(Some)
            }
        }
    }
}

fn lend<'t>(theory: &'t RefCell<&mut Theory>) -> RefMut<'t, Theory> {
    RefMut::map(theory.borrow_mut(), |it| &mut **it)
}

fn tape_of(tapes: &mut Vec<Tape>, series: usize) -> &mut Tape {
    if series == tapes.len() {
        tapes.push(Tape::default());
    }
    &mut tapes[series]
}

impl Rows {
    fn new(
        theory: &mut Theory,
        mut script: Script,
        by: Option<&str>,
        table: &str,
        columns: &[String],
    ) -> Result<Self, Diagnostic> {
        let column = |name: &str| {
            find_column(columns, name)?.ok_or_else(|| unknown_column(table, name, columns))
        };
        for name in script.needed_columns() {
            column(name)?;
        }
        script.bind(theory, columns)?;
        Ok(Self {
            script,
            by: by.map(column).transpose()?,
            series: IndexSet::default(),
        })
    }

    #[inline]
    fn append<'t>(
        &mut self,
        theory: &mut Theory,
        row: &impl Cells,
        tape_of: impl FnOnce(usize) -> &'t mut Tape,
    ) -> Result<usize, Diagnostic> {
        let series = self
            .by
            .map_or(Ok(0), |column| self.series_of(row, column))?;
        self.script.run(theory, row, tape_of(series))?;
        Ok(series)
    }

    fn series_of(&mut self, row: &impl Cells, column: usize) -> Result<usize, Diagnostic> {
        let name = row.text(column)?;
        if name.is_empty() {
            let fault = row.fault(Some(column), "this row's series has no name".to_owned());
            return Err(fault.hint("fill in the column of `--by` in every row"));
        }
        let known = self.series.get_index_of(&*name);
        Ok(known.unwrap_or_else(|| self.series.insert_full(name.into_owned()).0))
    }
}

fn no_row() -> Diagnostic {
    Diagnostic::new("a table needs `--row`, the actions that each of its rows stands for")
        .hint(ROW_HINT)
}

fn no_table() -> Diagnostic {
    Diagnostic::new("`--row` needs a table").hint("name its file with `--plan`")
}

/// Input that says when it is about to be read.
struct Announced<R, F> {
    input: R,
    before_waiting: F,
}

impl<R: Read, F: FnMut() -> io::Result<()>> Read for Announced<R, F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        (self.before_waiting)()?;
        self.input.read(buffer)
    }
}
