//! The rewrites that need no search: equality elimination, repeated and opposed literals,
//! functional dependencies, double negation and idle variables.

use batc_theory::TypeId;

use super::{Budget, Cube, Literal, Predicate, Signature, Term, Variable};
use crate::lifted::Solved;

/// Fresh variables are numbered above any that a canonical cube has.
const FIRST_FRESH: u32 = 1 << 16;

#[derive(Debug)]
pub struct Simplifier {
    pub signature: Signature,
    pub budget: Budget,
    last_number: u32,
}

/// What becomes of one literal of a cube.
enum Rewrite {
    Keep,
    Decided(bool),
    Replace(Literal),
    Eliminate(Variable, Term),
    Retype(Variable, TypeId),
}

impl Simplifier {
    pub fn new(signature: Signature, budget: Budget) -> Self {
        Self {
            signature,
            budget,
            last_number: FIRST_FRESH,
        }
    }

    pub fn fresh_variable(&mut self, range: Option<TypeId>) -> Variable {
        self.last_number += 1;
        Variable {
            number: self.last_number,
            range,
        }
    }

    /// A copy that binds variables of its own.
    pub fn fresh_copy(&mut self, cube: &Cube) -> Cube {
        let mut copy = cube.clone();
        copy.refresh(&mut self.last_number);
        copy
    }

    /// An equivalent cube, or `None` if it is plainly false.
    pub fn simplify(&mut self, cube: Cube) -> Solved<Option<Cube>> {
        self.budget.spend(1 + cube.size())?;
        let simplified = self.simplify_given(cube, &mut Vec::new());
        simplified.iter().try_for_each(Budget::allow_condition)?;
        Ok(simplified)
    }

    /// `given` holds the literals of the cubes around this one.
    fn simplify_given(&mut self, mut cube: Cube, given: &mut Vec<Literal>) -> Option<Cube> {
        loop {
            self.settle_literals(&mut cube, given)?;
            let lifted_out = self.settle_exclusions(&mut cube, given)?;
            if lifted_out.is_empty() {
                break;
            }
            lifted_out.into_iter().for_each(|it| cube.absorb(it));
        }
        // No type is empty, so a variable that nothing mentions says nothing.
        let mut variables = std::mem::take(&mut cube.variables);
        variables.retain(|&it| cube.mentions(it));
        Some(Cube { variables, ..cube })
    }

    fn settle_literals(&mut self, cube: &mut Cube, given: &[Literal]) -> Option<()> {
        let mut position = 0;
        while position < cube.literals.len() {
            let rewrite = self.rewrite(cube, position, given);
            if let Rewrite::Keep = rewrite {
                position += 1;
                continue;
            }
            cube.literals.remove(position);
            match rewrite {
                Rewrite::Keep | Rewrite::Decided(true) => continue,
                Rewrite::Decided(false) => return None,
                Rewrite::Replace(literal) => cube.literals.push(literal),
                Rewrite::Eliminate(variable, term) => eliminate(cube, variable, term),
                Rewrite::Retype(variable, range) => {
                    let typed = self.fresh_variable(Some(range));
                    cube.variables.push(typed);
                    eliminate(cube, variable, Term::Variable(typed));
                }
            }
            position = 0;
        }
        Some(())
    }

    fn rewrite(&self, cube: &Cube, position: usize, given: &[Literal]) -> Rewrite {
        let literal = &cube.literals[position];
        if let Some(truth) = self.evident_truth(literal) {
            return Rewrite::Decided(truth != literal.is_negated);
        }
        if let Some(rewrite) = about_own_variable(literal, &cube.variables) {
            return rewrite;
        }
        let (before, after) = (&cube.literals[..position], &cube.literals[position + 1..]);
        let others = given.iter().chain(before).chain(after);
        let mut alike = others.filter(|it| it.predicate == literal.predicate);
        let found = alike.find_map(|other| in_light_of(literal, other));
        found.unwrap_or(Rewrite::Keep)
    }

    /// The truth of the literal's atom, where it is the same in every instance.
    fn evident_truth(&self, literal: &Literal) -> Option<bool> {
        match (literal.predicate, literal.terms.as_slice()) {
            (Predicate::Equal, [a, b]) if a == b => Some(true),
            (Predicate::Equal, [Term::Name(_), Term::Name(_)]) => Some(false),
            (Predicate::Is(range), &[term]) if self.signature.knows(term, range) => Some(true),
            _ => None,
        }
    }

    /// Simplifies the exclusions, and takes out those that turn out to be plain conjuncts.
    fn settle_exclusions(
        &mut self,
        cube: &mut Cube,
        given: &mut Vec<Literal>,
    ) -> Option<Vec<Cube>> {
        if cube.exclusions.is_empty() {
            return Some(Vec::new());
        }
        let outer = given.len();
        given.extend_from_slice(&cube.literals);
        let exclusions = std::mem::take(&mut cube.exclusions).into_iter();
        let exclusions: Vec<Cube> = exclusions
            .filter_map(|it| self.simplify_given(it, given))
            .collect();
        given.truncate(outer);
        let mut lifted_out = Vec::new();
        for exclusion in exclusions {
            let (literals, nested) = (&exclusion.literals[..], &exclusion.exclusions[..]);
            match (&exclusion.variables[..], literals, nested) {
                (_, [], []) => return None,
                ([], [only], []) => lifted_out.push(Cube::of(only.clone().negated_if(true))),
                ([], [], [only]) => lifted_out.push(self.fresh_copy(only)),
                _ => cube.exclusions.push(exclusion),
            }
        }
        Some(lifted_out)
    }
}

fn about_own_variable(literal: &Literal, own: &[Variable]) -> Option<Rewrite> {
    let as_own = |term: Term| match term {
        Term::Variable(variable) if own.contains(&variable) => Some(variable),
        _ => None,
    };
    match (literal.predicate, literal.terms.as_slice()) {
        _ if literal.is_negated => None,
        (Predicate::Equal, &[a, b]) => {
            // A variable with no type goes first, since the other term need not be given its type.
            let ways = [(a, b), (b, a)].into_iter();
            let ways = ways.filter_map(|(from, to)| Some((as_own(from)?, to)));
            let (variable, term) = ways.min_by_key(|(variable, _)| variable.range.is_some())?;
            Some(Rewrite::Eliminate(variable, term))
        }
        (Predicate::Is(range), &[term]) => {
            let untyped = as_own(term).filter(|it| it.range.is_none());
            untyped.map(|it| Rewrite::Retype(it, range))
        }
        _ => None,
    }
}

/// What `literal` comes to where `other`, which has the same predicate, is true.
fn in_light_of(literal: &Literal, other: &Literal) -> Option<Rewrite> {
    if literal.terms == other.terms {
        return Some(Rewrite::Decided(literal.is_negated == other.is_negated));
    }
    let (&value, key) = literal.terms.split_last()?;
    let (&known_value, known_key) = other.terms.split_last()?;
    let is_known = literal.predicate.is_function() && !other.is_negated && key == known_key;
    is_known.then(|| {
        let agree = Literal::new(Predicate::Equal, [value, known_value]);
        Rewrite::Replace(agree.negated_if(literal.is_negated))
    })
}

/// An object may have several types, so `term` must be said to have the variable's.
fn eliminate(cube: &mut Cube, variable: Variable, term: Term) {
    cube.variables.retain(|&it| it != variable);
    cube.substitute(variable, term);
    let membership = variable.range.map(Predicate::Is);
    cube.literals
        .extend(membership.map(|it| Literal::new(it, [term])));
}
