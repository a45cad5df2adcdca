//! One step as a kernel: its state in cells, and its weight split into a shared part and each
//! sample's own.

use std::sync::Arc;

use batc_syntax::Diagnostic;
use batc_theory::{
    Arena, Builder, Cell, CellTable, Contents, Expr, ExprMap, Function, Kernel, Latitude, Op,
    Roundings, Step, Store, Theory, expand_densities, with_stack,
};

use super::cells::{Columns, FAULT_COLUMN, FAULT_SCALAR, LOG_EVIDENCE, LOG_WEIGHT, Scalars};
use super::{Freedom, MatrixStage, algebra, atoms, bonus};

/// A kernel, and what its runner must look at afterwards.
#[derive(Clone, Debug)]
pub struct Stage {
    /// They run before the kernel.
    pub matrices: Vec<MatrixStage>,
    pub kernel: Arc<Kernel>,
    /// What the kernel computes, over cells, with its densities and draws still named.
    pub step: Arc<Step>,
    /// Where the cells of `kernel` and `step` lie, if not at their own numbers. See [`Self::cell`].
    pub cells: Option<Arc<CellTable>>,
    pub weight: Spread,
    /// Whether it writes [`FAULT_SCALAR`] or [`FAULT_COLUMN`].
    pub fault: Spread,
    /// The columns that hold the state afterwards. Where it has `cells`, a few may hold none.
    pub columns: Arc<[u32]>,
}

/// How far a value differs between samples.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Spread {
    Absent,
    Uniform,
    Varying,
}

impl Spread {
    fn of(arena: &Arena, expr: Expr) -> Self {
        match expr {
            Expr::ZERO => Self::Absent,
            _ if arena.contains(expr, Contents::VARYING) => Self::Varying,
            _ => Self::Uniform,
        }
    }
}

/// A log weight in two parts.
#[derive(Clone, Copy)]
struct Weight {
    shared: Expr,
    own: Expr,
}

impl Stage {
    /// The cells of memory that its kernel writes.
    pub fn stored_cells(&self) -> impl Iterator<Item = Cell> + Clone {
        self.kernel.stores.iter().map(|it| self.cell(it.cell))
    }

    /// The cell of memory that one in its kernel or its step stands for.
    pub fn cell(&self, own: Cell) -> Cell {
        self.cells.as_ref().map_or(own, |table| table.cell(own))
    }

    pub(super) fn of(
        theory: &mut Theory,
        scalars: &mut Scalars,
        columns: &mut Columns,
        written: &Step,
        freedom: Freedom,
    ) -> Result<Self, Diagnostic> {
        let mut named = read_from_cells(theory, scalars, columns, written)?;
        bonus::account_for(theory, scalars, columns, &mut named)?;
        let step = named.map(|roots| expand_densities(&mut theory.arena, roots));
        let truths = columns.truths(theory);
        let step = algebra::simplify(&mut theory.arena, step, &truths);
        place_updates(&theory.arena, columns, &step, freedom);
        let mut stores = Vec::new();
        for (update, named) in step.updates.iter().zip(&mut named.updates) {
            let cell = scalars.cell_of(theory, columns, update.target)?;
            named.target = theory.arena.leaf(Op::Cell(cell));
            stores.push(Store {
                cell,
                value: update.value,
            });
        }
        let arena = &mut theory.arena;
        let latitude = latitude(arena, columns, written, &stores);
        let total = arena.sum(step.log_weights.iter().copied());
        let weight = split(arena, total, &mut ExprMap::default());
        let fault = Spread::of(arena, step.fault);
        columns.may_hold_nan |= fault == Spread::Varying;
        let is_dead = if columns.may_hold_nan || fault != Spread::Absent {
            has_no_weight(arena, &step)
        } else {
            Expr::FALSE
        };
        stores.extend(weight_stores(
            arena,
            weight,
            if columns.may_hold_nan {
                is_dead
            } else {
                Expr::FALSE
            },
        ));
        let fault_store = fault_store(arena, &step, is_dead);
        let fault = fault_store.map_or(Spread::Absent, |it| Spread::of(arena, it.value));
        // First, so that the checks do not keep the old state alive while the new is computed.
        stores.splice(..0, fault_store);
        let weight = Spread::of(arena, weight.own).max(Spread::of(arena, weight.shared));
        let columns = columns.in_use();
        Ok(Self {
            matrices: Vec::new(),
            step: Arc::new(named),
            kernel: Arc::new(Kernel { stores, latitude }),
            cells: None,
            weight,
            fault,
            columns,
        })
    }
}

/// The step over cells.
fn read_from_cells(
    theory: &mut Theory,
    scalars: &mut Scalars,
    columns: &Columns,
    step: &Step,
) -> Result<Step, Diagnostic> {
    let mut cells = ExprMap::default();
    for expr in theory.arena.children_first(&step.roots()) {
        if theory.arena.is_state(expr) || matches!(theory.arena.op(expr), Op::Parameter(_)) {
            let cell = scalars.cell_of(theory, columns, expr)?;
            cells.insert(expr, theory.arena.leaf(Op::Cell(cell)));
        }
    }
    Ok(step.map(|roots| theory.arena.substitute(roots, &cells)))
}

fn place_updates(arena: &Arena, columns: &mut Columns, step: &Step, freedom: Freedom) {
    let varies = |value| arena.contains(value, Contents::VARYING);
    if freedom == Freedom::Free {
        let now_uniform = step
            .updates
            .iter()
            .filter(|it| !varies(it.value))
            .map(|it| it.target);
        for variable in now_uniform.chain(step.forgotten.iter().copied()) {
            columns.release(variable);
        }
    }
    columns.claim(
        step.updates
            .iter()
            .filter(|it| varies(it.value))
            .map(|it| it.target),
    );
}

/// `updates` are the stores of the state after `step`.
fn latitude(arena: &Arena, columns: &mut Columns, step: &Step, updates: &[Store]) -> Latitude {
    let in_columns = updates
        .iter()
        .filter(|it| matches!(it.cell, Cell::Column(_)));
    let values: Vec<Expr> = in_columns.map(|it| it.value).collect();
    columns.may_hold_atoms = columns.may_hold_atoms
        || !atoms::are_spread(arena, &values)
        || atoms::derives_a_fluent(arena, step, columns);
    Latitude {
        log_weights: Some(LOG_WEIGHT),
        recurrences: if columns.may_hold_atoms {
            Roundings::AsWritten
        } else {
            Roundings::Free
        },
    }
}

fn split(arena: &mut Arena, log_weight: Expr, done: &mut ExprMap<Weight>) -> Weight {
    if !arena.contains(log_weight, Contents::VARYING) {
        return Weight {
            shared: log_weight,
            own: Expr::ZERO,
        };
    }
    if let Some(&weight) = done.get(&log_weight) {
        return weight;
    }
    let weight = with_stack(|| match arena.view(log_weight) {
        (Op::Call(Function::Add), &[a, b]) => {
            let (a, b) = (split(arena, a, done), split(arena, b, done));
            Weight {
                shared: arena.sum([a.shared, b.shared]),
                own: arena.sum([a.own, b.own]),
            }
        }
        (Op::Call(Function::If), &[test, yes, no]) if !arena.contains(test, Contents::VARYING) => {
            let (yes, no) = (split(arena, yes, done), split(arena, no, done));
            Weight {
                shared: arena.select(test, yes.shared, no.shared),
                own: arena.select(test, yes.own, no.own),
            }
        }
        _ => Weight {
            shared: Expr::ZERO,
            own: log_weight,
        },
    });
    done.insert(log_weight, weight);
    weight
}

/// Whether a sample has no weight after the step. One term of zero weight outranks another's NaN.
fn has_no_weight(arena: &mut Arena, step: &Step) -> Expr {
    let before = arena.leaf(Op::Cell(Cell::Column(LOG_WEIGHT)));
    ruled_out_by(
        arena,
        std::iter::once(before).chain(step.log_weights.iter().copied()),
    )
}

fn ruled_out_by(arena: &mut Arena, log_weights: impl Iterator<Item = Expr>) -> Expr {
    let builder = Builder::new(arena);
    let is_zero = |it| builder.term(it).equals(f64::NEG_INFINITY);
    log_weights
        .fold(builder.term(Expr::FALSE), |any, it| any | is_zero(it))
        .expr
}

fn weight_stores(arena: &mut Arena, weight: Weight, is_dead: Expr) -> Vec<Store> {
    let never = arena.real(f64::NEG_INFINITY);
    let mut add_to = |cell: Cell, term: Expr, unless: Expr| {
        let before = arena.leaf(Op::Cell(cell));
        let sum = arena.sum([before, term]);
        (term != Expr::ZERO).then(|| Store {
            cell,
            value: arena.select(unless, never, sum),
        })
    };
    let shared = add_to(Cell::Scalar(LOG_EVIDENCE), weight.shared, Expr::FALSE);
    shared
        .into_iter()
        .chain(add_to(Cell::Column(LOG_WEIGHT), weight.own, is_dead))
        .collect()
}

fn fault_store(arena: &mut Arena, step: &Step, is_dead: Expr) -> Option<Store> {
    match Spread::of(arena, step.fault) {
        Spread::Absent => None,
        Spread::Uniform => {
            let is_shared = |it: &Expr| !arena.contains(*it, Contents::VARYING);
            let shared: Vec<Expr> = step.log_weights.iter().copied().filter(is_shared).collect();
            let all_dead = ruled_out_by(arena, shared.into_iter());
            let value = arena.select(all_dead, Expr::ZERO, step.fault);
            Some(Store {
                cell: Cell::Scalar(FAULT_SCALAR),
                value,
            })
        }
        Spread::Varying => {
            let value = arena.select(is_dead, Expr::ZERO, step.fault);
            Some(Store {
                cell: Cell::Column(FAULT_COLUMN),
                value,
            })
        }
    }
}
