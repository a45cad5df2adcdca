//! From the normal form back to a theory's expressions, for regression and for reading.

use batc_theory::{Expr, FluentId, Function, Op, Quantifier, Theory, TypeId};

use super::logic::{Cube, Literal, Predicate, Term, Variable};

pub struct Writer<'a> {
    theory: &'a mut Theory,
    /// What stands for each variable in scope.
    scope: Vec<(Variable, Expr)>,
    names_in_scope: Vec<String>,
}

impl<'a> Writer<'a> {
    pub fn new(theory: &'a mut Theory) -> Self {
        Self {
            theory,
            scope: Vec::new(),
            names_in_scope: Vec::new(),
        }
    }

    /// The cube as a closed expression that leaves out the action's arguments. Its variables stay
    /// in scope for [`Self::term`].
    pub fn sentence(&mut self, cube: &Cube) -> Expr {
        self.enter(cube);
        let parts: Vec<Expr> = components(cube).iter().map(|it| self.some(it)).collect();
        self.theory.arena.all(parts)
    }

    pub fn term(&mut self, term: Term) -> Expr {
        match term {
            Term::Name(name) => self.theory.arena.symbol(name),
            Term::Variable(variable) => {
                let found = self.scope.iter().rfind(|it| it.0 == variable);
                found.map_or(Expr::NAN, |it| it.1)
            }
        }
    }

    /// A variable with no type is written as the fluent that defines it.
    fn enter(&mut self, cube: &Cube) {
        for &variable in &cube.variables {
            if let Some(range) = variable.range {
                let expr = self.new_variable(range);
                self.scope.push((variable, expr));
            }
        }
        for &variable in cube.variables.iter().filter(|it| it.range.is_none()) {
            if let Some(literal) = cube.literals.iter().find(|it| it.defines(variable))
                && let (Predicate::Gives(fluent), [terms @ .., _]) =
                    (literal.predicate, &literal.terms[..])
            {
                let arguments: Vec<Expr> = terms.iter().map(|&it| self.term(it)).collect();
                let value = self.theory.arena.make(Op::Fluent(fluent), &arguments);
                self.scope.push((variable, value));
            }
        }
    }

    /// A variable named by its type's first letter, with a number if that would hide something.
    fn new_variable(&mut self, range: TypeId) -> Expr {
        let vocabulary = &self.theory.vocabulary;
        let initial = vocabulary.type_name(range).chars().next();
        let initial = initial.filter(|it| it.is_alphabetic()).unwrap_or('x');
        let is_taken = |name: &String| {
            self.names_in_scope.contains(name)
                || vocabulary.symbol(name).is_some()
                || vocabulary.fluents.contains_key(name)
                || self.theory.definitions.contains_key(name)
        };
        let plain = [initial, 'x', 'y', 'z', 'u', 'v', 'w'].map(String::from);
        let mut names = plain.into_iter().chain((1..).map(|it| format!("x{it}")));
        let name = names.find(|it| !is_taken(it)).unwrap_or_default();
        let id = self.theory.vocabulary.add_variable(&name, Some(range));
        self.names_in_scope.push(name);
        self.theory.arena.leaf(Op::Variable(id))
    }

    fn some(&mut self, cube: &Cube) -> Expr {
        let literals = cube.literals.iter().filter(|it| !it.is_argument());
        let mut parts = Vec::new();
        for literal in literals {
            if !is_definition(cube, literal) {
                parts.push(self.literal(literal));
            }
        }
        parts.extend(cube.exclusions.iter().map(|it| self.negation(it)));
        let body = self.theory.arena.all(parts);
        self.quantify(Quantifier::Exists, &cube.variables, body)
    }

    /// `(not (exists ...))`, unless `forall` or `or` spares a double negation.
    fn negation(&mut self, cube: &Cube) -> Expr {
        let (variables, names) = (self.scope.len(), self.names_in_scope.len());
        self.enter(cube);
        let is_denial = |it: &Literal| it.is_negated && it.predicate != Predicate::Equal;
        let has_denial = cube.literals.iter().any(is_denial) || !cube.exclusions.is_empty();
        let some = self.some(cube);
        let negation = if has_denial || cube.variables.is_empty() {
            self.push_negation(some)
        } else {
            self.theory.arena.not(some)
        };
        self.scope.truncate(variables);
        self.names_in_scope.truncate(names);
        negation
    }

    fn push_negation(&mut self, expr: Expr) -> Expr {
        let arena = &mut self.theory.arena;
        match (arena.op(expr), &arena.copy_operands(expr)[..]) {
            (Op::Over(Quantifier::Exists), &[variable, body]) => {
                let operands = [variable, self.push_negation(body)];
                let forall = Op::Over(Quantifier::Forall);
                self.theory.arena.make(forall, &operands)
            }
            _ => {
                let conjuncts = arena.flatten(Function::And, expr);
                let negations: Vec<Expr> = conjuncts.iter().map(|&it| arena.not(it)).collect();
                arena.any(negations)
            }
        }
    }

    fn quantify(&mut self, quantifier: Quantifier, variables: &[Variable], body: Expr) -> Expr {
        let typed = variables.iter().filter(|it| it.range.is_some());
        typed.rfold(body, |body, &variable| {
            let variable = self.term(Term::Variable(variable));
            let operands = [variable, body];
            self.theory.arena.make(Op::Over(quantifier), &operands)
        })
    }

    fn literal(&mut self, literal: &Literal) -> Expr {
        let terms: Vec<Expr> = literal.terms.iter().map(|&it| self.term(it)).collect();
        let atom = match (literal.predicate, &terms[..]) {
            (Predicate::Holds(fluent), _) => self.fluent_test(fluent, &terms, None),
            (Predicate::Gives(fluent), [arguments @ .., value]) => {
                self.fluent_test(fluent, arguments, Some(*value))
            }
            (Predicate::Is(range), &[term]) => {
                let member = self.new_variable(range);
                self.as_member(member, term, Expr::TRUE)
            }
            _ => self.theory.arena.call(Function::Equal, &terms),
        };
        let arena = &mut self.theory.arena;
        if literal.is_negated {
            arena.not(atom)
        } else {
            atom
        }
    }

    /// A name that only some instances give the fluent's type cannot stand as its argument, so a
    /// variable equal to it does.
    fn fluent_test(&mut self, fluent: FluentId, terms: &[Expr], value: Option<Expr>) -> Expr {
        let ranges = self.theory.vocabulary.fluent(fluent).arguments.clone();
        let mut arguments = terms.to_vec();
        for (argument, range) in arguments.iter_mut().zip(ranges) {
            if let Op::Symbol(name) = self.theory.arena.op(*argument)
                && !self.theory.vocabulary.members(range).contains(&name)
            {
                *argument = self.new_variable(range);
            }
        }
        let arena = &mut self.theory.arena;
        let atom = arena.make(Op::Fluent(fluent), &arguments);
        let test = value.map_or(atom, |it| arena.call(Function::Equal, &[atom, it]));
        let stand_ins = arguments.iter().zip(terms).filter(|(new, old)| new != old);
        stand_ins.fold(test, |test, (&new, &old)| self.as_member(new, old, test))
    }

    /// That `test` holds for a value of the variable `member` that equals `term`.
    fn as_member(&mut self, member: Expr, term: Expr, test: Expr) -> Expr {
        let arena = &mut self.theory.arena;
        let is_term = arena.call(Function::Equal, &[member, term]);
        let body = arena.all([is_term, test]);
        arena.make(Op::Over(Quantifier::Exists), &[member, body])
    }
}

/// Whether `literal` is the one whose fluent stands for a variable of `cube`.
fn is_definition(cube: &Cube, literal: &Literal) -> bool {
    let mut untyped = cube.variables.iter().filter(|it| it.range.is_none());
    untyped.any(|&variable| cube.literals.iter().find(|it| it.defines(variable)) == Some(literal))
}

/// The cube as a conjunction of cubes that share no variable, those with none first.
fn components(cube: &Cube) -> Vec<Cube> {
    let literals = cube.literals.iter().filter(|it| !it.is_argument());
    let exclusions = cube.exclusions.iter();
    let mut components: Vec<Cube> = (literals.cloned().map(Cube::of))
        .chain(exclusions.map(|it| Cube::none_of(vec![it.clone()])))
        .collect();
    for &variable in &cube.variables {
        let linked = components.extract_if(.., |it| it.mentions(variable));
        if let Some(mut joined) = linked.reduce(|mut joined, more| {
            joined.absorb(more);
            joined
        }) {
            joined.variables.push(variable);
            joined.variables.sort_unstable();
            joined.literals.sort_unstable();
            components.push(joined);
        }
    }
    components
}
