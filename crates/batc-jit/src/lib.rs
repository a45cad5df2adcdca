//! Machine code for a [`Kernel`](batc_theory::Kernel), and the [`Memory`] that it runs on.
//!
//! A kernel is *planned* into a uniform part, which Cranelift compiles to scalar code, and
//! stages that take the samples a block at a time. A stage makes noise, calls a routine, or runs
//! a fused loop. A loop is lowered to instructions on *lanes*, with its functions inlined, and
//! then assembled at the machine's full width, or compiled by Cranelift at 128 bits.
//!
//! ```
//! use batc_jit::{Compiler, Memory};
//! use batc_theory::{Arena, Cell, Function, Kernel, Op, Store};
//!
//! let mut arena = Arena::default();
//! let cell = Cell::Column(0);
//! let operands = [arena.leaf(Op::Cell(cell)), arena.leaf(Op::Argument(0))];
//! let value = arena.call(Function::Add, &operands);
//! let code = Compiler::new()?.compile(&mut arena, &Kernel::new(vec![Store { cell, value }]))?;
//!
//! let mut memory = Memory::new(3, 0, 0);
//! code.run(&[2.5], &mut memory);
//! assert_eq!(memory.column(0), [2.5; 3]);
//! # Ok::<(), batc_jit::JitError>(())
//! ```

mod buffer;
mod code;
mod compiler;
mod cranelift;
mod error;
mod frame;
mod lanes;
mod memory;
mod plan;
mod recurrence;
mod routine;
mod sampler;
mod scores;
mod wide;
mod width;
#[cfg(all(target_arch = "x86_64", unix))]
mod x86;

pub use buffer::Buffer;
pub use code::Code;
pub use compiler::{Compiler, Listing};
pub use cranelift::{NativeFunction, write_object};
pub use error::JitError;
pub use memory::Memory;
pub use recurrence::{Recurrence, RecurrenceCode, Turns};
pub use wide::{
    Coarse, Moments, Shape as NoiseShape, SobolRun, WeightSums, combine, sum_of, update,
};
pub use width::Width;
