use batc_jit::{Compiler, Memory, Width};
use batc_theory::{Arena, Cell, Expr, Kernel, Op, Store};

pub fn column(arena: &mut Arena, index: u32) -> Expr {
    arena.leaf(Op::Cell(Cell::Column(index)))
}

pub fn memory(width: Width, samples: usize, seed: u64) -> Memory {
    Memory::new(samples, seed, 0).with_width(width).unwrap()
}

/// A memory whose first columns hold these values.
pub fn filled(width: Width, columns: &[&[f64]]) -> Memory {
    let mut memory = memory(width, columns[0].len(), 0);
    for (index, values) in (0..).zip(columns) {
        memory.column_mut(index).copy_from_slice(values);
    }
    memory
}

/// Stores `values` in the first columns.
pub fn store(width: Width, arena: &mut Arena, values: &[Expr], memory: &mut Memory) {
    let stores = (0..).zip(values).map(|(index, &value)| Store {
        cell: Cell::Column(index),
        value,
    });
    let kernel = Kernel::new(stores.collect());
    let code = Compiler::with_width(width)
        .unwrap()
        .compile(arena, &kernel)
        .unwrap();
    code.run(&[], memory);
}

/// Equal as numbers, or both NaN.
pub fn same(a: f64, b: f64) -> bool {
    a == b || (a.is_nan() && b.is_nan())
}

pub fn assert_close(found: f64, expected: f64, tolerance: f64) {
    assert!(
        (found - expected).abs() <= tolerance,
        "{found} is not within {tolerance} of {expected}"
    );
}
