//! Expressions as scalar code, with exactly the reference evaluator's roundings.

use std::f64::consts::{SQRT_2, TAU};

use batc_theory::{Arena, Cell, Expr, ExprMap, Function, Op};
use cranelift_codegen::ir::condcodes::FloatCC;
use cranelift_codegen::ir::types::{F64, I64};
use cranelift_codegen::ir::{
    AbiParam, InstBuilder, MemFlagsData, Signature, StackSlotData, StackSlotKind, Type, Value,
};
use cranelift_frontend::FunctionBuilder;
use cranelift_module::{Linkage, Module};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::{Destination, library};
use crate::JitError;
use crate::plan::Target;

/// The pointers that expressions read through.
#[derive(Clone, Copy)]
pub struct Bases {
    pub arguments: Value,
    pub scalars: Value,
}

pub struct Scalar<'a, 'f> {
    arena: &'a Arena,
    builder: &'a mut FunctionBuilder<'f>,
    module: &'a mut dyn Module,
    destination: Destination,
    bases: Bases,
    numbers: ExprMap<Value>,
    truths: ExprMap<Value>,
    /// Leaves that lie at some index from a pointer of their own.
    places: ExprMap<(Value, u32)>,
}

impl<'a, 'f> Scalar<'a, 'f> {
    pub(super) fn new(
        arena: &'a Arena,
        builder: &'a mut FunctionBuilder<'f>,
        module: &'a mut dyn Module,
        destination: Destination,
        bases: Bases,
    ) -> Self {
        let (numbers, truths, places) = Default::default();
        Self {
            arena,
            builder,
            module,
            destination,
            bases,
            numbers,
            truths,
            places,
        }
    }

    /// Says that a leaf has been loaded already.
    pub fn assume(&mut self, leaf: Expr, value: Value) {
        self.numbers.insert(leaf, value);
    }

    /// Says that a leaf lies at `index` from `base`, and not in its usual place.
    pub fn find_at(&mut self, leaf: Expr, base: Value, index: u32) {
        self.places.insert(leaf, (base, index));
    }

    /// Makes the stores as if at once. Each comes as soon as its value is known, which frees a
    /// register, after a load of the old contents if anything needs them.
    pub fn store_all(&mut self, stores: &[(Target, Expr)], table: Value) -> Result<(), JitError> {
        let roots: Vec<Expr> = stores.iter().map(|&(_, value)| value).collect();
        let nodes = self.arena.children_first(&roots);
        let mut read = FxHashMap::default();
        for &node in &nodes {
            if let Op::Cell(Cell::Scalar(index)) = self.arena.op(node) {
                read.insert(index, node);
            }
        }
        let mut pending = nodes.into_iter();
        let mut done = FxHashSet::default();
        for &(target, root) in stores {
            while !done.contains(&root)
                && let Some(node) = pending.next()
            {
                self.compute(node)?;
                done.insert(node);
            }
            let value = self.number(root);
            let (base, index) = match target {
                Target::Table(index) => (table, index),
                Target::Scalar(index) => {
                    if let Some(&old) = read.get(&index) {
                        self.number(old);
                    }
                    (self.bases.scalars, index)
                }
            };
            self.builder
                .ins()
                .store(MemFlagsData::trusted(), value, base, 8 * index as i32);
        }
        Ok(())
    }

    pub fn evaluate(&mut self, root: Expr) -> Result<Value, JitError> {
        for node in self.arena.children_first(&[root]) {
            self.compute(node)?;
        }
        Ok(self.number(root))
    }

    /// Leaves are loaded when they are first needed.
    pub fn number(&mut self, expr: Expr) -> Value {
        if let Some(constant) = self.arena.constant(expr) {
            return self.builder.ins().f64const(constant);
        }
        if let Some(&number) = self.numbers.get(&expr) {
            return number;
        }
        let number = match self.arena.op(expr) {
            _ if let Some(&(base, index)) = self.places.get(&expr) => self.load(base, index),
            Op::Argument(index) => self.load(self.bases.arguments, index),
            Op::Cell(Cell::Scalar(index)) => self.load(self.bases.scalars, index),
            _ => {
                let wide = self.builder.ins().uextend(I64, self.truths[&expr]);
                self.builder.ins().fcvt_from_sint(F64, wide)
            }
        };
        self.numbers.insert(expr, number);
        number
    }

    fn load(&mut self, base: Value, index: u32) -> Value {
        self.builder
            .ins()
            .load(F64, MemFlagsData::trusted(), base, 8 * index as i32)
    }

    fn truth(&mut self, expr: Expr) -> Value {
        let known = self.truths.get(&expr).copied();
        known.unwrap_or_else(|| self.compare(FloatCC::NotEqual, expr, Expr::ZERO))
    }

    fn compare(&mut self, condition: FloatCC, a: Expr, b: Expr) -> Value {
        let (a, b) = (self.number(a), self.number(b));
        self.builder.ins().fcmp(condition, a, b)
    }

    fn compute(&mut self, expr: Expr) -> Result<(), JitError> {
        let (op, operands) = self.arena.view(expr);
        let number = match (op, operands) {
            (Op::Argument(_) | Op::Cell(Cell::Scalar(_)), _) => return Ok(()),
            _ if self.arena.constant(expr).is_some() => return Ok(()),
            (Op::Call(Function::If), &[test, yes, no]) => {
                let (yes, no, test) = (self.number(yes), self.number(no), self.truth(test));
                self.builder.ins().select(test, yes, no)
            }
            (Op::Call(function), _) if let Some(truth) = self.test(function, operands) => {
                self.truths.insert(expr, truth);
                return Ok(());
            }
            (Op::Call(_) | Op::Cdf(_) | Op::Draw(_) | Op::AtScore(_) | Op::Settle, _) => {
                let values: SmallVec<[Value; 4]> = operands
                    .iter()
                    .map(|&operand| self.number(operand))
                    .collect();
                match self.arithmetic(op, &values) {
                    Some(number) => number,
                    None => self.call(op, &values)?,
                }
            }
            _ => return Err(JitError::Malformed(format!("{op:?}"))),
        };
        self.numbers.insert(expr, number);
        Ok(())
    }

    fn test(&mut self, function: Function, operands: &[Expr]) -> Option<Value> {
        use Function::*;
        Some(match (function, operands) {
            (Less, &[a, b]) => self.compare(FloatCC::LessThan, a, b),
            (AtMost, &[a, b]) => self.compare(FloatCC::LessThanOrEqual, a, b),
            (Equal, &[a, b]) => self.compare(FloatCC::Equal, a, b),
            (IsNan, &[a]) => self.compare(FloatCC::Unordered, a, a),
            (Not, &[a]) => {
                let truth = self.truth(a);
                self.builder.ins().bxor_imm_u(truth, 1)
            }
            (And | Or, &[a, b]) => {
                let (a, b) = (self.truth(a), self.truth(b));
                let ins = self.builder.ins();
                if function == And {
                    ins.band(a, b)
                } else {
                    ins.bor(a, b)
                }
            }
            _ => return None,
        })
    }

    fn arithmetic(&mut self, op: Op, operands: &[Value]) -> Option<Value> {
        use Function::*;
        let (Op::Call(function), code) = (op, &mut *self.builder) else {
            return None;
        };
        Some(match (function, operands) {
            (Add, &[a, b]) => code.ins().fadd(a, b),
            (Sub, &[a, b]) => code.ins().fsub(a, b),
            (Mul, &[a, b]) => code.ins().fmul(a, b),
            (Div, &[a, b]) => code.ins().fdiv(a, b),
            (Neg, &[a]) => code.ins().fneg(a),
            (Abs, &[a]) => code.ins().fabs(a),
            (Sqrt, &[a]) => code.ins().sqrt(a),
            (Floor, &[a]) => code.ins().floor(a),
            (Ceiling, &[a]) => code.ins().ceil(a),
            (Round, &[a]) => code.ins().nearest(a),
            (Min | Max, &[a, b]) => {
                let (low, high) = if function == Min { (a, b) } else { (b, a) };
                let takes_first = code.ins().fcmp(FloatCC::LessThan, low, high);
                code.ins().select(takes_first, a, b)
            }
            (Modulo, &[a, b]) => {
                let quotient = code.ins().fdiv(a, b);
                let count = code.ins().floor(quotient);
                let whole = code.ins().fmul(b, count);
                code.ins().fsub(a, whole)
            }
            (Wrap, &[a]) => {
                let turn = code.ins().f64const(TAU);
                let quotient = code.ins().fdiv(a, turn);
                let count = code.ins().nearest(quotient);
                let whole = code.ins().fmul(turn, count);
                code.ins().fsub(a, whole)
            }
            _ => return None,
        })
    }

    fn call(&mut self, op: Op, operands: &[Value]) -> Result<Value, JitError> {
        let import = match op {
            Op::Call(function) => library::import(function),
            _ => None,
        };
        match (self.destination, import, op) {
            (Destination::ThisProcess, Some(import), _) => {
                Ok(self.call_at(import.address, operands))
            }
            (Destination::ThisProcess, None, _) => Ok(self.call_numbered(op, operands)),
            (_, Some(import), _) => self.call_named(import.name, operands),
            (_, _, Op::Call(Function::NormalCdf)) => {
                let divisor = self.builder.ins().f64const(-SQRT_2);
                let scaled = self.builder.ins().fdiv(operands[0], divisor);
                let twice = self.call_named("erfc", &[scaled])?;
                let half = self.builder.ins().f64const(0.5);
                Ok(self.builder.ins().fmul(twice, half))
            }
            (_, _, Op::Call(function)) => Err(JitError::NotInC(function.name().into())),
            _ => Err(JitError::NotInC(
                "a distribution or quantile function".into(),
            )),
        }
    }

    fn call_numbered(&mut self, op: Op, operands: &[Value]) -> Value {
        let pointer = self.pointer_type();
        let slot = StackSlotData::new(StackSlotKind::ExplicitSlot, 8 * operands.len() as u32, 3);
        let slot = self.builder.create_sized_stack_slot(slot);
        for (offset, &operand) in (0..).step_by(8).zip(operands) {
            self.builder
                .ins()
                .stack_store(pointer, operand, slot, offset);
        }
        let arguments = [
            self.builder
                .ins()
                .iconst(pointer, library::number_of(op) as i64),
            self.builder.ins().stack_addr(pointer, slot, 0),
            self.builder.ins().iconst(pointer, operands.len() as i64),
        ];
        self.call_at(library::apply_numbered as *const u8, &arguments)
    }

    fn call_at(&mut self, address: *const u8, arguments: &[Value]) -> Value {
        let (signature, pointer) = (self.signature(arguments), self.pointer_type());
        let signature = self.builder.import_signature(signature);
        let callee = self.builder.ins().iconst(pointer, address as i64);
        let call = self
            .builder
            .ins()
            .call_indirect(signature, callee, arguments);
        self.builder.inst_results(call)[0]
    }

    fn call_named(&mut self, name: &str, arguments: &[Value]) -> Result<Value, JitError> {
        let signature = self.signature(arguments);
        let id = self
            .module
            .declare_function(name, Linkage::Import, &signature);
        let callee = self
            .module
            .declare_func_in_func(id.map_err(JitError::backend)?, self.builder.func);
        let call = self.builder.ins().call(callee, arguments);
        Ok(self.builder.inst_results(call)[0])
    }

    fn signature(&self, arguments: &[Value]) -> Signature {
        let mut signature = self.module.make_signature();
        let types = arguments
            .iter()
            .map(|&argument| self.builder.func.dfg.value_type(argument));
        signature.params.extend(types.map(AbiParam::new));
        signature.returns.push(AbiParam::new(F64));
        signature
    }

    fn pointer_type(&self) -> Type {
        self.module.target_config().pointer_type()
    }
}
