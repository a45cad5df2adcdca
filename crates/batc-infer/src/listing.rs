//! Expressions as a flat list, to be run many times over any kind of value.

use batc_theory::{Arena, Expr, ExprMap, Op, Operands};
use smallvec::SmallVec;

/// Nodes with their operands before them.
#[derive(Clone, Debug, Default)]
pub struct Listing {
    pub lines: Vec<Line>,
    /// The line of each root.
    pub roots: Vec<usize>,
}

#[derive(Clone, Debug)]
pub struct Line {
    pub expr: Expr,
    pub op: Op,
    /// Its value, if it is a number, a truth value or a symbol.
    pub constant: Option<f64>,
    /// The lines of its operands. A node that was not opened has none.
    pub operands: SmallVec<[usize; 3]>,
}

impl Listing {
    /// Lists the operands of the nodes that `opens` accepts.
    pub fn new(arena: &Arena, roots: &[Expr], opens: impl Fn(Expr) -> bool) -> Self {
        let (mut lines, mut positions) = (Vec::new(), ExprMap::default());
        let mut add = |expr: Expr, operands: &[Expr], positions: &mut ExprMap<usize>| {
            let operands = operands.iter().map(|it| positions[it]).collect();
            *positions.entry(expr).or_insert_with(|| {
                lines.push(Line {
                    expr,
                    op: arena.op(expr),
                    constant: arena.constant(expr),
                    operands,
                });
                lines.len() - 1
            })
        };
        for node in arena.children_first_where(roots, &opens) {
            for &closed in arena.operands(node).iter().filter(|&&it| !opens(it)) {
                add(closed, &[], &mut positions);
            }
            add(node, arena.operands(node), &mut positions);
        }
        let roots = roots
            .iter()
            .map(|&it| add(it, &[], &mut positions))
            .collect();
        Self { lines, roots }
    }

    /// Fills `values` with one value for each line, from those of the lines before it.
    #[inline]
    pub fn run<T>(&self, values: &mut Vec<T>, mut value_of: impl FnMut(&Line, &[T]) -> T) {
        values.clear();
        for line in &self.lines {
            let value = value_of(line, values);
            values.push(value);
        }
    }
}

impl Line {
    /// Its operands, given the expression on each earlier line.
    pub fn pick(&self, earlier: &[Expr]) -> Operands {
        self.operands.iter().map(|&it| earlier[it]).collect()
    }

    /// Its number, unless it is an input. `operand` gives the number on an earlier line.
    #[inline]
    pub fn number(&self, operand: impl Fn(usize) -> f64) -> Option<f64> {
        let operands: SmallVec<[f64; 4]> = self.operands.iter().map(|&it| operand(it)).collect();
        match self.op {
            Op::Call(function) => Some(function.apply(&operands)),
            Op::Cdf(density) => Some(density.cdf(operands[0], &operands[1..])),
            Op::Draw(density) => Some(density.quantile(operands[0], &operands[1..])),
            Op::Settle => Some(batc_theory::settle(&operands)),
            _ => self.constant,
        }
    }
}
