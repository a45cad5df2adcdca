//! Reading traces, in any of their three formats.

mod casing;
mod facts;
mod finish;
mod labels;
mod mention;
mod table;
mod trajectory;

use std::io::Read;

use batc_syntax::{Cell, Diagnostic, Source};
use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::column::{Code, Column, FALSE, TRUE, UNKNOWN};
use crate::log::Link;
use crate::vocabulary::{Parameter, Sort};
pub(crate) use finish::Marks;
use mention::{Argument, Mention};

/// The bytes at the start of a file by which its format is told.
const GLIMPSE: u64 = 1 << 16;
/// The most states times fluents that the traces may hold.
const MOST_VALUES: usize = 1_000_000_000;
/// The first code that stands for a name and not for a truth value.
const FIRST_NAME: usize = 2;

/// Traces, gathered from any number of files.
#[derive(Default)]
pub struct Traces {
    format: Option<Format>,
    names: IndexSet<String, FxBuildHasher>,
    arities: FxHashMap<String, usize>,
    fluents: IndexMap<Call, Recording, FxBuildHasher>,
    signatures: FxHashMap<String, Vec<Parameter>>,
    actions: IndexSet<Call, FxBuildHasher>,
    rows: usize,
    links: Vec<Link>,
    arguments: Vec<f64>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Format {
    Table,
    Trajectory,
    Facts,
}

/// A fluent or an action, with its objects.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Call {
    name: String,
    objects: Vec<Code>,
}

/// A fluent's values so far. The column may stop short of the last row.
struct Recording {
    column: Column,
    /// `None` until a value is known.
    sort: Option<Sort>,
    /// Whether it has turned out to hold remarks, which are not recorded.
    is_remarks: bool,
}

/// An action that has been entered, with the values of its real arguments.
#[derive(Clone)]
struct Deed {
    action: usize,
    arguments: Vec<f64>,
}

impl Traces {
    /// Adds a table, a trajectory or a file of `holds` facts, which messages call `name`.
    pub fn read(&mut self, name: &str, mut input: impl Read) -> Result<(), Diagnostic> {
        let mut glimpse = Vec::new();
        let glimpsed = input.by_ref().take(GLIMPSE).read_to_end(&mut glimpse);
        glimpsed.map_err(|error| Diagnostic::unreadable(name, &error))?;
        let format = format_of(Source::read(name, &glimpse[..])?.text());
        let is_trajectory = |format| format == Format::Trajectory;
        if self
            .format
            .is_some_and(|earlier| is_trajectory(earlier) != is_trajectory(format))
        {
            let message = format!("{name} is not in the format of the traces before it");
            return Err(
                Diagnostic::new(message).hint("trajectories cannot be mixed with tables or facts")
            );
        }
        self.format = Some(format);
        let input = glimpse.as_slice().chain(input);
        match format {
            Format::Table => table::read(self, name, input),
            Format::Trajectory => trajectory::read(self, &Source::read(name, input)?),
            Format::Facts => facts::read(self, &Source::read(name, input)?),
        }
    }

    /// The value of a fluent that a state does not mention.
    fn filler(&self) -> Code {
        if self.format == Some(Format::Trajectory) {
            FALSE
        } else {
            UNKNOWN
        }
    }

    fn code(&mut self, name: &str) -> Result<Code, Diagnostic> {
        let index = self
            .names
            .get_index_of(name)
            .unwrap_or_else(|| self.names.insert_full(name.to_owned()).0);
        let code = Code::try_from(index + FIRST_NAME)
            .ok()
            .filter(|&code| code != UNKNOWN);
        code.ok_or_else(|| {
            let most = usize::from(UNKNOWN) - FIRST_NAME;
            Diagnostic::new(format!(
                "the traces hold more than {most} objects and symbols"
            ))
            .hint("leave out any column of labels or times")
        })
    }

    /// The index of the fluent that `mention` names.
    fn fluent(&mut self, mention: Mention) -> Result<usize, Diagnostic> {
        let Mention { name, arguments } = mention;
        let found = arguments.len();
        let arity = *self.arities.entry(name.clone()).or_insert(found);
        if arity != found {
            return Err(wrong_count("fluent", &name, found, arity));
        }
        let objects = arguments
            .into_iter()
            .map(|argument| self.code(&argument.into_name()));
        let call = Call {
            name,
            objects: objects.collect::<Result<_, _>>()?,
        };
        let entry = self.fluents.entry(call);
        let index = entry.index();
        entry.or_insert(Recording {
            column: Column::Codes(Vec::new()),
            sort: None,
            is_remarks: false,
        });
        self.check_size()?;
        Ok(index)
    }

    fn deed(&mut self, mention: Mention) -> Result<Deed, Diagnostic> {
        self.check_signature(&mention)?;
        let mut call = Call {
            name: mention.name,
            objects: Vec::new(),
        };
        let mut arguments = Vec::new();
        for argument in mention.arguments {
            let (object, number) = match argument {
                Argument::Name(name) => (self.code(&name)?, f64::NAN),
                Argument::Number(number) => (UNKNOWN, number),
            };
            call.objects.push(object);
            arguments.push(number);
        }
        Ok(Deed {
            action: self.actions.insert_full(call).0,
            arguments,
        })
    }

    fn check_signature(&mut self, Mention { name, arguments }: &Mention) -> Result<(), Diagnostic> {
        let kind = |argument: &Argument| match argument {
            Argument::Name(_) => Parameter::Object,
            Argument::Number(_) => Parameter::Real,
        };
        let found: Vec<Parameter> = arguments.iter().map(kind).collect();
        let wanted = self
            .signatures
            .entry(name.clone())
            .or_insert_with(|| found.clone());
        if found.len() != wanted.len() {
            return Err(wrong_count("action", name, found.len(), wanted.len()));
        }
        match (0..found.len()).find(|&position| found[position] != wanted[position]) {
            Some(position) => {
                let number = position + 1;
                Err(Diagnostic::new(format!(
                    "argument {number} of `{name}` is sometimes an object and sometimes a number"
                )))
            }
            None => Ok(()),
        }
    }

    /// Starts a state, and returns its row.
    fn add_state(&mut self) -> Result<usize, Diagnostic> {
        self.rows += 1;
        self.check_size()?;
        Ok(self.rows - 1)
    }

    fn check_size(&self) -> Result<(), Diagnostic> {
        if self.rows.saturating_mul(self.fluents.len()) <= MOST_VALUES {
            return Ok(());
        }
        let (rows, fluents) = (self.rows, self.fluents.len());
        let message = format!("{rows} states of {fluents} fluents are more than a billion values");
        Err(Diagnostic::new(message).hint("learn from fewer or smaller traces"))
    }

    fn link(&mut self, from: usize, deed: &Deed, to: usize) {
        self.links.push(Link {
            from,
            to,
            action: deed.action,
            arguments: self.arguments.len(),
        });
        self.arguments.extend(&deed.arguments);
    }

    /// As [`Self::record`], for a column whose title says that it may hold remarks. Prose in it,
    /// words beside numbers, or a cell that cannot be read settles that.
    fn record_unless_remark(&mut self, fluent: usize, cell: Option<Cell>) {
        let is_prose = |cell: &Cell| matches!(cell, Cell::Word(word) if labels::is_phrase(word));
        let value = cell.filter(|it| !self.fluents[fluent].is_remarks && !is_prose(it));
        self.fluents[fluent].is_remarks = value.is_none_or(|it| self.record(fluent, &it).is_err());
    }

    /// Gives `fluent` a value in the latest state, unless it has one there already.
    #[inline]
    fn record(&mut self, fluent: usize, cell: &Cell) -> Result<(), Diagnostic> {
        let (sort, code, number) = match *cell {
            Cell::Missing => return Ok(()),
            Cell::Truth(false) | Cell::Number(0.0) => (Sort::Truth, FALSE, 0.0),
            Cell::Truth(true) | Cell::Number(1.0) => (Sort::Truth, TRUE, 1.0),
            Cell::Number(number) => (Sort::Number, UNKNOWN, number),
            // A spreadsheet's apostrophe and the language's quote both mark what follows as text.
            Cell::Word(ref word) => (
                Sort::Symbol,
                self.code(word.strip_prefix('\'').unwrap_or(word))?,
                f64::NAN,
            ),
        };
        let (row, filler) = (self.rows - 1, self.filler());
        if self.fluents[fluent].sort != Some(sort) {
            self.widen(fluent, sort)?;
        }
        let column = &mut self.fluents[fluent].column;
        if column.len() < row {
            column.pad(row, filler);
        }
        match column {
            _ if column.len() > row => {}
            Column::Codes(codes) => codes.push(code),
            Column::Numbers(numbers) => numbers.push(number),
        }
        Ok(())
    }

    fn widen(&mut self, fluent: usize, sort: Sort) -> Result<(), Diagnostic> {
        let Some((call, recording)) = self.fluents.get_index_mut(fluent) else {
            return Ok(());
        };
        recording.sort = Some(joint_sort(
            &call.name,
            recording.sort.unwrap_or(sort),
            sort,
        )?);
        if recording.sort == Some(Sort::Number) {
            recording.column.make_numeric();
        }
        Ok(())
    }
}

/// The sort of the fluent `name`, which has values of both sorts.
fn joint_sort(name: &str, one: Sort, other: Sort) -> Result<Sort, Diagnostic> {
    match (one, other) {
        _ if one == other => Ok(one),
        (Sort::Symbol, _) | (_, Sort::Symbol) => {
            let message = format!("`{name}` has both words and numbers or truth values");
            Err(Diagnostic::new(message).hint("leave a cell empty when its value is unknown"))
        }
        _ => Ok(Sort::Number),
    }
}

fn wrong_count(kind: &str, name: &str, found: usize, earlier: usize) -> Diagnostic {
    let arguments = if found == 1 { "argument" } else { "arguments" };
    Diagnostic::new(format!(
        "the {kind} `{name}` has {found} {arguments} here, but {earlier} before"
    ))
}

fn format_of(glimpse: &str) -> Format {
    let lines = glimpse.split(['\n', '\r']).map(str::trim);
    let mut lines = lines.filter(|line| !line.is_empty() && !line.starts_with(['%', ';']));
    let first: String = lines
        .next()
        .unwrap_or_default()
        .split_whitespace()
        .collect();
    let is_fact = first
        .trim_start_matches(facts::NEGATIONS)
        .starts_with("holds(");
    if first == "(" || first.starts_with("(:") {
        Format::Trajectory
    } else if is_fact || first.starts_with("/*") {
        Format::Facts
    } else {
        Format::Table
    }
}
