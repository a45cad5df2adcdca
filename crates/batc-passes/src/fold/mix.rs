//! Sums of probabilities that are held as logarithms, so that no case underflows.

use std::collections::{BTreeMap, BTreeSet};

use batc_theory::{Arena, Builder, Expr, Function};
use indexmap::IndexMap;

use super::arithmetic::Arithmetic;
use super::emit::Emitter;

/// A table with this many entries is multiplied as a matrix, unless fewer than one in
/// [`SPARSEST`] are other than zero.
const LEAST_TABLE: usize = 32;
const SPARSEST: usize = 16;
/// How many exponentials each term may cost, before all sums share one scale.
const EXPONENTIALS_PER_TERM: usize = 8;

/// A sum of constants times the exponentials of these logarithms.
pub type Mixture = BTreeMap<Expr, f64>;

/// The logarithm of a product. A factor of zero outranks another's NaN.
pub fn log_product(arena: &mut Arena, logs: &[Expr]) -> Expr {
    let sum = arena.sum(logs.iter().copied());
    let is_finite = |arena: &Arena, it| arena.constant(it).is_some_and(f64::is_finite);
    let doubtful: Vec<Expr> = logs
        .iter()
        .copied()
        .filter(|&it| !is_finite(arena, it))
        .collect();
    if doubtful.len() < 2 {
        return sum;
    }
    let zeros: Vec<Expr> = doubtful
        .into_iter()
        .map(|it| is_ruled_out(arena, it))
        .collect();
    let (is_zero, never) = (arena.any(zeros), arena.real(f64::NEG_INFINITY));
    arena.select(is_zero, never, sum)
}

pub fn is_ruled_out(arena: &mut Arena, log: Expr) -> Expr {
    Builder::new(arena).term(log).equals(f64::NEG_INFINITY).expr
}

/// `log`, or a finite stand-in where it is minus infinity, so that it can be subtracted.
pub fn floored(arena: &mut Arena, log: Expr) -> Expr {
    Builder::new(arena)
        .term(log)
        .binary(Function::Max, f64::MIN)
        .expr
}

/// Joins `items` as a balanced tree, whose operations can overlap in time.
pub fn balanced(arena: &mut Arena, join: Function, mut items: Vec<Expr>) -> Expr {
    while items.len() > 1 {
        let pair = |pair: &[Expr]| {
            if pair.len() == 2 {
                arena.call(join, pair)
            } else {
                pair[0]
            }
        };
        items = items.chunks(2).map(pair).collect();
    }
    items.first().copied().unwrap_or(Expr::ZERO)
}

/// The greatest of `logs`, and the exponential of each less that.
pub fn relative_sizes(arena: &mut Arena, logs: &[Expr]) -> (Expr, Vec<Expr>) {
    let top = balanced(arena, Function::Max, logs.to_vec());
    let top = floored(arena, top);
    let builder = Builder::new(arena);
    (
        top,
        logs.iter()
            .map(|&it| (builder.term(it) - builder.term(top)).exp().expr)
            .collect(),
    )
}

impl Emitter<'_> {
    /// The logarithm of each mixture. Matrices are used only if the terms are `uniform`.
    pub fn log_mixtures(&mut self, mixtures: &[Mixture], is_uniform: bool) -> Vec<Expr> {
        let mut results = vec![Expr::ZERO; mixtures.len()];
        for (terms, members) in by_terms(mixtures) {
            if let [term] = terms[..] {
                for member in members {
                    let log_chance = self.arena.real(mixtures[member][&term].ln());
                    results[member] = self.arena.plus(term, log_chance);
                }
                continue;
            }
            let rows: Vec<&Mixture> = members.iter().map(|&it| &mixtures[it]).collect();
            let entries: usize = rows.iter().map(|row| row.len()).sum();
            let is_dense = entries >= LEAST_TABLE.max(rows.len() * terms.len() / SPARSEST);
            let logs = if is_uniform && is_dense {
                let coefficients = |row: &&Mixture| {
                    terms
                        .iter()
                        .map(|it| row.get(it).copied().unwrap_or(0.0))
                        .collect()
                };
                self.log_product(rows.iter().map(coefficients).collect(), &terms)
            } else {
                let (top, sizes) = relative_sizes(self.arena, &terms);
                let log = |row: &&Mixture| {
                    let sum = combination(self.arena, row, &terms, &sizes);
                    let log = self.arena.call(Function::Log, &[sum]);
                    self.arena.plus(log, top)
                };
                rows.iter().map(log).collect()
            };
            for (member, log) in members.into_iter().zip(logs) {
                results[member] = log;
            }
        }
        results
    }
}

/// The mixtures that share a scale, under the terms that it is taken from. A scale of its own
/// terms keeps a sum exact however small it is beside the others.
fn by_terms(mixtures: &[Mixture]) -> IndexMap<Vec<Expr>, Vec<usize>> {
    let mut classes = IndexMap::<Vec<Expr>, Vec<usize>>::new();
    for (index, mixture) in mixtures.iter().enumerate() {
        classes
            .entry(mixture.keys().copied().collect())
            .or_default()
            .push(index);
    }
    let all: BTreeSet<Expr> = classes.keys().flatten().copied().collect();
    if classes.keys().map(Vec::len).sum::<usize>() <= EXPONENTIALS_PER_TERM * all.len() {
        return classes;
    }
    IndexMap::from([(all.into_iter().collect(), (0..mixtures.len()).collect())])
}

fn combination(arena: &mut Arena, mixture: &Mixture, terms: &[Expr], sizes: &[Expr]) -> Expr {
    let product = |(term, &chance): (&Expr, &f64)| {
        arena.scaled(chance, sizes[terms.partition_point(|it| it < term)])
    };
    let products = mixture.iter().map(product).collect();
    balanced(arena, Function::Add, products)
}
