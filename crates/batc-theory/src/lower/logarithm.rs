//! Weights as logarithms, taken inside the expression so that no density underflows.

use crate::density::has_exact_sensor;
use crate::{Arena, Bounds, Builder, Expr, ExprMap, Function, Op, SiteId, Sort, with_stack};

/// The factors of a product, other than 1.
pub fn factors(arena: &Arena, product: Expr) -> Vec<Expr> {
    let mut factors = arena.flatten(Function::Mul, product);
    factors.retain(|&it| it != Expr::ONE && it != Expr::TRUE);
    factors
}

/// Terms that sum to the logarithm of the product of `factors`. A negative product is blamed
/// on `site`.
pub fn log_terms(arena: &mut Arena, factors: &[Expr], site: Option<SiteId>) -> Vec<Expr> {
    let mut logarithms = Logarithms {
        has_exact_sensor: has_exact_sensor(arena, factors),
        arena,
        site,
        bounds: Bounds::default(),
        done: ExprMap::default(),
    };
    logarithms.terms(factors)
}

struct Logarithms<'a> {
    arena: &'a mut Arena,
    site: Option<SiteId>,
    /// A point mass can be ranked only as a part of a mixture, so sums are then always taken apart.
    has_exact_sensor: bool,
    bounds: Bounds,
    done: ExprMap<Expr>,
}

impl Logarithms<'_> {
    /// Factors of unknown sign stay together, since two may be negative.
    fn terms(&mut self, product: &[Expr]) -> Vec<Expr> {
        let all: Vec<Expr> = product
            .iter()
            .flat_map(|&it| factors(self.arena, it))
            .collect();
        let (separate, doubtful): (Vec<Expr>, Vec<Expr>) =
            all.into_iter().partition(|&it| self.is_weight(it));
        let mut terms: Vec<Expr> = separate.into_iter().map(|it| self.of(it)).collect();
        terms.push(match doubtful[..] {
            [only] if self.arena.op(only) != Op::Call(Function::Mul) => self.of(only),
            _ => {
                let rest = self.arena.product(doubtful);
                self.plain(rest)
            }
        });
        terms.retain(|&term| term != Expr::ZERO);
        terms
    }

    fn is_weight(&mut self, expr: Expr) -> bool {
        self.bounds.is_non_negative(self.arena, expr)
    }

    fn of(&mut self, expr: Expr) -> Expr {
        if let Some(&log) = self.done.get(&expr) {
            return log;
        }
        let log = with_stack(|| self.by_structure(expr)).unwrap_or_else(|| self.plain(expr));
        self.done.insert(expr, log);
        log
    }

    fn by_structure(&mut self, expr: Expr) -> Option<Expr> {
        use Function::*;
        let operands = self.arena.copy_operands(expr);
        Some(match (self.arena.op(expr), &operands[..]) {
            (Op::Density(density), _) => self.arena.make(Op::LogDensity(density), &operands),
            (op @ Op::Checked(_), &[inner]) if matches!(self.arena.op(inner), Op::Density(_)) => {
                let log = self.of(inner);
                self.arena.make(op, &[log])
            }
            (Op::Call(Exp), &[power]) => power,
            (Op::Call(If), &[test, yes, no]) => {
                let (yes, no) = (self.of(yes), self.of(no));
                self.arena.select(test, yes, no)
            }
            (Op::Call(Mul), &[a, b]) if self.is_weight(a) || self.is_weight(b) => {
                let logs = [self.of(a), self.of(b)];
                self.arena.sum(logs)
            }
            (Op::Call(Div), &[a, b]) if self.bounds.of(self.arena, b).low > 0.0 => {
                let logs = [self.of(a), self.of(b)];
                self.arena.call(Sub, &logs)
            }
            (Op::Call(Add), &[a, b]) if self.is_mixture(a, b) => self.of_sum(a, b),
            (Op::Call(function), _) if function.sort() == Some(Sort::Truth) => {
                let never = self.arena.real(f64::NEG_INFINITY);
                self.arena.select(expr, Expr::ZERO, never)
            }
            _ => return None,
        })
    }

    fn is_mixture(&mut self, a: Expr, b: Expr) -> bool {
        let has_density = |it| self.arena.contains(it, crate::Contents::DENSITY);
        if self.has_exact_sensor {
            return has_density(a) || has_density(b);
        }
        has_density(a) && has_density(b) && self.is_weight(a) && self.is_weight(b)
    }

    fn of_sum(&mut self, a: Expr, b: Expr) -> Expr {
        let (a, b) = (self.of(a), self.of(b));
        let builder = Builder::new(self.arena);
        let (a, b) = (builder.term(a), builder.term(b));
        let (high, low) = (a.binary(Function::Max, b), a.binary(Function::Min, b));
        // The floor keeps two weights of zero from giving NaN.
        let gap = low - high.binary(Function::Max, f64::MIN);
        (high + gap.exp().unary(Function::Log1p)).expr
    }

    fn plain(&mut self, expr: Expr) -> Expr {
        let log = self.arena.call(Function::Log, &[expr]);
        self.site
            .map_or(log, |site| self.arena.make(Op::Checked(site), &[log]))
    }
}
