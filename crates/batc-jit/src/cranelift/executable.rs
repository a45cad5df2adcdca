//! Code in this process's memory.

use std::fmt::Write;
use std::mem::ManuallyDrop;

use batc_theory::{Arena, Expr};
use cranelift_codegen::Context;
use cranelift_codegen::ir::{AbiParam, InstBuilder, Value};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{FuncId, Module, default_libcall_names};

use super::scalar::{Bases, Scalar};
use super::{Destination, Effort, loops, recurrence, target};
use crate::lanes::Program;
use crate::plan::Target;
use crate::{JitError, Listing, Recurrence};

/// Owns the memory that some functions lie in. A `JITModule` alone would leak it.
pub struct Executable(ManuallyDrop<JITModule>);

impl Executable {
    /// It may be called for as long as `self` lives.
    pub fn address(&self, function: FuncId) -> *const u8 {
        self.0.get_finalized_function(function)
    }
}

impl Drop for Executable {
    #[expect(unsafe_code)]
    fn drop(&mut self) {
        // SAFETY: the module is not used again, and whoever holds an address holds `self` too.
        unsafe { ManuallyDrop::take(&mut self.0).free_memory() }
    }
}

/// Collects the functions of one kernel.
pub struct Workshop<'l> {
    executable: Executable,
    effort: Effort,
    pub listing: Option<&'l mut Listing>,
    pub bytes: usize,
}

impl<'l> Workshop<'l> {
    pub fn new(effort: Effort, listing: Option<&'l mut Listing>) -> Result<Self, JitError> {
        let isa = target(effort, Destination::ThisProcess)?;
        let module = JITModule::new(JITBuilder::with_isa(isa, default_libcall_names()));
        Ok(Self {
            executable: Executable(ManuallyDrop::new(module)),
            effort,
            listing,
            bytes: 0,
        })
    }

    /// Adds a [`UniformPart`](crate::frame::UniformPart).
    pub fn add_uniform_part(
        &mut self,
        arena: &Arena,
        stores: &[(Target, Expr)],
    ) -> Result<FuncId, JitError> {
        let context = build_function(&mut *self.executable.0, 3, |builder, module, pointers| {
            let bases = Bases {
                arguments: pointers[0],
                scalars: pointers[1],
            };
            Scalar::new(arena, builder, module, Destination::ThisProcess, bases)
                .store_all(stores, pointers[2])?;
            builder.ins().return_(&[]);
            Ok(())
        })?;
        self.define(context, "the uniform part")
    }

    pub fn add_recurrence(&mut self, arena: &Arena, turn: &Recurrence) -> Result<FuncId, JitError> {
        let module = &mut *self.executable.0;
        let context = build_function(module, recurrence::PARAMETERS, |builder, module, given| {
            recurrence::build(builder, module, given, arena, turn)
        })?;
        self.define(context, "a recurrence")
    }

    /// Adds a [`FusedLoop`](crate::frame::FusedLoop) of 128-bit vectors.
    pub fn add_loop(&mut self, program: &Program, stride: usize) -> Result<FuncId, JitError> {
        let copies = if self.effort == Effort::Quick { 1 } else { 4 };
        let context = build_function(&mut *self.executable.0, 1, |builder, _, pointers| {
            loops::build(
                builder,
                pointers[0],
                program,
                loops::Shape { stride, copies },
            );
            Ok(())
        })?;
        self.define(context, "a loop")
    }

    /// Adds code that is already assembled, and can lie anywhere.
    #[cfg(all(target_arch = "x86_64", unix))]
    pub fn add_bytes(&mut self, bytes: &[u8]) -> Result<FuncId, JitError> {
        let module = &mut *self.executable.0;
        let id = module.declare_anonymous_function(&module.make_signature());
        let id = id.map_err(JitError::backend)?;
        module
            .define_function_bytes(id, 64, bytes, &[])
            .map_err(JitError::backend)?;
        self.bytes += bytes.len();
        Ok(id)
    }

    fn define(&mut self, mut context: Context, title: &str) -> Result<FuncId, JitError> {
        let module = &mut *self.executable.0;
        if let Some(listing) = &mut self.listing {
            writeln!(listing.clif, "; {title}\n{}", context.func).map_err(JitError::backend)?;
            context.set_disasm(true);
        }
        let id = module.declare_anonymous_function(&context.func.signature);
        let id = id.map_err(JitError::backend)?;
        module
            .define_function(id, &mut context)
            .map_err(JitError::backend)?;
        if let Some(compiled) = context.compiled_code() {
            self.bytes += compiled.code_buffer().len();
            if let (Some(listing), Some(text)) = (&mut self.listing, &compiled.vcode) {
                writeln!(listing.asm, "; {title}\n{text}").map_err(JitError::backend)?;
            }
        }
        Ok(id)
    }

    pub fn finish(mut self) -> Result<Executable, JitError> {
        self.executable
            .0
            .finalize_definitions()
            .map_err(JitError::backend)?;
        Ok(self.executable)
    }
}

/// A function of some pointers, in the C calling convention, whose body `build` writes.
pub(super) fn build_function(
    module: &mut dyn Module,
    pointers: usize,
    build: impl FnOnce(&mut FunctionBuilder<'_>, &mut dyn Module, &[Value]) -> Result<(), JitError>,
) -> Result<Context, JitError> {
    let mut context = module.make_context();
    let config = module.target_config();
    context.func.signature.params = vec![AbiParam::new(config.pointer_type()); pointers];
    let mut builder_context = FunctionBuilderContext::new();
    let mut builder = FunctionBuilder::new(&mut context.func, &mut builder_context);
    let entry = builder.create_block();
    builder.append_block_params_for_function_params(entry);
    builder.switch_to_block(entry);
    let parameters = builder.block_params(entry).to_vec();
    build(&mut builder, module, &parameters)?;
    builder.seal_all_blocks();
    builder.finalize(config);
    Ok(context)
}
