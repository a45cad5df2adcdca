//! Which objects can matter to a quantifier, so that one over a graph's neighbours costs a node's
//! degree and not the graph's size.

use rustc_hash::FxHashMap;

use crate::{Expr, FluentId, Function, Op, Quantifier, Sort, Theory, TypeId};

/// A smaller type is quicker to go through.
const FEWEST_OBJECTS: usize = 16;
/// How far into a body to look for what narrows it.
const DEPTH: usize = 8;

/// The truth-valued atoms that `define-init` lists as perhaps true, under each of their objects.
pub type Relations = FxHashMap<(FluentId, Expr), Vec<Expr>>;

/// A search for the values of `variable` at which a test may differ from `usual`.
#[derive(Clone, Copy)]
struct Search {
    variable: Expr,
    usual: bool,
    depth: usize,
}

impl Theory {
    /// The objects of `range`, in order, less some at which `body` is surely `usual`. A sum's
    /// usual term is false, or 0.
    pub(super) fn telling_objects(
        &mut self,
        variable: Expr,
        range: TypeId,
        body: Expr,
        usual: bool,
    ) -> Vec<Expr> {
        let search = Search {
            variable,
            usual,
            depth: DEPTH,
        };
        let found = self.is_large(range).then(|| self.exceptions(body, search));
        self.in_order(range, found.flatten())
    }

    /// The objects of `range`, less some at which an atom is surely false if its argument at
    /// `position` is that object.
    pub(super) fn related_objects(
        &mut self,
        fluent: FluentId,
        arguments: &[Expr],
        position: usize,
    ) -> Vec<Expr> {
        let range = self.vocabulary.fluent(fluent).arguments[position];
        let found = self
            .is_large(range)
            .then(|| self.related(fluent, arguments, arguments[position]));
        self.in_order(range, found.flatten())
    }

    fn is_large(&self, range: TypeId) -> bool {
        self.vocabulary.members(range).len() >= FEWEST_OBJECTS
    }

    /// The objects of `range` that were found, or all of them.
    fn in_order(&mut self, range: TypeId, found: Option<Vec<Expr>>) -> Vec<Expr> {
        let Some(found) = found else {
            return self.objects(range);
        };
        let members = self.vocabulary.members(range);
        let placed = found
            .into_iter()
            .filter_map(|object| match self.arena.op(object) {
                Op::Symbol(symbol) => Some((members.get_index_of(&symbol)?, object)),
                _ => None,
            });
        let in_order: std::collections::BTreeMap<usize, Expr> = placed.collect();
        in_order.into_values().collect()
    }

    /// `None` where they may be any.
    fn exceptions(&mut self, expr: Expr, search: Search) -> Option<Vec<Expr>> {
        let Search {
            variable, usual, ..
        } = search;
        let is_usual = |it: Expr| it == Expr::truth(usual) || it == Expr::ZERO && !usual;
        if is_usual(expr) {
            return Some(Vec::new());
        }
        let below = Search {
            depth: search.depth.checked_sub(1)?,
            ..search
        };
        match (self.arena.op(expr), &self.arena.copy_operands(expr)[..]) {
            (Op::Call(Function::Not), &[inner]) => self.exceptions(
                inner,
                Search {
                    usual: !usual,
                    ..below
                },
            ),
            (Op::Call(join @ (Function::And | Function::Or)), &[left, right]) => {
                let left = self.exceptions(left, below);
                match (join == Function::Or) == usual {
                    true => left.or_else(|| self.exceptions(right, below)),
                    false => Some([left?, self.exceptions(right, below)?].concat()),
                }
            }
            (Op::Call(Function::If), &[test, _, no]) if is_usual(no) => self.exceptions(
                test,
                Search {
                    usual: false,
                    ..below
                },
            ),
            (Op::Over(quantifier), &[_, body]) if (quantifier == Quantifier::Forall) == usual => {
                self.exceptions(body, below)
            }
            (Op::Call(Function::Equal), &[a, b]) if !usual && (a == variable || b == variable) => {
                let other = if a == variable { b } else { a };
                matches!(self.arena.op(other), Op::Symbol(_)).then(|| vec![other])
            }
            (Op::Fluent(fluent), arguments) if !usual => self.related(fluent, arguments, variable),
            _ => None,
        }
    }

    /// The values of `variable` at which a relation that never changes may hold.
    fn related(
        &mut self,
        fluent: FluentId,
        arguments: &[Expr],
        variable: Expr,
    ) -> Option<Vec<Expr>> {
        let mut general = self.initial.general.get(&fluent).into_iter().flatten();
        let is_listed = self.is_rigid(fluent)
            && self.vocabulary.fluent(fluent).sort == Sort::Truth
            && general.all(|it| it.value == Expr::FALSE);
        let position = arguments.iter().position(|&it| it == variable);
        let is_object = |&it: &Expr| matches!(self.arena.op(it), Op::Symbol(_));
        let object = arguments.iter().copied().find(is_object);
        let (position, object) = position.zip(object).filter(|_| is_listed)?;
        if let Some(exemplar) = &mut self.grounding.exemplar {
            exemplar.is_solitary = true;
        }
        if self.grounding.relations.is_none() {
            self.grounding.relations = Some(self.relations());
        }
        let atoms = self.grounding.relations.as_ref()?.get(&(fluent, object));
        let values = atoms.into_iter().flatten();
        Some(
            values
                .map(|&it| self.arena.operands(it)[position])
                .collect(),
        )
    }

    fn relations(&self) -> Relations {
        let mut relations = Relations::default();
        for (&atom, &value) in &self.initial.particular {
            if let (Op::Fluent(fluent), objects) = self.arena.view(atom)
                && value != Expr::FALSE
                && self.is_rigid(fluent)
            {
                for &object in objects {
                    relations.entry((fluent, object)).or_default().push(atom);
                }
            }
        }
        relations
    }
}
