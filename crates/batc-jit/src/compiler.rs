//! From a kernel to code.

use batc_theory::{Arena, Kernel};
use cranelift_module::FuncId;

use crate::code::{Code, Parts};
use crate::cranelift::{Effort, Workshop};
use crate::frame::Rescue;
use crate::lanes::{self, Constants, Program};
use crate::plan::{Plan, Stage};
use crate::{JitError, Width};

#[derive(Clone, Copy, Debug)]
pub struct Compiler {
    width: Width,
}

/// A kernel's code as text.
#[derive(Clone, Debug, Default)]
pub struct Listing {
    /// What Cranelift is given. Loops wider than 128 bits do not pass through it.
    pub clif: String,
    pub asm: String,
}

/// A kernel's loops, in order.
pub(crate) struct Loops {
    /// Each starts some bytes into a function.
    pub entries: Vec<(FuncId, usize)>,
    pub spill_bytes: usize,
}

impl Compiler {
    /// A compiler for this processor's widest vectors, or for those that the environment variable
    /// `BATC_SIMD` names: `avx512`, `avx2` or `portable`.
    pub fn new() -> Result<Self, JitError> {
        Self::with_width(Width::chosen()?)
    }

    pub fn with_width(width: Width) -> Result<Self, JitError> {
        width.level().ok_or(JitError::MissingWidth(width))?;
        Ok(Self { width })
    }

    pub fn width(&self) -> Width {
        self.width
    }

    pub fn compile(&self, arena: &mut Arena, kernel: &Kernel) -> Result<Code, JitError> {
        self.build(arena, kernel, None)
    }

    pub fn listing(&self, arena: &mut Arena, kernel: &Kernel) -> Result<Listing, JitError> {
        let mut listing = Listing::default();
        self.build(arena, kernel, Some(&mut listing))?;
        Ok(listing)
    }

    fn build(
        &self,
        arena: &mut Arena,
        kernel: &Kernel,
        listing: Option<&mut Listing>,
    ) -> Result<Code, JitError> {
        let plan = Plan::new(arena, kernel)?;
        let portable_nodes = if self.width == Width::Portable {
            plan.varying_nodes
        } else {
            0
        };
        let effort = Effort::for_size(plan.uniform_nodes + 4 * portable_nodes);
        let mut workshop = Workshop::new(effort, listing)?;
        let uniform = workshop.add_uniform_part(arena, &plan.uniform)?;
        let mut constants = Constants::default();
        let mut programs = Vec::new();
        for stage in &plan.stages {
            if let Stage::Loop(body) = stage {
                programs.push(lanes::lower(arena, body, self.width, &mut constants));
            }
        }
        let loops = self.add_loops(&mut workshop, &programs, plan.needs.stride())?;
        Ok(Code::new(Parts {
            bytes: workshop.bytes,
            executable: workshop.finish()?,
            constants: constants.into_iter().collect(),
            plan,
            uniform,
            loops,
        }))
    }

    fn add_loops(
        &self,
        workshop: &mut Workshop<'_>,
        programs: &[Program],
        stride: usize,
    ) -> Result<Loops, JitError> {
        #[cfg(all(target_arch = "x86_64", unix))]
        if self.width != Width::Portable && !programs.is_empty() {
            let listing = workshop.listing.as_mut().map(|listing| &mut listing.asm);
            let code = crate::x86::assemble(programs, self.width, stride, listing)?;
            let function = workshop.add_bytes(&code.bytes)?;
            let entries = code
                .entries
                .into_iter()
                .map(|offset| (function, offset))
                .collect();
            return Ok(Loops {
                entries,
                spill_bytes: code.spill_bytes,
            });
        }
        let entries = programs
            .iter()
            .map(|program| Ok((workshop.add_loop(program, stride)?, 0)));
        Ok(Loops {
            entries: entries.collect::<Result<_, JitError>>()?,
            spill_bytes: Rescue::BYTES,
        })
    }
}
