//! Many exact answers, which can be read by the row or by the column.

use std::ops::Range;

use batc_infer::ExactAnswers;

use super::Row;

/// Consecutive answers in one series. They are exact, so they have no errors and no warnings.
pub struct Rows<'a> {
    pub(super) series: Option<&'a str>,
    pub(super) first_step: usize,
    pub(super) every: usize,
    pub(super) all: &'a mut ExactAnswers,
    pub(super) places: Range<usize>,
}

impl Rows<'_> {
    /// The value that names their history, when a table is split into several.
    pub fn series(&self) -> Option<&str> {
        self.series
    }

    /// The line or row of each.
    pub fn steps(&self) -> impl ExactSizeIterator<Item = usize> + use<> {
        let (first, every) = (self.first_step, self.every);
        (0..self.places.len()).map(move |it| first + it * every)
    }

    /// The values for the question at this position.
    pub fn values(&self, question: usize) -> impl Iterator<Item = f64> {
        self.all.values(self.places.clone(), question)
    }

    /// The standard deviations for the question at this position, or 0s for a degree of belief.
    pub fn sds(&self, question: usize) -> impl Iterator<Item = f64> {
        self.all.sds(self.places.clone(), question)
    }

    /// The log density of the readings up to each.
    pub fn log_evidences(&self) -> impl Iterator<Item = f64> {
        self.all.log_evidences(self.places.clone())
    }

    /// Gives each to `take`, up to its first error.
    pub fn try_for_each<E>(&mut self, mut take: impl FnMut(Row) -> Result<(), E>) -> Result<(), E> {
        for (step, place) in self.steps().zip(self.places.clone()) {
            take(Row {
                series: self.series,
                step,
                answer: self.all.take(place),
            })?;
        }
        Ok(())
    }
}
