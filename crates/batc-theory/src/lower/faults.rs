//! Turns checks into one expression that says which of them fails.

use batc_syntax::Diagnostic;

use crate::{Arena, Bounds, Contents, Expr, ExprMap, Function, Op, SiteId, Theory};

/// Expressions without their checks, and what the checks find.
#[derive(Clone, Debug)]
pub struct Guarded {
    pub values: Vec<Expr>,
    /// 0, or the [code](SiteId::code) of the first check that fails on a branch that is taken.
    pub fault: Expr,
}

impl SiteId {
    /// How a run-time number names this site.
    pub fn code(self) -> f64 {
        self.index() as f64 + 1.0
    }
}

impl Theory {
    /// The error that a fault's code stands for; `occasion` is "at action 3, (fwd 1)" or the like.
    pub fn explain_fault(&self, code: f64, occasion: &str) -> Diagnostic {
        match self.vocabulary.sites.get((code as usize).wrapping_sub(1)) {
            Some(site) => Diagnostic::at(&site.span, format!("{}, {occasion}", site.problem)),
            None => Diagnostic::new(format!("a value is NaN, {occasion}")),
        }
    }
}

/// Separates ground expressions from their checks.
pub fn guard(arena: &mut Arena, roots: &[Expr]) -> Guarded {
    let mut faults = ExprMap::<Expr>::default();
    let mut bounds = Bounds::default();
    let values = arena.rebuild(roots, |arena, expr, operands| {
        if !arena.contains(expr, Contents::CHECK) {
            return expr;
        }
        let below: Vec<Expr> = arena
            .operands(expr)
            .iter()
            .map(|it| fault_of(&faults, it))
            .collect();
        let (value, fault) = match arena.op(expr) {
            Op::Checked(site) => {
                let (fails, code) = (
                    failure(arena, &mut bounds, operands[0]),
                    arena.real(site.code()),
                );
                let own = arena.select(fails, code, Expr::ZERO);
                (operands[0], first_fault(arena, [below[0], own]))
            }
            op => (
                arena.with_operands(expr, operands),
                inherited(arena, op, operands[0], &below),
            ),
        };
        faults.insert(expr, fault);
        value
    });
    let fault = first_fault(arena, roots.iter().map(|it| fault_of(&faults, it)));
    Guarded { values, fault }
}

/// The first of these codes that is not 0.
pub fn first_fault(arena: &mut Arena, codes: impl IntoIterator<Item = Expr>) -> Expr {
    let codes: crate::ExprSet = codes.into_iter().filter(|&it| it != Expr::ZERO).collect();
    let chain = codes
        .into_iter()
        .rev()
        .reduce(|later, code| match arena.view(code) {
            (Op::Call(Function::If), &[test, own, Expr::ZERO]) if arena.constant(own).is_some() => {
                arena.select(test, own, later)
            }
            _ => {
                let passes = arena.call(Function::Equal, &[code, Expr::ZERO]);
                arena.select(passes, later, code)
            }
        });
    chain.unwrap_or(Expr::ZERO)
}

fn fault_of(faults: &ExprMap<Expr>, expr: &Expr) -> Expr {
    faults.get(expr).copied().unwrap_or(Expr::ZERO)
}

/// The faults of those operands that a node evaluates. `test` is its first operand.
fn inherited(arena: &mut Arena, op: Op, test: Expr, below: &[Expr]) -> Expr {
    let taken = match op {
        Op::Call(Function::If) => arena.select(test, below[1], below[2]),
        Op::Call(Function::And) => arena.select(test, below[1], Expr::ZERO),
        Op::Call(Function::Or) => arena.select(test, Expr::ZERO, below[1]),
        _ => return first_fault(arena, below.iter().copied()),
    };
    first_fault(arena, [below[0], taken])
}

/// When a check of `value` fails.
fn failure(arena: &mut Arena, bounds: &mut Bounds, value: Expr) -> Expr {
    let (op, operands) = (arena.op(value), arena.copy_operands(value));
    if let Op::Density(density) | Op::LogDensity(density) | Op::Draw(density) = op {
        let valid = density.accepts(arena, &operands[1..]);
        return if bounds.proves(arena, valid) {
            Expr::FALSE
        } else {
            arena.not(valid)
        };
    }
    let ranges: Vec<_> = operands.iter().map(|&it| bounds.of(arena, it)).collect();
    // A total function is checked only where it may meet an infinity.
    let is_safe = matches!(op, Op::Call(it) if it.is_partial() && it.is_defined_on(&ranges));
    if is_safe {
        Expr::FALSE
    } else {
        arena.call(Function::IsNan, &[value])
    }
}
