//! The mean and variance of a polynomial in independent draws.

use std::collections::BTreeMap;

use batc_theory::{Arena, Builder, Density, Expr, ExprMap, Function, Op, Term};

use super::Moments;
use crate::fold::affine::Unknowns;
use crate::fold::arithmetic::Arithmetic;

/// No two polynomials are multiplied whose terms make more pairs than this.
const MOST_PAIRS: usize = 20_000;
const MOST_DEGREE: usize = 24;

/// The coefficient of each monomial. A monomial is a sorted list of draws, each standing for its
/// distance from its mean, which keeps a narrow belief's digits.
type Polynomial = BTreeMap<Vec<Expr>, Expr>;

pub fn moments(arena: &mut Arena, unknowns: &mut Unknowns, query: Expr) -> Option<Moments> {
    let mut polynomial = polynomial(arena, unknowns, query)?;
    let constant = polynomial.remove(&Vec::new()).unwrap_or(Expr::ZERO);
    let excess = expectation(arena, &polynomial)?;
    polynomial.insert(Vec::new(), arena.minus(Expr::ZERO, excess));
    // Where it is linear, the products of different draws would all have mean zero.
    let square = match polynomial.keys().all(|monomial| monomial.len() <= 1) {
        true => polynomial
            .iter()
            .map(|(monomial, &it)| (monomial.repeat(2), arena.times(it, it)))
            .collect(),
        false => product(arena, &polynomial, &polynomial)?,
    };
    Some(Moments {
        mean: arena.plus(constant, excess),
        variance: expectation(arena, &square)?,
    })
}

fn constant(value: Expr) -> Polynomial {
    [(Vec::new(), value)].into()
}

fn polynomial(arena: &mut Arena, unknowns: &mut Unknowns, query: Expr) -> Option<Polynomial> {
    use Function::*;
    let mut done = ExprMap::<Polynomial>::default();
    for node in arena.children_first_where(&[query], |it| unknowns.is_uncertain(arena, it)) {
        let operands = arena.copy_operands(node);
        let of = |position: usize| {
            done.get(&operands[position])
                .cloned()
                .unwrap_or_else(|| constant(operands[position]))
        };
        let is_plain = |position: usize| !done.contains_key(&operands[position]);
        let result = match arena.op(node) {
            _ if unknowns.is_unknown(arena, node) => {
                [(Vec::new(), mean_of(arena, node)?), (vec![node], Expr::ONE)].into()
            }
            Op::Call(Add) => zip(of(0), of(1), |a, b| arena.plus(a, b)),
            Op::Call(Sub) => zip(of(0), of(1), |a, b| arena.minus(a, b)),
            Op::Call(Neg) => zip(Polynomial::new(), of(0), |a, b| arena.minus(a, b)),
            Op::Call(Mul) => product(arena, &of(0), &of(1))?,
            Op::Call(Div) if is_plain(1) => {
                zip(of(0), Polynomial::new(), |a, _| arena.over(a, operands[1]))
            }
            Op::Call(If) if is_plain(0) => {
                zip(of(1), of(2), |a, b| arena.select(operands[0], a, b))
            }
            Op::Call(Expt) => {
                let power = arena
                    .constant(operands[1])
                    .filter(|it| *it >= 0.0 && it.fract() == 0.0)?;
                let base = of(0);
                (0..(power as usize).min(MOST_DEGREE + 1))
                    .try_fold(constant(Expr::ONE), |so_far, _| {
                        product(arena, &so_far, &base)
                    })?
            }
            _ => return None,
        };
        done.insert(node, result);
    }
    Some(done.remove(&query).unwrap_or_else(|| constant(query)))
}

fn zip(mut a: Polynomial, b: Polynomial, mut join: impl FnMut(Expr, Expr) -> Expr) -> Polynomial {
    for monomial in b.keys() {
        a.entry(monomial.clone()).or_insert(Expr::ZERO);
    }
    for (monomial, coefficient) in &mut a {
        *coefficient = join(*coefficient, b.get(monomial).copied().unwrap_or(Expr::ZERO));
    }
    a
}

fn product(arena: &mut Arena, a: &Polynomial, b: &Polynomial) -> Option<Polynomial> {
    let degree = |polynomial: &Polynomial| polynomial.keys().map(Vec::len).max().unwrap_or(0);
    if a.len() * b.len() > MOST_PAIRS || degree(a) + degree(b) > MOST_DEGREE {
        return None;
    }
    let mut result = Polynomial::new();
    for (left, &first) in a {
        for (right, &second) in b {
            let mut monomial = [&left[..], right].concat();
            monomial.sort_unstable();
            let (term, sum) = (
                arena.times(first, second),
                result.entry(monomial).or_insert(Expr::ZERO),
            );
            *sum = arena.plus(*sum, term);
        }
    }
    Some(result)
}

fn expectation(arena: &mut Arena, polynomial: &Polynomial) -> Option<Expr> {
    let mut total = Expr::ZERO;
    for (monomial, &coefficient) in polynomial {
        let mut term = coefficient;
        for run in monomial.chunk_by(|a, b| a == b) {
            let moment = central_moment(arena, run[0], run.len())?;
            term = arena.times(term, moment);
        }
        total = arena.plus(total, term);
    }
    Some(total)
}

/// A density `p` with `(q p)' = (mean - x) p`, where `q` is this quadratic in `x - mean`. All
/// its moments follow from that.
struct Pearson<'b> {
    mean: Term<'b>,
    quadratic: [Term<'b>; 3],
}

impl<'b> Pearson<'b> {
    fn of(builder: &'b Builder, density: Density, parameters: &[Expr]) -> Option<Self> {
        let (zero, p) = (builder.real(0.0), builder.terms(parameters));
        let gamma = |shape: Term<'b>, rate: Term<'b>| {
            (shape / rate, [shape / rate.square(), 1.0 / rate, zero])
        };
        let (mean, quadratic) = match density {
            Density::Gaussian => (p[0], [p[1], zero, zero]),
            Density::Gamma => gamma(p[0], p[1]),
            Density::Exponential => gamma(builder.real(1.0), p[0]),
            Density::Uniform => (
                (p[0] + p[1]) * 0.5,
                [(p[1] - p[0]).square() * 0.125, zero, builder.real(-0.5)],
            ),
            Density::Beta => {
                let total = p[0] + p[1];
                let (mean, rest) = (p[0] / total, p[1] / total);
                (
                    mean,
                    [mean * rest / total, (rest - mean) / total, -1.0 / total],
                )
            }
            _ => return None,
        };
        Some(Self { mean, quadratic })
    }
}

fn pearson(arena: &mut Arena, draw: Expr) -> Option<(Expr, [Expr; 3])> {
    let (Op::Draw(density), operands) = (arena.op(draw), arena.copy_operands(draw)) else {
        return None;
    };
    let builder = Builder::new(arena);
    Pearson::of(&builder, density, &operands[1..])
        .map(|it| (it.mean.expr, it.quadratic.map(|it| it.expr)))
}

fn mean_of(arena: &mut Arena, draw: Expr) -> Option<Expr> {
    Some(pearson(arena, draw)?.0)
}

/// By parts, `m(k + 1) = k (q0 m(k - 1) + q1 m(k) + q2 m(k + 1))`.
fn central_moment(arena: &mut Arena, draw: Expr, order: usize) -> Option<Expr> {
    let [q0, q1, q2] = pearson(arena, draw)?.1;
    let (mut before, mut moment) = (Expr::ONE, Expr::ZERO);
    for k in (1..order).map(|k| k as f64) {
        let (sum, share) = (arena.dot(&[q0, q1], &[before, moment]), arena.scaled(k, q2));
        let (numerator, denominator) = (arena.scaled(k, sum), arena.minus(Expr::ONE, share));
        (before, moment) = (moment, arena.over(numerator, denominator));
    }
    Some(moment)
}
