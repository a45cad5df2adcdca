//! The form that machine code is made from.

use crate::{Cell, Expr};

/// A step laid out in memory: stores that all happen at once, from the old contents.
///
/// Values hold only constants, [`Op::Argument`], [`Op::Cell`], [`Op::Noise`], [`Op::Call`],
/// [`Op::Cdf`] and [`Op::Draw`]. A value stored in a scalar reads no column and no noise.
///
/// [`Op::Argument`]: crate::Op::Argument
/// [`Op::Cell`]: crate::Op::Cell
/// [`Op::Noise`]: crate::Op::Noise
/// [`Op::Call`]: crate::Op::Call
/// [`Op::Cdf`]: crate::Op::Cdf
/// [`Op::Draw`]: crate::Op::Draw
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Kernel {
    pub stores: Vec<Store>,
}

impl Kernel {
    pub fn values(&self) -> Vec<Expr> {
        self.stores.iter().map(|store| store.value).collect()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Store {
    pub cell: Cell,
    pub value: Expr,
}
