//! The values of one fluent, over many states.
//!
//! Every value reads as an `f64`: a number as itself, a truth value as 0 or 1, a symbol as its
//! code, and an unknown value as NaN.

/// A truth value or a symbol, by its place in the vocabulary's names.
pub(crate) type Code = u16;

pub(crate) const FALSE: Code = 0;
pub(crate) const TRUE: Code = 1;
pub(crate) const UNKNOWN: Code = Code::MAX;

/// The value that `code` stands for.
#[inline]
pub(crate) fn value_of(code: Code) -> f64 {
    if code == UNKNOWN {
        f64::NAN
    } else {
        f64::from(code)
    }
}

/// Whether two values are both known and differ.
#[inline]
pub(crate) fn differ(left: f64, right: f64) -> bool {
    left.partial_cmp(&right).is_some_and(|order| order.is_ne())
}

#[derive(Clone, Debug)]
pub(crate) enum Column {
    Codes(Vec<Code>),
    Numbers(Vec<f64>),
}

impl Column {
    pub fn len(&self) -> usize {
        match self {
            Column::Codes(codes) => codes.len(),
            Column::Numbers(numbers) => numbers.len(),
        }
    }

    #[inline]
    pub fn get(&self, row: usize) -> f64 {
        match self {
            Column::Codes(codes) => value_of(codes[row]),
            Column::Numbers(numbers) => numbers[row],
        }
    }

    pub fn copy(&mut self, from: usize, to: usize) {
        match self {
            Column::Codes(codes) => codes[to] = codes[from],
            Column::Numbers(numbers) => numbers[to] = numbers[from],
        }
    }

    /// Lengthens the column to `rows` with `filler`.
    pub fn pad(&mut self, rows: usize, filler: Code) {
        let rows = rows.max(self.len());
        match self {
            Column::Codes(codes) => codes.resize(rows, filler),
            Column::Numbers(numbers) => numbers.resize(rows, value_of(filler)),
        }
    }

    /// The column's values at `rows`, in that order.
    pub fn gather(&self, rows: &[usize]) -> Column {
        match self {
            Column::Codes(codes) => Column::Codes(rows.iter().map(|&row| codes[row]).collect()),
            Column::Numbers(all) => Column::Numbers(rows.iter().map(|&row| all[row]).collect()),
        }
    }

    /// Turns truth values into 0 and 1.
    pub fn make_numeric(&mut self) {
        if let Column::Codes(codes) = self {
            *self = Column::Numbers(codes.iter().copied().map(value_of).collect());
        }
    }

    pub fn has_unknown(&self) -> bool {
        match self {
            Column::Codes(codes) => codes.contains(&UNKNOWN),
            Column::Numbers(numbers) => numbers.iter().any(|number| number.is_nan()),
        }
    }
}
