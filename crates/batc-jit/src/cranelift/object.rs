//! Object files for C programs.

use batc_theory::{Arena, Expr};
use cranelift_codegen::ir::types::F64;
use cranelift_codegen::ir::{AbiParam, InstBuilder};
use cranelift_module::{Linkage, Module, default_libcall_names};
use cranelift_object::{ObjectBuilder, ObjectModule};

use super::executable::build_function;
use super::scalar::{Bases, Scalar};
use super::{Destination, Effort, target};
use crate::JitError;

/// `double name(const double *x)`, where [`Cell::Scalar`](batc_theory::Cell) `i` is `x[i]`.
#[derive(Clone, Debug)]
pub struct NativeFunction {
    pub name: String,
    pub value: Expr,
}

/// A relocatable, position-independent object that needs only the C maths library.
pub fn write_object(arena: &Arena, functions: &[NativeFunction]) -> Result<Vec<u8>, JitError> {
    let values: Vec<Expr> = functions.iter().map(|function| function.value).collect();
    let effort = Effort::for_size(arena.children_first(&values).len());
    let isa = target(effort, Destination::ObjectFile)?;
    let builder = ObjectBuilder::new(isa, "batc", default_libcall_names());
    let mut module = ObjectModule::new(builder.map_err(JitError::backend)?);
    for function in functions {
        let mut context = build_function(&mut module, 1, |builder, module, pointers| {
            builder.func.signature.returns.push(AbiParam::new(F64));
            let bases = Bases {
                arguments: pointers[0],
                scalars: pointers[0],
            };
            let mut scalar = Scalar::new(arena, builder, module, Destination::ObjectFile, bases);
            let value = scalar.evaluate(function.value)?;
            builder.ins().return_(&[value]);
            Ok(())
        })?;
        let id = module.declare_function(&function.name, Linkage::Export, &context.func.signature);
        let id = id.map_err(JitError::backend)?;
        module
            .define_function(id, &mut context)
            .map_err(JitError::backend)?;
    }
    module.finish().emit().map_err(JitError::backend)
}
