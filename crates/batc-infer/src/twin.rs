//! A stage's code with its noise as an input. It is compiled only when something asks for it.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use batc_jit::{Code, Compiler};
use batc_passes::{NoiseScale, Stage};
use batc_theory::Arena;

use crate::engine::Summary;
use crate::error::Failure;

pub struct Twin {
    pub code: Code,
    pub noise_columns: Range<u32>,
    pub normal_columns: Vec<u32>,
    pub distance_column: Option<u32>,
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
    fn compile(arena: &Arena, stage: &Stage, scale: NoiseScale) -> Option<Self> {
        let mut supplied = stage.with_supplied_noise(arena, scale);
        Some(Self {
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
