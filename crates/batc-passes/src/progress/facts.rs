//! Carries `define-facts` forward, by putting each action's inverse in place of the old state.

use batc_syntax::Diagnostic;
use batc_theory::{
    Arena, Contents, Expr, ExprMap, ExprSet, Function, Op, ShapeId, Tape, Theory, Update,
};
use rustc_hash::FxHashMap;

use super::is_auxiliary;
use crate::invert::{Inverse, invert};
use crate::linear::collect_terms;

/// What one action says about the state before it.
#[derive(Clone)]
struct Change {
    changed: ExprSet,
    /// The updates that involve no chance.
    certain: Vec<Update>,
    inverse: Inverse,
}

#[derive(Default)]
struct Facts {
    /// Those about the present state.
    current: Vec<Expr>,
    /// The state variables that they read.
    read: ExprSet,
    /// Those that are only about earlier values, which are auxiliaries.
    past: Vec<Expr>,
}

/// The facts after `history`. An old value that an action loses is kept as an auxiliary if the
/// new state depends on it without chance; otherwise the facts about it are dropped.
pub fn after(theory: &mut Theory, history: &Tape) -> Result<Vec<Expr>, Diagnostic> {
    if theory.facts.is_empty() {
        return Ok(Vec::new());
    }
    let mut changes = FxHashMap::<ShapeId, Change>::default();
    for &shape in &history.shapes {
        if let std::collections::hash_map::Entry::Vacant(entry) = changes.entry(shape) {
            let updates = theory
                .consequences(&theory.shape(shape).call.clone())?
                .updates;
            entry.insert(Change::of(theory, &updates));
        }
    }
    let atoms = changes.values().flat_map(|it| &it.changed);
    let touched: Vec<Op> = atoms.map(|&it| theory.arena.op(it)).collect();
    let (mut untouched, mut facts) = (Vec::new(), Facts::default());
    for fact in with_auxiliaries(theory) {
        let atoms = theory.arena.find(&[fact], Contents::STATE);
        if atoms
            .iter()
            .any(|&it| touched.contains(&theory.arena.op(it)))
        {
            facts.current.push(theory.ground(fact)?);
        } else {
            untouched.push(fact);
        }
    }
    let current = theory.arena.strip_checks(&facts.current);
    facts.replace(&mut theory.arena, &current);
    for entry in history.entries(theory) {
        let change = &changes[&entry.shape];
        if change.changed.iter().any(|it| facts.read.contains(it)) {
            let literals = theory.literals(entry);
            facts.carry(theory, change, &literals);
        }
    }
    Ok(about_fluents(
        &theory.arena,
        [untouched, facts.past, facts.current].concat(),
    ))
}

/// The theory's facts, with the fluents that an earlier progression made as auxiliaries again.
fn with_auxiliaries(theory: &mut Theory) -> Vec<Expr> {
    let mut names = ExprMap::default();
    for atom in theory.arena.find(&theory.facts, Contents::STATE) {
        if matches!(theory.arena.op(atom), Op::Fluent(it) if is_auxiliary(theory, it)) {
            names.insert(atom, theory.arena.fresh_auxiliary());
        }
    }
    theory.arena.substitute(&theory.facts, &names)
}

/// The facts that are about a fluent, or about an auxiliary in a later one that is.
fn about_fluents(arena: &Arena, facts: Vec<Expr>) -> Vec<Expr> {
    let mut wanted = ExprSet::default();
    let is_wanted = |&fact: &Expr| {
        let read = arena.find(&[fact], Contents::STATE);
        let counts = |it: &Expr| matches!(arena.op(*it), Op::Fluent(_)) || wanted.contains(it);
        let is_wanted = read.iter().any(counts) || fact == Expr::FALSE;
        wanted.extend(read.into_iter().filter(|_| is_wanted));
        is_wanted
    };
    let is_current = |&it: &Expr| mentions_fluent(arena, it);
    let (current, past): (Vec<Expr>, Vec<Expr>) = facts.into_iter().partition(is_current);
    let mut kept: Vec<Expr> = past
        .into_iter()
        .chain(current)
        .rev()
        .filter(is_wanted)
        .collect();
    kept.reverse();
    kept
}

fn mentions_fluent(arena: &Arena, fact: Expr) -> bool {
    let read = arena.find(&[fact], Contents::STATE);
    read.iter().any(|&it| matches!(arena.op(it), Op::Fluent(_)))
}

fn with_literals(arena: &mut Arena, roots: &[Expr], literals: &[Expr]) -> Vec<Expr> {
    arena.rebuild(roots, |arena, node, operands| match arena.op(node) {
        Op::Argument(position) => literals[position as usize],
        _ => arena.with_operands(node, operands),
    })
}

impl Change {
    fn of(theory: &mut Theory, updates: &[Update]) -> Self {
        let changed: Vec<Expr> = updates.iter().map(|it| it.target).collect();
        let is_certain = |it: &&Update| {
            !theory
                .arena
                .contains(it.value, Contents::NOISE | Contents::VARIABLE)
        };
        let certain: Vec<Update> = updates.iter().filter(is_certain).copied().collect();
        Self {
            inverse: invert(theory, &changed, &certain),
            changed: changed.into_iter().collect(),
            certain,
        }
    }

    /// The old values that have formulas, given the action's numbers.
    fn formulas(&self, arena: &mut Arena, literals: &[Expr]) -> ExprMap<Expr> {
        let divisors = with_literals(arena, &self.inverse.divisors, literals);
        let holds = divisors
            .iter()
            .all(|&it| arena.constant(it).is_some_and(f64::is_normal));
        let written = self.inverse.before.iter().filter(|_| holds);
        let (atoms, formulas): (Vec<Expr>, Vec<Expr>) =
            written.filter_map(|(&atom, &it)| Some((atom, it?))).unzip();
        atoms
            .into_iter()
            .zip(with_literals(arena, &formulas, literals))
            .collect()
    }
}

impl Facts {
    fn replace(&mut self, arena: &mut Arena, facts: &[Expr]) {
        let facts = collect_terms(arena, facts).into_iter();
        let conjuncts: ExprSet = facts
            .flat_map(|it| arena.flatten(Function::And, it))
            .collect();
        self.current.clear();
        for fact in conjuncts.into_iter().filter(|&it| it != Expr::TRUE) {
            let list = if mentions_fluent(arena, fact) {
                &mut self.current
            } else {
                &mut self.past
            };
            list.push(fact);
        }
        self.read = arena
            .find(&self.current, Contents::STATE)
            .into_iter()
            .collect();
    }

    /// The state variables that a fact gives outright.
    fn values(&self, arena: &Arena) -> ExprMap<Expr> {
        let value = |&fact: &Expr| match arena.view(fact) {
            (Op::Fluent(_), _) => Some((fact, Expr::TRUE)),
            (Op::Call(Function::Not), &[atom]) => Some((atom, Expr::FALSE)),
            (Op::Call(Function::Equal), &[atom, value] | &[value, atom])
                if arena.constant(value).is_some() =>
            {
                Some((atom, value))
            }
            _ => None,
        };
        self.current
            .iter()
            .filter_map(value)
            .filter(|it| arena.is_state(it.0))
            .collect()
    }

    fn carry(&mut self, theory: &mut Theory, change: &Change, literals: &[Expr]) {
        let mut old = change.formulas(&mut theory.arena, literals);
        let lost = change.changed.iter().filter(|it| !old.contains_key(*it));
        let lost: Vec<Expr> = lost.copied().collect();
        let arena = &mut theory.arena;
        let mut equations = Vec::new();
        if lost.iter().any(|it| self.read.contains(it)) {
            let values = self.values(arena);
            for &atom in &lost {
                old.insert(
                    atom,
                    values
                        .get(&atom)
                        .copied()
                        .unwrap_or_else(|| arena.fresh_auxiliary()),
                );
            }
            let before = values
                .into_iter()
                .filter(|it| !change.changed.contains(&it.0))
                .chain(old.clone())
                .collect();
            let is_missed = |it: &Expr| lost.contains(it) && self.read.contains(it);
            for update in &change.certain {
                if is_missed(&update.target)
                    || arena
                        .find(&[update.value], Contents::STATE)
                        .iter()
                        .any(is_missed)
                {
                    let value = with_literals(arena, &[update.value], literals)[0];
                    let value = arena.substitute_in(value, &before);
                    equations.push(equation(arena, update.target, value));
                }
            }
            let equations = collect_terms(arena, &equations);
            let is_gone = |&it: &Expr| {
                arena.constant(old[&it]).is_none()
                    && !equations.iter().any(|&fact| arena.mentions(fact, old[&it]))
            };
            let gone: Vec<Expr> = lost.iter().copied().filter(is_gone).collect();
            self.current
                .retain(|&fact| !gone.iter().any(|&it| arena.mentions(fact, it)));
        }
        let carried = [arena.substitute(&self.current, &old), equations].concat();
        self.replace(arena, &carried);
    }
}

fn equation(arena: &mut Arena, atom: Expr, value: Expr) -> Expr {
    match value {
        Expr::TRUE => atom,
        Expr::FALSE => arena.not(atom),
        _ => arena.call(Function::Equal, &[atom, value]),
    }
}
