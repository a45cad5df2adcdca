//! Everything that Cranelift compiles: uniform parts, portable loops and object files.

mod executable;
mod library;
mod loops;
mod object;
mod recurrence;
mod scalar;

use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_codegen::settings::{self, Configurable};

pub use executable::{Executable, Workshop};
pub use object::{NativeFunction, write_object};

use crate::JitError;

/// How hard Cranelift tries.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effort {
    Thorough,
    /// Good register allocation takes about ten times as long as the quickest.
    Quick,
}

impl Effort {
    pub fn for_size(nodes: usize) -> Self {
        if nodes <= 4000 {
            Self::Thorough
        } else {
            Self::Quick
        }
    }
}

/// Where the code will run.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Destination {
    ThisProcess,
    /// Any processor of this one's architecture.
    ObjectFile,
}

fn target(effort: Effort, destination: Destination) -> Result<OwnedTargetIsa, JitError> {
    let is_object = destination == Destination::ObjectFile;
    let allocator = if effort == Effort::Quick {
        "single_pass"
    } else {
        "backtracking"
    };
    let mut flags = settings::builder();
    for (name, value) in [
        // The arena has already folded the constants and shared what repeats.
        ("opt_level", "none"),
        ("regalloc_algorithm", allocator),
        (
            "enable_verifier",
            if cfg!(debug_assertions) {
                "true"
            } else {
                "false"
            },
        ),
        ("is_pic", if is_object { "true" } else { "false" }),
        ("unwind_info", "false"),
        ("enable_probestack", "true"),
        ("probestack_strategy", "inline"),
    ] {
        flags.set(name, value).map_err(JitError::backend)?;
    }
    let builder = cranelift_native::builder_with_options(!is_object).map_err(JitError::backend)?;
    builder
        .finish(settings::Flags::new(flags))
        .map_err(JitError::backend)
}
