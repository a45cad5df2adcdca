//! Answers as the rows of a table.

use super::{Row, Rows, Sink};
use crate::{Column, Error, Estimate, Query, Question};

/// The columns of a table of answers: `series` if there are several, `step`, some for each
/// question, and `log_evidence`.
///
/// A question's text heads its value. That text with ` sd` heads a mean's standard deviation, and
/// with ` std_error` the error. Under `one-of`, ` low` and ` high` stand in place of the value.
#[derive(Clone, Debug)]
pub struct Columns {
    names: Vec<String>,
    has_series: bool,
    /// What each question's columns hold, with the question's position.
    figures: Vec<(usize, Figure)>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Figure {
    Value,
    Low,
    High,
    Sd,
    StdError,
}

/// A number in a row.
#[derive(Clone, Copy, Debug)]
pub struct Measured {
    /// The number.
    pub value: f64,
    /// Differences below this mean nothing. It is 0 for an exact number.
    pub resolution: f64,
}

/// Every answer of a tracking.
#[derive(Clone, Debug, PartialEq)]
pub struct Track {
    /// Named as [`Columns`] says.
    pub columns: Vec<(String, Column)>,
    /// What a reader of the answers should know.
    pub warnings: Vec<String>,
}

impl Track {
    /// The column with this name.
    pub fn column(&self, name: &str) -> Option<&Column> {
        let named = self.columns.iter().find(|(own, _)| own == name);
        named.map(|(_, column)| column)
    }
}

impl Columns {
    pub(super) fn new(query: &Query, has_ranges: bool) -> Self {
        let has_series = query.history.by.is_some();
        let mut names: Vec<String> = has_series
            .then(|| "series".to_owned())
            .into_iter()
            .collect();
        names.push("step".to_owned());
        let mut figures = Vec::new();
        for (position, question) in query.questions.iter().enumerate() {
            for figure in Figure::all_for(question, has_ranges) {
                add_distinct(
                    &mut names,
                    format!("{}{}", question.text(), figure.suffix()),
                );
                figures.push((position, figure));
            }
        }
        add_distinct(&mut names, "log_evidence".to_owned());
        Self {
            names,
            has_series,
            figures,
        }
    }

    /// They all differ.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// The row's numbers after its step.
    pub fn numbers<'a>(&'a self, row: Row<'a>) -> impl Iterator<Item = Measured> + 'a {
        let answer = row.answer;
        let measure = |&(position, figure): &(usize, Figure)| Measured {
            value: figure.of(&answer.results[position]),
            resolution: 0.1 * answer.results[position].std_error,
        };
        self.figures.iter().map(measure).chain([Measured {
            value: answer.log_evidence,
            resolution: if answer.samples > 0 { 1e-3 } else { 0.0 },
        }])
    }
}

fn add_distinct(names: &mut Vec<String>, mut name: String) {
    while names.contains(&name) {
        name.push('_');
    }
    names.push(name);
}

impl Figure {
    fn all_for(question: &Question, has_ranges: bool) -> Vec<Self> {
        let mut all = match has_ranges {
            true => vec![Self::Low, Self::High],
            false => vec![Self::Value],
        };
        all.extend(matches!(question, Question::Expect(_)).then_some(Self::Sd));
        all.push(Self::StdError);
        all
    }

    fn suffix(self) -> &'static str {
        match self {
            Self::Value => "",
            Self::Low => " low",
            Self::High => " high",
            Self::Sd => " sd",
            Self::StdError => " std_error",
        }
    }

    fn of(self, estimate: &Estimate) -> f64 {
        match self {
            Self::Value => estimate.value,
            Self::Low => estimate.range.map_or(estimate.value, |it| it.low),
            Self::High => estimate.range.map_or(estimate.value, |it| it.high),
            Self::Sd => estimate.sd.unwrap_or(f64::NAN),
            Self::StdError => estimate.std_error,
        }
    }
}

/// Keeps every row.
pub(super) struct Collector {
    columns: Columns,
    series: Vec<String>,
    /// The steps, and then each of the row's numbers. A column may lack the 0s at its end, so that
    /// the errors of exact answers take no memory.
    numbers: Vec<Vec<f64>>,
    warnings: Vec<String>,
}

impl Collector {
    pub fn new(columns: Columns) -> Self {
        Self {
            numbers: vec![Vec::new(); columns.figures.len() + 2],
            columns,
            series: Vec::new(),
            warnings: Vec::new(),
        }
    }

    pub fn finish(self) -> Track {
        let series = self
            .columns
            .has_series
            .then_some(Column::Texts(self.series));
        let rows = self.numbers[0].len();
        let complete = |mut column: Vec<f64>| {
            if column.is_empty() {
                column = vec![0.0; rows];
            }
            column.resize(rows, 0.0);
            Column::Numbers(column)
        };
        let numbers = self.numbers.into_iter().map(complete);
        let names = self.columns.names.into_iter();
        Track {
            columns: names.zip(series.into_iter().chain(numbers)).collect(),
            warnings: self.warnings,
        }
    }
}

impl Sink for Collector {
    type Error = Error;

    fn row(&mut self, row: Row) -> Result<(), Error> {
        self.series.extend(row.series.map(str::to_owned));
        let values = self.columns.numbers(row).map(|it| it.value);
        let values = std::iter::once(row.step as f64).chain(values);
        let earlier = self.numbers[0].len();
        for (column, value) in self.numbers.iter_mut().zip(values) {
            column.resize(earlier, 0.0);
            column.push(value);
        }
        Ok(())
    }

    fn rows(&mut self, rows: Rows) -> Result<(), Error> {
        if let Some(name) = rows.series() {
            self.series.extend(rows.steps().map(|_| name.to_owned()));
        }
        let [steps, figures @ .., log_evidences] = self.numbers.as_mut_slice() else {
            return Ok(());
        };
        steps.extend(rows.steps().map(|it| it as f64));
        for (column, &(question, figure)) in figures.iter_mut().zip(&self.columns.figures) {
            match figure {
                Figure::Value | Figure::Low | Figure::High => column.extend(rows.values(question)),
                Figure::Sd => column.extend(rows.sds(question)),
                Figure::StdError => {}
            }
        }
        log_evidences.extend(rows.log_evidences());
        Ok(())
    }

    fn warn(&mut self, warning: &str) {
        self.warnings.push(warning.to_owned());
    }
}
