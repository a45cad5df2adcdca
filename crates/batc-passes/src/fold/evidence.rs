//! Sorts the terms of a log weight into Gaussian readings, conjugate updates and plain numbers.

use std::f64::consts::TAU;

use batc_theory::{
    Arena, Bounds, Builder, Contents, Density, Expr, Function, Op, Ranked, expand_densities,
    is_point_mass,
};

use super::affine::{Affine, Unknowns};
use super::arithmetic::Arithmetic;
use super::conjugate::Likelihood;
use super::joint::Joint;
use super::report::{Blame, Obstacle};

/// Shared sums are opened once for each use, so their number is capped.
const MOST_TERMS: usize = 100_000;

#[derive(Default)]
pub struct Evidence {
    pub log_weights: Vec<Expr>,
    pub readings: Vec<Reading>,
    /// For each other term of the weight, how many of its readings are point masses.
    pub hits: Vec<Expr>,
    /// Whether anything in the weight may be a continuous density.
    pub has_density: bool,
}

/// `miss` plus noise of this variance was seen to be zero.
pub struct Reading {
    pub miss: Affine,
    pub variance: Expr,
    /// Whether it applies and has no noise.
    pub is_exact: Expr,
}

/// `scale * log` where `applies` holds, and 0 elsewhere.
#[derive(Clone, Copy)]
struct Piece {
    log: Expr,
    scale: Expr,
    applies: Expr,
}

struct Reader<'a> {
    arena: &'a mut Arena,
    unknowns: &'a mut Unknowns,
    joint: &'a mut Joint,
    evidence: Evidence,
    pending: Vec<Piece>,
}

impl Evidence {
    /// Conjugate terms are taken into the priors of `joint` on the way.
    pub fn read(
        arena: &mut Arena,
        unknowns: &mut Unknowns,
        joint: &mut Joint,
        terms: &[Expr],
    ) -> Result<Self, Blame> {
        let whole = |&log: &Expr| Piece {
            log,
            scale: Expr::ONE,
            applies: Expr::TRUE,
        };
        let pending = terms.iter().rev().map(whole).collect();
        let mut reader = Reader {
            arena,
            unknowns,
            joint,
            evidence: Self::default(),
            pending,
        };
        for _ in 0..MOST_TERMS + terms.len() {
            match reader.pending.pop() {
                Some(piece) => reader.sort(piece)?,
                None => return Ok(reader.evidence),
            }
        }
        Err(reader
            .unknowns
            .blame(reader.arena, terms, Obstacle::TooLarge))
    }
}

/// The variance that a Gaussian's second parameter stands for. One that is not valid is the
/// checks' business, and must not spoil the weights that they look at.
pub fn variance_of(arena: &mut Arena, density: Density, spread: Expr) -> Expr {
    let is_valid = Bounds::default().is_non_negative(arena, spread);
    let builder = Builder::new(arena);
    let spread = builder.term(spread);
    let variance = if density == Density::Normal {
        spread.square()
    } else {
        spread
    };
    if is_valid {
        variance.expr
    } else {
        spread.at_least(0.0).select(variance, 1.0).expr
    }
}

impl Reader<'_> {
    fn is_certain(&mut self, expr: Expr) -> bool {
        !self.unknowns.is_uncertain(self.arena, expr)
    }

    fn sort(&mut self, piece: Piece) -> Result<(), Blame> {
        use Function::*;
        if self.is_certain(piece.log) {
            self.weigh_certain(piece);
            return Ok(());
        }
        let (op, operands) = (
            self.arena.op(piece.log),
            self.arena.copy_operands(piece.log),
        );
        let part = |log| Piece { log, ..piece };
        match (op, &operands[..]) {
            (Op::Call(Add), &[a, b]) => self.pending.extend([part(b), part(a)]),
            (Op::Call(Sub), &[a, b]) => {
                let scale = self.arena.minus(Expr::ZERO, piece.scale);
                self.pending.extend([Piece { scale, ..part(b) }, part(a)]);
            }
            (Op::Call(If), &[test, yes, no]) if self.is_certain(test) => {
                for (log, taken) in [(no, self.arena.not(test)), (yes, test)] {
                    let applies = self.arena.all([piece.applies, taken]);
                    self.pending.push(Piece {
                        applies,
                        ..part(log)
                    });
                }
            }
            (Op::Call(Mul | Div | Neg), _) => return self.product(piece),
            (Op::Call(Log), &[chance]) if piece.scale == Expr::ONE => {
                return self.conjugate(Density::Binary, &[Expr::TRUE, chance], piece);
            }
            (Op::LogDensity(density), _) if piece.scale == Expr::ONE => {
                return self.density(density, &operands, piece);
            }
            _ => return Err(self.nonlinear(piece)),
        }
        Ok(())
    }

    fn weigh_certain(&mut self, piece: Piece) {
        let ranked = match self.arena.op(piece.log) {
            Op::LogDensity(density) => {
                let is_point = is_point_mass(self.arena, piece.log);
                self.evidence.has_density |=
                    is_point != Expr::TRUE && !density.measure().is_summed();
                Some(Ranked {
                    log: piece.log,
                    hits: self.arena.select(is_point, Expr::ONE, Expr::ZERO),
                })
            }
            _ => {
                let ranked = Ranked::of(self.arena, piece.log, Contents::NOTHING);
                self.evidence.has_density |= ranked.is_some();
                ranked
            }
        };
        let mut log = piece.log;
        if let Some(ranked) = ranked {
            let hits = self.arena.select(piece.applies, ranked.hits, Expr::ZERO);
            self.evidence.hits.push(hits);
            // Its densities lose their names, so that no later pass counts the hits again.
            log = expand_densities(self.arena, &[ranked.log])[0];
        }
        let log = self.arena.times(piece.scale, log);
        self.weigh(log, piece.applies);
    }

    /// Blames the innermost operation that is not linear, or else all of the piece.
    fn nonlinear(&mut self, piece: Piece) -> Blame {
        let form = self.unknowns.affine(self.arena, piece.log);
        form.err().unwrap_or_else(|| {
            self.unknowns
                .blame(self.arena, &[piece.log], Obstacle::Weight)
        })
    }

    fn weigh(&mut self, log: Expr, applies: Expr) {
        let log = self.arena.select(applies, log, Expr::ZERO);
        self.evidence
            .log_weights
            .extend((log != Expr::ZERO).then_some(log));
    }

    /// A reading that does not apply becomes an exact reading of zero, which says nothing.
    fn observe(&mut self, miss: &Affine, variance: Expr, piece: Piece) {
        let (applies, is_point) = (piece.applies, is_point_mass(self.arena, piece.log));
        let is_exact = self.arena.all([applies, is_point]);
        let mut if_it_applies = |it| self.arena.select(applies, it, Expr::ZERO);
        let reading = Reading {
            miss: miss.map(&mut if_it_applies),
            variance: if_it_applies(variance),
            is_exact,
        };
        self.evidence.has_density = true;
        self.evidence.readings.push(reading);
    }

    fn density(&mut self, density: Density, operands: &[Expr], piece: Piece) -> Result<(), Blame> {
        let (seen, spelling) = match density {
            Density::Gaussian | Density::Normal => (operands[0], density),
            Density::LogNormal if self.is_certain(operands[0]) => {
                let builder = Builder::new(self.arena);
                let is_positive = builder.term(operands[0]).above(0.0);
                let log = is_positive.select(builder.term(operands[0]).ln(), 0.0);
                let (log, jacobian) = (log.expr, is_positive.select(-log, f64::NEG_INFINITY).expr);
                self.weigh(jacobian, piece.applies);
                (log, Density::Normal)
            }
            _ => return self.conjugate(density, operands, piece),
        };
        let spread = self
            .unknowns
            .certain(self.arena, operands[2], Obstacle::Spread)?;
        let miss = self.unknowns.difference(self.arena, operands[1], seen)?;
        let variance = variance_of(self.arena, spelling, spread);
        self.observe(&miss, variance, piece);
        Ok(())
    }

    fn conjugate(
        &mut self,
        density: Density,
        operands: &[Expr],
        piece: Piece,
    ) -> Result<(), Blame> {
        let (known, last) = operands.split_at(operands.len() - 1);
        if known.iter().all(|&it| self.is_certain(it))
            && let form = self.unknowns.affine(self.arena, last[0])?
            && let Some(last) = self.joint.of_root(self.arena, &form)
            && let Some(prior) = &mut self.joint.members[&last.root].prior
            && let Some(log) = prior.absorb(
                self.arena,
                &Likelihood {
                    density,
                    known,
                    last,
                    applies: piece.applies,
                },
            )
        {
            self.evidence.log_weights.push(log);
            return Ok(());
        }
        Err(self.nonlinear(piece))
    }

    /// A multiple of a term, or a Gaussian written out as a negative multiple of a square.
    fn product(&mut self, piece: Piece) -> Result<(), Blame> {
        let (mut scale, mut uncertain, mut pending) = (piece.scale, Vec::new(), vec![piece.log]);
        while uncertain.len() <= 2
            && let Some(factor) = pending.pop()
        {
            let operands = self.arena.copy_operands(factor);
            match (self.arena.op(factor), &operands[..]) {
                _ if self.is_certain(factor) => scale = self.arena.times(scale, factor),
                (Op::Call(Function::Mul), &[a, b]) if a == b => uncertain.extend([a, b]),
                (Op::Call(Function::Mul), &[a, b]) => pending.extend([a, b]),
                (Op::Call(Function::Div), &[a, b]) if self.is_certain(b) => {
                    scale = self.arena.over(scale, b);
                    pending.push(a);
                }
                (Op::Call(Function::Neg), &[a]) => {
                    scale = self.arena.minus(Expr::ZERO, scale);
                    pending.push(a);
                }
                _ => uncertain.push(factor),
            }
        }
        match uncertain[..] {
            [log] if log != piece.log => self.pending.push(Piece {
                log,
                scale,
                ..piece
            }),
            [a, b] if a == b && Bounds::default().of(self.arena, scale).high < 0.0 => {
                let miss = self.unknowns.affine(self.arena, a)?;
                let builder = Builder::new(self.arena);
                let variance = -0.5 / builder.term(scale);
                let (variance, log_width) = (variance.expr, ((variance * TAU).ln() * 0.5).expr);
                self.weigh(log_width, piece.applies);
                self.observe(&miss, variance, piece);
            }
            _ => return Err(self.nonlinear(piece)),
        }
        Ok(())
    }
}
