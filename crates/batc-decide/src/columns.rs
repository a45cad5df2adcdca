//! Kernels in which every state variable has a column.

use batc_infer::{Engine, Error};
use batc_jit::Code;
use batc_theory::{Cell, Expr, ExprMap, Kernel, Op, Store, expand_densities};

/// Code that reads each of `inputs` from its column, and stores each value in its own.
pub fn compile(
    engine: &mut Engine,
    inputs: impl Iterator<Item = (Expr, u32)>,
    stores: &[(u32, Expr)],
) -> Result<Code, Error> {
    let arena = &mut engine.theory.arena;
    let in_column = |(variable, column)| (variable, arena.leaf(Op::Cell(Cell::Column(column))));
    let mut cells: ExprMap<Expr> = inputs.map(in_column).collect();
    for (index, &value) in engine.parameters.iter().enumerate() {
        cells.insert(arena.leaf(Op::Parameter(index as u32)), arena.real(value));
    }
    let values: Vec<Expr> = stores.iter().map(|it| it.1).collect();
    let values = arena.substitute(&values, &cells);
    let values = expand_densities(arena, &values);
    let store = |(&(column, _), value): (&(u32, Expr), Expr)| Store {
        cell: Cell::Column(column),
        value,
    };
    let stores = stores.iter().zip(values).map(store).collect();
    engine.code_for(&Kernel::new(stores))
}
