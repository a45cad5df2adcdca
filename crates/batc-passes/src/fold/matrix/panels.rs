//! Matrices laid out for products that stay in registers.

use std::ops::Range;

use fearless_simd::{f64x8, prelude::*};

use crate::fold::arithmetic::LANES;

/// A square of a matrix, row by row.
pub type Tile<S> = [f64x8<S>; LANES];

/// A matrix cut into *panels* of one vector's width. Both sides are padded to whole vectors.
#[derive(Clone, Debug, Default)]
pub struct Panels {
    height: usize,
    rows: Vec<[f64; LANES]>,
    /// For each panel, the rows outside of which it counts as zero.
    pub used: Vec<Range<usize>>,
}

impl Panels {
    /// Makes it all zeros, of this size.
    pub fn reset(&mut self, rows: usize, columns: usize) {
        let panels = columns.div_ceil(LANES);
        self.height = rows.next_multiple_of(LANES);
        self.rows.clear();
        self.rows.resize(panels * self.height, [0.0; LANES]);
        self.used.clear();
        self.used.resize(panels, 0..0);
    }

    /// Where a cell is among [`Self::cells_mut`].
    #[inline(always)]
    pub fn place(&self, row: usize, column: usize) -> usize {
        (column / LANES * self.height + row) * LANES + column % LANES
    }

    #[inline(always)]
    pub fn cells_mut(&mut self) -> &mut [f64] {
        self.rows.as_flattened_mut()
    }

    /// Sets a cell, and counts its row as used.
    #[inline(always)]
    pub fn set(&mut self, row: usize, column: usize, value: f64) {
        let (place, used) = (self.place(row, column), &mut self.used[column / LANES]);
        *used = match used.start < used.end {
            true => used.start.min(row)..used.end.max(row + 1),
            false => row..row + 1,
        };
        self.cells_mut()[place] = value;
    }

    #[inline(always)]
    pub fn panel(&self, panel: usize) -> &[[f64; LANES]] {
        &self.rows[panel * self.height..][..self.height]
    }

    #[inline(always)]
    pub fn panel_mut(&mut self, panel: usize) -> &mut [[f64; LANES]] {
        &mut self.rows[panel * self.height..][..self.height]
    }
}

/// Adds the product of one panel, transposed, and another.
#[inline(always)]
pub fn add_product<S: Simd>(
    simd: S,
    tile: &mut Tile<S>,
    (left, down): (&Panels, usize),
    (right, across): (&Panels, usize),
) {
    let (a, b) = (&left.used[down], &right.used[across]);
    let end = a.end.min(b.end);
    let shared = a.start.max(b.start).min(end)..end;
    let multiples = &left.panel(down)[shared.clone()];
    for (multiples, row) in multiples.iter().zip(&right.panel(across)[shared]) {
        let row = f64x8::load_array_ref(simd, row);
        for index in 0..LANES {
            tile[index] = f64x8::splat(simd, multiples[index]).mul_add(row, tile[index]);
        }
    }
}
