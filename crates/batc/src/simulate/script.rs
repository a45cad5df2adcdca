//! Writing the actions that were done, with their readings.

use std::io::{self, Write};
use std::ops::Range;

use batc_syntax::{spell_name, write_number};
use batc_theory::{ActionId, Entry, Op, Printer, Sort, Theory};

use super::SimulationError;
use crate::Diagnostic;
use crate::table::TableWriter;

/// How a simulated plan is written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum LogFormat {
    /// As a plan, line for line.
    #[default]
    Plan,
    /// A row for each line, and a column for each argument. All lines have the same actions.
    Csv,
    /// For each line, an object whose `actions` are its actions' texts.
    Json,
}

/// One action as a plan writes it. Arguments that are never observed stay hidden.
#[derive(Default)]
pub struct Spelled {
    text: String,
    action: Option<ActionId>,
    /// The position of each observed argument, and its place in the text.
    arguments: Vec<(usize, Range<usize>)>,
}

pub struct Log<'a> {
    out: Out<'a>,
    /// The line so far: its actions, or in a table its arguments.
    words: Vec<String>,
    /// In a table, the names of the line's arguments so far, and of the first line's.
    names: Vec<String>,
    header: Option<Vec<String>>,
}

enum Out<'a> {
    Plan(&'a mut dyn Write),
    Json(&'a mut dyn Write),
    Table(Box<TableWriter<&'a mut dyn Write>>),
}

impl Spelled {
    pub fn text(&self) -> &str {
        &self.text
    }

    /// `readings` are the values of the entry's unobserved arguments.
    pub fn set(&mut self, theory: &mut Theory, entry: Entry, readings: &[f64]) {
        let action = theory.shape(entry.shape).call.action;
        self.action = Some(action);
        self.arguments.clear();
        self.text.clear();
        self.text.push('(');
        self.text.push_str(&spell_name(theory.action_name(action)));
        let parameters = &theory.action(action).parameters;
        let shown = parameters.iter().rposition(|it| !it.is_hidden);
        let mut readings = readings.iter().copied();
        for position in 0..shown.map_or(0, |last| last + 1) {
            let parameter = theory.action(action).parameters[position];
            let argument = theory.shape(entry.shape).call.arguments[position];
            let reading = (argument == parameter.variable).then(|| readings.next());
            self.text.push(' ');
            let start = self.text.len();
            match (reading.flatten(), theory.arena.op(argument)) {
                _ if parameter.is_hidden => {
                    self.text.push('_');
                    continue;
                }
                (Some(value), _) => self.push_value(theory, theory.sort_of(argument), value),
                (None, Op::Argument(index)) => {
                    let sort = theory.shape(entry.shape).sorts[index as usize];
                    self.push_value(theory, sort, entry.arguments[index as usize]);
                }
                (None, Op::Symbol(_)) => self.text.push_str(&theory.spell(argument)),
                (None, _) => {
                    let written = theory.replay(entry).arguments[position];
                    self.text += &format!("{:#}", Printer::new(theory).tree(written));
                }
            }
            self.arguments.push((position, start..self.text.len()));
        }
        self.text.push(')');
    }

    fn push_value(&mut self, theory: &Theory, sort: Sort, value: f64) {
        match sort {
            Sort::Real => write_number(&mut self.text, value),
            Sort::Truth => self.text.push_str(if value == 0.0 { "#f" } else { "#t" }),
            Sort::Symbol => {
                let name = &theory.vocabulary.symbols[value as usize];
                self.text.push_str(&spell_name(name));
            }
        }
    }
}

impl<'a> Log<'a> {
    pub fn new(format: LogFormat, out: &'a mut dyn Write) -> Self {
        Self {
            out: match format {
                LogFormat::Plan => Out::Plan(out),
                LogFormat::Json => Out::Json(out),
                LogFormat::Csv => Out::Table(Box::new(TableWriter::new(out))),
            },
            words: Vec::new(),
            names: Vec::new(),
            header: None,
        }
    }

    pub fn add(&mut self, theory: &Theory, spelled: &Spelled) {
        let (Out::Table(_), Some(action)) = (&self.out, spelled.action) else {
            return self.words.push(spelled.text.clone());
        };
        for (position, place) in &spelled.arguments {
            let name = theory.spell(theory.action(action).parameters[*position].variable);
            let mut distinct = name.clone();
            for count in 2.. {
                if !self.names.contains(&distinct) {
                    break;
                }
                distinct = format!("{name}{count}");
            }
            self.names.push(distinct);
            self.words.push(spelled.text[place.clone()].to_owned());
        }
    }

    pub fn end_line(&mut self) -> Result<(), SimulationError> {
        match &mut self.out {
            Out::Plan(out) if self.words.is_empty() => writeln!(out, "()")?,
            Out::Plan(out) => writeln!(out, "{}", self.words.join(" "))?,
            Out::Json(out) => writeln!(out, "{}", serde_json::json!({ "actions": self.words }))?,
            Out::Table(table) => {
                if self.names.is_empty() || self.header.as_ref().is_some_and(|it| *it != self.names)
                {
                    let message =
                        "in a table, every line of the plan must have the same arguments, and some";
                    return Err(Diagnostic::new(message)
                        .hint("leave out `--csv` to get a plan")
                        .into());
                }
                if self.header.is_none() {
                    table.row_of(self.names.iter().map(String::as_str))?;
                    self.header = Some(self.names.clone());
                }
                table.row_of(self.words.iter().map(String::as_str))?;
            }
        }
        self.words.clear();
        self.names.clear();
        Ok(())
    }

    pub fn flush(&mut self) -> io::Result<()> {
        match &mut self.out {
            Out::Plan(out) | Out::Json(out) => out.flush(),
            Out::Table(table) => table.flush(),
        }
    }
}
