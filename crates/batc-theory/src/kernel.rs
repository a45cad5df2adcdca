//! The form that machine code is made from.

use crate::{Cell, Expr};

/// A step laid out in memory: stores that all happen at once, from the old contents.
///
/// Values hold only constants, [`Op::Argument`], [`Op::Cell`], [`Op::Noise`], [`Op::Call`],
/// [`Op::Cdf`], [`Op::Draw`], [`Op::AtScore`] and [`Op::Settle`]. A value stored in a scalar reads
/// no column and no noise.
///
/// [`Op::Argument`]: crate::Op::Argument
/// [`Op::Cell`]: crate::Op::Cell
/// [`Op::Noise`]: crate::Op::Noise
/// [`Op::Call`]: crate::Op::Call
/// [`Op::Cdf`]: crate::Op::Cdf
/// [`Op::Draw`]: crate::Op::Draw
/// [`Op::AtScore`]: crate::Op::AtScore
/// [`Op::Settle`]: crate::Op::Settle
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Kernel {
    pub stores: Vec<Store>,
    pub latitude: Latitude,
}

/// Where a compiler may regroup products and sums, because nothing can depend on their last bits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Latitude {
    /// The column of log weights, if there is one.
    pub log_weights: Option<u32>,
    /// For a column whose new value is made from its old one. That is gone afterwards, so no test
    /// can repeat the arithmetic and compare.
    pub recurrences: Roundings,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Roundings {
    #[default]
    AsWritten,
    Free,
}

impl Kernel {
    /// One that is computed as it is written.
    pub fn new(stores: Vec<Store>) -> Self {
        Self {
            stores,
            latitude: Latitude::default(),
        }
    }

    pub fn values(&self) -> Vec<Expr> {
        self.stores.iter().map(|store| store.value).collect()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Store {
    pub cell: Cell,
    pub value: Expr,
}

/// The cell of a memory that each of a kernel's own cells stands for. No column is listed twice,
/// and nor is a scalar that the kernel stores in.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct CellTable {
    pub scalars: Vec<u32>,
    pub columns: Vec<u32>,
}

impl CellTable {
    pub fn cell(&self, own: Cell) -> Cell {
        match own {
            Cell::Scalar(index) => Cell::Scalar(self.scalars[index as usize]),
            Cell::Column(index) => Cell::Column(self.columns[index as usize]),
        }
    }
}
