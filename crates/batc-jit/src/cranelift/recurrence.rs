//! A [`Recurrence`] as a loop, which carries its scalars from turn to turn in registers.

use batc_theory::{Arena, Cell, Expr, Op};
use cranelift_codegen::ir::types::F64;
use cranelift_codegen::ir::{BlockArg, InstBuilder, MemFlagsData, Value};
use cranelift_frontend::FunctionBuilder;
use cranelift_module::Module;

use super::Destination;
use super::scalar::{Bases, Scalar};
use crate::plan::Target;
use crate::{JitError, Recurrence};

/// The count of turns, then the tape, the table, the reports and the scalars.
pub const PARAMETERS: usize = 5;

/// A scalar that one turn writes and the next reads.
struct Carried {
    scalar: u32,
    old: Expr,
    new: Expr,
}

pub fn build(
    builder: &mut FunctionBuilder<'_>,
    module: &mut dyn Module,
    parameters: &[Value],
    arena: &Arena,
    recurrence: &Recurrence,
) -> Result<(), JitError> {
    let nodes = arena.children_first(&recurrence.roots());
    let carried = carried(arena, &nodes, recurrence);
    let (cursors, scalars) = (&parameters[..4], parameters[4]);
    let (turn, exit) = (builder.create_block(), builder.create_block());
    let mut first = cursors.to_vec();
    for it in &carried {
        let offset = 8 * it.scalar as i32;
        let flags = MemFlagsData::trusted();
        first.push(builder.ins().load(F64, flags, scalars, offset));
    }
    for &value in &first {
        let kind = builder.func.dfg.value_type(value);
        builder.append_block_param(turn, kind);
    }
    builder.ins().jump(turn, &block_arguments(&first));
    builder.switch_to_block(turn);

    let state = builder.block_params(turn).to_vec();
    let (left, tape, table, reports) = (state[0], state[1], state[2], state[3]);
    let bases = Bases {
        arguments: tape,
        scalars,
    };
    let mut code = Scalar::new(arena, builder, module, Destination::ThisProcess, bases);
    for (it, &value) in carried.iter().zip(&state[4..]) {
        code.assume(it.old, value);
    }
    for &node in &nodes {
        if let Op::Argument(index) = arena.op(node)
            && let Some(index) = index.checked_sub(recurrence.from_tape as u32)
        {
            code.find_at(node, table, index);
        }
    }
    code.store_all(&stores(recurrence), reports)?;
    let new: Vec<Value> = carried.iter().map(|it| code.number(it.new)).collect();

    let mut advance = |cursor, count: usize| builder.ins().iadd_imm_s(cursor, 8 * count as i64);
    let tape = advance(tape, recurrence.from_tape);
    let table = advance(table, recurrence.from_table);
    let reports = advance(reports, recurrence.reports.len());
    let left = builder.ins().iadd_imm_s(left, -1);
    let next = block_arguments(&[&[left, tape, table, reports], &new[..]].concat());
    builder.ins().brif(left, turn, &next, exit, &[]);
    builder.switch_to_block(exit);
    builder.ins().return_(&[]);
    Ok(())
}

fn carried(arena: &Arena, nodes: &[Expr], recurrence: &Recurrence) -> Vec<Carried> {
    let carry = |&old: &Expr| {
        let Op::Cell(Cell::Scalar(scalar)) = arena.op(old) else {
            return None;
        };
        let &(_, new) = recurrence.stores.iter().find(|it| it.0 == scalar)?;
        Some(Carried { scalar, old, new })
    };
    nodes.iter().filter_map(carry).collect()
}

/// A store costs no time that a turn waits for, so every turn makes them all.
fn stores(recurrence: &Recurrence) -> Vec<(Target, Expr)> {
    let scalars = recurrence.stores.iter();
    let scalars = scalars.map(|&(scalar, value)| (Target::Scalar(scalar), value));
    let reports = recurrence.reports.iter().copied();
    scalars
        .chain((0..).map(Target::Table).zip(reports))
        .collect()
}

fn block_arguments(values: &[Value]) -> Vec<BlockArg> {
    values.iter().copied().map(BlockArg::Value).collect()
}
