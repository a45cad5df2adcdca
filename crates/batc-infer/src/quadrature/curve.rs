//! A log weight and some quantities, as functions of one variable.

use batc_theory::{Arena, Expr, Function, Op, Support};

use super::enclosure::{Enclosure, Texture};
use super::rule::{AtNodes, NODES};
use crate::listing::{Line, Listing};

/// No weight that is a number has a greater logarithm, so this stands in for an unknown bound.
const GREATEST_LOG: f64 = 710.0;
/// What evaluating at all the nodes costs, in enclosures.
const NODES_COST: usize = 8;

pub struct Curve {
    listing: Listing,
    /// The first roots are the terms of the log weight, and the rest are the quantities.
    terms: usize,
    enclosures: Vec<Enclosure>,
    columns: Vec<AtNodes>,
    /// Counted in lines enclosed.
    pub work: usize,
}

/// What a curve can do over an interval.
#[derive(Clone, Debug)]
pub struct Outline {
    pub greatest_log_weight: f64,
    /// Whether that is only a stand-in.
    pub is_unbounded: bool,
    pub texture: Texture,
    pub quantities: Vec<Support>,
}

/// A curve at the nodes of a rule.
pub struct Values<'c> {
    pub log_weights: AtNodes,
    /// The sum of the sizes of the terms, which their rounding is in proportion to.
    pub bulk: f64,
    pub quantities: Vec<&'c AtNodes>,
}

impl Curve {
    /// `None` unless everything is arithmetic on constants and on one [`Op::Auxiliary`].
    pub fn new(arena: &Arena, log_weights: &[Expr], quantities: &[Expr]) -> Option<Self> {
        let listing = Listing::new(arena, &[log_weights, quantities].concat(), |_| true);
        let is_plain =
            |it: &Line| it.constant.is_some() || matches!(it.op, Op::Call(_) | Op::Auxiliary(_));
        listing.lines.iter().all(is_plain).then(|| Self {
            listing,
            terms: log_weights.len(),
            enclosures: Vec::new(),
            columns: Vec::new(),
            work: 0,
        })
    }

    pub fn size(&self) -> usize {
        self.listing.lines.len()
    }

    pub fn quantity_count(&self) -> usize {
        self.listing.roots.len() - self.terms
    }

    pub fn outline(&mut self, low: f64, high: f64) -> Outline {
        self.work += self.size();
        self.listing.run(&mut self.enclosures, |line, earlier| {
            match (line.op, &line.operands[..]) {
                (Op::Call(Function::Mul), &[a, b]) if a == b && !earlier[a].is_point() => {
                    earlier[a].square()
                }
                (Op::Call(it), &[a]) => Enclosure::apply(it, [earlier[a]]),
                (Op::Call(it), &[a, b]) => Enclosure::apply(it, [earlier[a], earlier[b]]),
                (Op::Call(it), &[a, b, c]) => {
                    Enclosure::apply(it, [earlier[a], earlier[b], earlier[c]])
                }
                _ => line
                    .constant
                    .map_or(Enclosure::gentle(Support::new(low, high)), Enclosure::point),
            }
        });
        let roots = self.listing.roots.iter().map(|&it| self.enclosures[it]);
        let terms = roots.clone().take(self.terms);
        let is_bounded = |it: Enclosure| it.range.high < f64::INFINITY;
        let bound = |it: Enclosure| {
            if is_bounded(it) {
                it.range.high
            } else {
                GREATEST_LOG
            }
        };
        let greatest_log_weight: f64 = terms.clone().map(bound).sum();
        let textures = roots.clone().map(|it| it.texture);
        // Where there is no weight, nothing else matters.
        let textures = textures.filter(|_| greatest_log_weight > f64::NEG_INFINITY);
        Outline {
            greatest_log_weight,
            is_unbounded: !terms.into_iter().all(is_bounded),
            texture: textures.max().unwrap_or(Texture::Gentle),
            quantities: roots.skip(self.terms).map(|it| it.range).collect(),
        }
    }

    pub fn at(&mut self, points: &AtNodes) -> Values<'_> {
        self.work += self.size() * NODES_COST;
        self.listing.run(&mut self.columns, |line, earlier| {
            let each = |value: &dyn Fn(usize) -> f64| std::array::from_fn(value);
            let zip = |a: usize, b: usize| (&earlier[a], &earlier[b]);
            match (line.op, &line.operands[..]) {
                (Op::Call(Function::Add), &[a, b]) => joined(zip(a, b), |a, b| a + b),
                (Op::Call(Function::Sub), &[a, b]) => joined(zip(a, b), |a, b| a - b),
                (Op::Call(Function::Mul), &[a, b]) => joined(zip(a, b), |a, b| a * b),
                (Op::Call(_), _) => {
                    each(&|node| line.number(|it| earlier[it][node]).unwrap_or(f64::NAN))
                }
                _ => line.constant.map_or(*points, |it| [it; NODES]),
            }
        });
        let mut roots = self.listing.roots.iter().map(|&it| &self.columns[it]);
        let (mut log_weights, mut bulk) = ([0.0; NODES], 0.0);
        for term in roots.by_ref().take(self.terms) {
            log_weights = joined((&log_weights, term), |sum, term| sum + term);
            bulk += term[NODES / 2].abs();
        }
        Values {
            log_weights,
            bulk,
            quantities: roots.collect(),
        }
    }
}

fn joined((a, b): (&AtNodes, &AtNodes), join: impl Fn(f64, f64) -> f64) -> AtNodes {
    std::array::from_fn(|node| join(a[node], b[node]))
}
