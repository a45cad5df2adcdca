//! A stage's code with its noise as an input. It is compiled only when something asks for it.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use batc_jit::{Code, Compiler, Memory};
use batc_passes::{LOG_WEIGHT, NoiseScale, Stage, Supplied};
use batc_theory::{Arena, Cell, Contents, Op};

use crate::engine::Summary;
use crate::error::Failure;
use crate::statistics::Values;

pub struct Twin {
    pub code: Code,
    pub noise_columns: Range<u32>,
    pub normal_columns: Vec<u32>,
    pub distance_column: Option<u32>,
    /// The columns of state and of noise that its weight depends on.
    pub weighed_columns: Vec<u32>,
    /// As [`Summary::cost`].
    pub cost: f64,
}

/// One stage's twins, which its clones share.
#[derive(Clone, Default)]
pub struct Twins(Arc<[OnceLock<Option<Twin>>; 3]>);

impl Twins {
    pub fn get(&self, arena: &Arena, stage: &Stage, scale: NoiseScale) -> Result<&Twin, Failure> {
        let twin = self.0[scale as usize].get_or_init(|| Twin::compile(arena, stage, scale));
        twin.as_ref().ok_or(Failure::Uncompiled)
    }
}

impl Twin {
    /// Puts each source's noise where its code reads it.
    pub fn supply<'n>(&self, memory: &mut Memory, noise: impl IntoIterator<Item = &'n Values>) {
        for (column, values) in self.noise_columns.clone().zip(noise) {
            memory.column_mut(column).copy_from_slice(values);
        }
    }

    fn compile(arena: &Arena, stage: &Stage, scale: NoiseScale) -> Option<Self> {
        let mut supplied = stage.with_supplied_noise(arena, scale);
        Some(Self {
            weighed_columns: weighed_columns(&supplied),
            cost: Summary::cost_of(&supplied.arena, &supplied.kernel),
            code: Compiler::new()
                .ok()?
                .compile(&mut supplied.arena, &supplied.kernel)
                .ok()?,
            noise_columns: supplied.noise_columns,
            normal_columns: supplied.normal_columns,
            distance_column: supplied.distance_column,
        })
    }
}

fn weighed_columns(Supplied { arena, kernel, .. }: &Supplied) -> Vec<u32> {
    let weights = kernel
        .stores
        .iter()
        .filter(|it| it.cell == Cell::Column(LOG_WEIGHT));
    let read = arena.find(
        &Vec::from_iter(weights.map(|it| it.value)),
        Contents::COLUMN,
    );
    let column = |expr| match arena.op(expr) {
        Op::Cell(Cell::Column(column)) if column != LOG_WEIGHT => Some(column),
        _ => None,
    };
    read.into_iter().filter_map(column).collect()
}
