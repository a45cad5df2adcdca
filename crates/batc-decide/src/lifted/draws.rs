//! Finite draws, taken one value at a time.

use batc_theory::{Arena, Expr, ExprMap, Measure, Op};

/// For each source of chance, the position among its draw's values at which it falls.
#[derive(Clone, Debug, Default)]
pub struct Picks(ExprMap<usize>);

impl Picks {
    pub fn insert(&mut self, arena: &Arena, draw: Expr, pick: usize) {
        self.0.insert(arena.operands(draw)[0], pick);
    }

    /// `expr` with a value for each draw that has been picked, and without checks.
    pub fn settle(&self, arena: &mut Arena, expr: Expr) -> Expr {
        let settled = arena.rebuild(&[expr], |arena, node, operands| {
            let pick = operands.first().and_then(|it| self.0.get(it));
            let rebuilt = arena.with_operands(node, operands);
            match pick.filter(|_| arena.is_draw(node)) {
                Some(&pick) => arena.possibilities(rebuilt)[pick].value,
                None => rebuilt,
            }
        });
        arena.strip_checks(&settled)[0]
    }
}

/// The finite draws under `roots`, each after any that its parameters hold.
pub fn finite_draws(arena: &Arena, roots: &[Expr]) -> Vec<Expr> {
    let mut nodes = arena.children_first(roots);
    nodes.retain(
        |&it| matches!(arena.op(it), Op::Draw(density) if density.measure() == Measure::Finite),
    );
    nodes
}

/// The probability of each value of a finite draw.
pub fn chances(arena: &mut Arena, draw: Expr) -> Vec<Expr> {
    let outcomes = arena.possibilities(draw);
    outcomes.iter().map(|it| it.chance).collect()
}

/// Whether these are probabilities that sum to 1, give or take the digits that people leave off.
pub fn is_distribution(probabilities: &[f64]) -> bool {
    const SLACK: f64 = 1e-6;
    let total: f64 = probabilities.iter().sum();
    (total - 1.0).abs() <= SLACK && probabilities.iter().all(|&it| it >= 0.0)
}
