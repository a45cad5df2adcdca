//! Finds what an expression depends on, and whether it does so linearly.

use std::collections::BTreeMap;

use batc_theory::{Arena, Expr, ExprMap, ExprSet, Function, Op};

use super::arithmetic::Arithmetic;
use super::report::{Blame, Obstacle};

/// An offset plus multiples of unknowns. No coefficient is known to be zero.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Affine {
    pub offset: Expr,
    pub terms: BTreeMap<Expr, Expr>,
}

/// The *unknowns* are the variables and draws being folded. All else has a value at run time.
#[derive(Default)]
pub struct Unknowns {
    /// Folded variables, and the noises of folded draws.
    sources: ExprSet,
    uncertain: ExprMap<bool>,
    forms: ExprMap<Affine>,
    /// Whether a draw has been met under a test that waits for run time.
    pub has_optional_draws: bool,
}

impl Affine {
    pub fn constant(offset: Expr) -> Self {
        Self {
            offset,
            terms: BTreeMap::new(),
        }
    }

    pub fn unknown(unknown: Expr) -> Self {
        Self {
            offset: Expr::ZERO,
            terms: [(unknown, Expr::ONE)].into(),
        }
    }

    pub fn map(&self, mut change: impl FnMut(Expr) -> Expr) -> Self {
        let terms = self
            .terms
            .iter()
            .map(|(&unknown, &it)| (unknown, change(it)));
        let terms = terms.filter(|term| term.1 != Expr::ZERO).collect();
        Self {
            offset: change(self.offset),
            terms,
        }
    }

    /// Joins the offsets, and the two coefficients of each unknown.
    pub fn zip(&self, other: &Self, mut join: impl FnMut(Expr, Expr) -> Expr) -> Self {
        let mut terms = BTreeMap::new();
        for &unknown in self.terms.keys().chain(other.terms.keys()) {
            let of = |form: &Self| form.terms.get(&unknown).copied().unwrap_or(Expr::ZERO);
            terms
                .entry(unknown)
                .or_insert_with(|| join(of(self), of(other)));
        }
        terms.retain(|_, it| *it != Expr::ZERO);
        Self {
            offset: join(self.offset, other.offset),
            terms,
        }
    }
}

impl Unknowns {
    pub fn new(sources: impl IntoIterator<Item = Expr>) -> Self {
        Self {
            sources: sources.into_iter().collect(),
            ..Self::default()
        }
    }

    /// The variable itself, or the noise of a draw.
    pub fn source(arena: &Arena, unknown: Expr) -> Expr {
        match arena.view(unknown) {
            (Op::Draw(_), &[noise, ..]) => noise,
            _ => unknown,
        }
    }

    pub fn is_unknown(&self, arena: &Arena, expr: Expr) -> bool {
        !arena.is_noise(expr) && self.sources.contains(&Self::source(arena, expr))
    }

    /// Whether an unknown occurs in `expr`.
    pub fn is_uncertain(&mut self, arena: &Arena, expr: Expr) -> bool {
        if arena.constant(expr).is_some() {
            return false;
        }
        if let Some(&known) = self.uncertain.get(&expr) {
            return known;
        }
        for node in arena.children_first_where(&[expr], |it| !self.uncertain.contains_key(&it)) {
            let below = arena.operands(node).iter().any(|it| self.uncertain[it]);
            self.uncertain
                .insert(node, below || self.is_unknown(arena, node));
        }
        self.uncertain[&expr]
    }

    /// The unknowns in `roots`, each draw after those in its parameters.
    pub fn within(&mut self, arena: &Arena, roots: &[Expr]) -> Vec<Expr> {
        let mut found = arena.children_first_where(roots, |it| self.is_uncertain(arena, it));
        found.retain(|&it| self.is_unknown(arena, it));
        found
    }

    /// Asks for the unknowns that `roots` read directly to be sampled.
    pub fn blame(&mut self, arena: &Arena, roots: &[Expr], obstacle: Obstacle) -> Blame {
        let mut culprits = Vec::new();
        arena.children_first_where(roots, |it| {
            let is_unknown = self.is_unknown(arena, it);
            culprits.extend(is_unknown.then(|| Self::source(arena, it)));
            !is_unknown && self.is_uncertain(arena, it)
        });
        Blame::new(culprits, obstacle)
    }

    /// `expr` itself, which must not depend on any unknown.
    pub fn certain(
        &mut self,
        arena: &Arena,
        expr: Expr,
        obstacle: Obstacle,
    ) -> Result<Expr, Blame> {
        match self.is_uncertain(arena, expr) {
            true => Err(self.blame(arena, &[expr], obstacle)),
            false => Ok(expr),
        }
    }

    pub fn affine(&mut self, arena: &mut Arena, expr: Expr) -> Result<Affine, Blame> {
        self.find_forms(arena, &[expr])?;
        Ok(self.found(arena, expr))
    }

    /// Finds the form of each of `roots`, or blames the first obstacle and any crowd of its kind.
    pub fn find_forms(&mut self, arena: &mut Arena, roots: &[Expr]) -> Result<(), Blame> {
        let mut roots = roots.to_vec();
        roots.retain(|&it| self.is_uncertain(arena, it));
        let is_new = |it| {
            self.uncertain[&it] && !self.forms.contains_key(&it) && !self.is_unknown(arena, it)
        };
        let (mut failed, mut blames) = (ExprSet::default(), Vec::new());
        for node in arena.children_first_where(&roots, is_new) {
            if arena.operands(node).iter().any(|it| failed.contains(it)) {
                failed.insert(node);
                continue;
            }
            match self.of_node(arena, node) {
                Ok(form) => self.forms.extend([(node, form)]),
                Err(blame) => {
                    failed.insert(node);
                    blames.push(blame);
                }
            }
        }
        Blame::first_or_crowd(blames)
    }

    pub fn difference(&mut self, arena: &mut Arena, a: Expr, b: Expr) -> Result<Affine, Blame> {
        let (a, b) = (self.affine(arena, a)?, self.affine(arena, b)?);
        Ok(a.zip(&b, |a, b| arena.minus(a, b)))
    }

    fn found(&self, arena: &Arena, expr: Expr) -> Affine {
        match self.forms.get(&expr) {
            Some(form) => form.clone(),
            None if self.is_unknown(arena, expr) => Affine::unknown(expr),
            None => Affine::constant(expr),
        }
    }

    fn of_node(&mut self, arena: &mut Arena, node: Expr) -> Result<Affine, Blame> {
        use Function::*;
        let (op, operands) = (arena.op(node), arena.copy_operands(node));
        let forms: Vec<Affine> = operands.iter().map(|&it| self.found(arena, it)).collect();
        let is_plain = |form: &Affine| form.terms.is_empty();
        if forms.iter().all(is_plain) {
            let offsets: Vec<Expr> = forms.iter().map(|form| form.offset).collect();
            return Ok(Affine::constant(arena.make(op, &offsets)));
        }
        let Op::Call(function) = op else {
            return Err(self.blame(arena, &operands, Obstacle::within(op)));
        };
        Ok(match (function, &forms[..]) {
            (Add, [a, b]) => a.zip(b, |a, b| arena.plus(a, b)),
            (Sub, [a, b]) => a.zip(b, |a, b| arena.minus(a, b)),
            (Neg, [a]) => a.map(|a| arena.minus(Expr::ZERO, a)),
            (Mul, [a, b] | [b, a]) if is_plain(b) => a.map(|a| arena.times(a, b.offset)),
            (Div, [a, b]) if is_plain(b) => a.map(|a| arena.over(a, b.offset)),
            (If, [test, yes, no]) if is_plain(test) => {
                let mut unknowns = yes.terms.keys().chain(no.terms.keys());
                self.has_optional_draws |= unknowns.any(|&it| !arena.is_state(it));
                yes.zip(no, |yes, no| arena.select(test.offset, yes, no))
            }
            // Once one side is sampled, the other may fold.
            (Mul, [a, b]) => {
                let lesser = operands[usize::from(b.terms.len() < a.terms.len())];
                return Err(self.blame(arena, &[lesser], Obstacle::Product));
            }
            (Div, _) => return Err(self.blame(arena, &operands[1..], Obstacle::within(op))),
            _ => return Err(self.blame(arena, &operands, Obstacle::within(op))),
        })
    }
}

/// Substitutes `values` in `roots`, leaving unvisited the branches that they rule out.
pub fn specialise(arena: &mut Arena, roots: &[Expr], values: &ExprMap<Expr>) -> Vec<Expr> {
    let Some(&oldest) = values.keys().min() else {
        return roots.to_vec();
    };
    let mut images = values.clone();
    // A node is newer than all that it mentions.
    let image = |images: &ExprMap<Expr>, arena: &Arena, expr: Expr| {
        let is_untouched = expr < oldest || arena.operands(expr).is_empty();
        images.get(&expr).copied().or(is_untouched.then_some(expr))
    };
    let mut pending = roots.to_vec();
    while let Some(&node) = pending.last() {
        if image(&images, arena, node).is_some() {
            pending.pop();
            continue;
        }
        let mut needed = arena.copy_operands(node);
        let mut is_decided = false;
        if let (Op::Call(Function::If), &[test, yes, no]) = arena.view(node) {
            let Some(test) = image(&images, arena, test) else {
                pending.push(test);
                continue;
            };
            if let Some(holds) = arena.constant(test) {
                needed = [if holds != 0.0 { yes } else { no }][..].into();
                is_decided = true;
            }
        }
        let operands: Option<Vec<Expr>> =
            needed.iter().map(|&it| image(&images, arena, it)).collect();
        match operands {
            Some(taken) if is_decided => images.extend([(node, taken[0])]),
            Some(operands) => images.extend([(node, arena.with_operands(node, &operands))]),
            None => pending.extend(needed),
        }
    }
    roots
        .iter()
        .map(|&root| image(&images, arena, root).unwrap_or(root))
        .collect()
}
