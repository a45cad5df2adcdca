//! From a theory's truth-valued expressions to the normal form.

use batc_theory::{Expr, ExprMap, Function, Op, Quantifier, Sort, Theory, with_stack};

use super::logic::{Budget, Condition, Conditions, Cube, Literal, Predicate, Simplifier, Term};
use super::split::{first_test, supposing};
use super::{Solved, counting, refusal};

/// The conditions whose disjunction is `test`, which has no checks. Each speaks of the action's
/// `parameters` through [`Predicate::Argument`].
pub fn read(
    theory: &mut Theory,
    conditions: &mut Conditions,
    test: Expr,
    parameters: &[Expr],
) -> Solved<Vec<Condition>> {
    let mut reader = Reader {
        theory,
        simplifier: &mut conditions.simplifier,
        scope: ExprMap::default(),
    };
    let mut arguments = Cube::default();
    for (position, &parameter) in parameters.iter().enumerate() {
        let term = reader.declare(parameter, &mut arguments);
        reader.scope.insert(parameter, term);
        let literal = Literal::new(Predicate::Argument(position), [term]);
        arguments.literals.push(literal);
    }
    let mut found = Vec::new();
    for mut cube in reader.cubes(test, true)? {
        cube.absorb(arguments.clone());
        found.extend(conditions.intern(cube)?);
    }
    Ok(found)
}

struct Reader<'a> {
    theory: &'a mut Theory,
    simplifier: &'a mut Simplifier,
    scope: ExprMap<Term>,
}

impl Reader<'_> {
    /// The cubes whose disjunction says that `test` has the value `wanted`.
    fn cubes(&mut self, test: Expr, wanted: bool) -> Solved<Vec<Cube>> {
        self.simplifier.budget.spend(1)?;
        let cubes = with_stack(|| self.cubes_by_kind(test, wanted))?;
        Budget::allow_cases(cubes.len())?;
        let is_valid = cubes.iter().any(Cube::is_true);
        Ok(if is_valid {
            vec![Cube::default()]
        } else {
            cubes
        })
    }

    fn cubes_by_kind(&mut self, test: Expr, wanted: bool) -> Solved<Vec<Cube>> {
        let arena = &self.theory.arena;
        if let Some(value) = arena.constant(test) {
            let holds = (value != 0.0) == wanted;
            return Ok(Vec::from_iter(holds.then(Cube::default)));
        }
        match (arena.op(test), &arena.copy_operands(test)[..]) {
            (Op::Call(Function::Not), &[inner]) => self.cubes(inner, !wanted),
            (Op::Call(join @ (Function::And | Function::Or)), &[left, right]) => {
                let (left, right) = (self.cubes(left, wanted)?, self.cubes(right, wanted)?);
                if (join == Function::And) == wanted {
                    return self.product(&left, &right);
                }
                Ok([left, right].concat())
            }
            (Op::Call(Function::If), &[test, yes, no]) => self.branches(test, [yes, no], wanted),
            (Op::Over(kind @ (Quantifier::Exists | Quantifier::Forall)), &[variable, body]) => {
                let sought = kind == Quantifier::Exists;
                let examples = self.examples(variable, body, sought)?;
                self.signed(examples, sought == wanted)
            }
            _ => self.comparison(test, wanted),
        }
    }

    fn product(&mut self, left: &[Cube], right: &[Cube]) -> Solved<Vec<Cube>> {
        let mut cubes = Vec::new();
        for first in left {
            for second in right {
                let mut cube = first.clone();
                cube.absorb(second.clone());
                cubes.extend(self.simplifier.simplify(cube)?);
            }
            Budget::allow_cases(cubes.len())?;
        }
        Ok(cubes)
    }

    /// What holds on both branches holds whatever the test, and so does not mention it. That is
    /// the usual shape of a conditional effect, which keeps the old value or adds to it.
    fn branches(&mut self, test: Expr, [yes, no]: [Expr; 2], wanted: bool) -> Solved<Vec<Cube>> {
        let (mut yes, mut no) = (self.cubes(yes, wanted)?, self.cubes(no, wanted)?);
        let passes = self.cubes(test, true)?;
        let equations = match &passes[..] {
            [only] if only.variables.is_empty() => &only.literals[..],
            _ => &[],
        };
        let are_alike = |a: &Cube, b: &Cube| given(equations, a) == given(equations, b);
        let is_always = |cubes: &[Cube]| cubes.iter().any(Cube::is_true);
        let (is_yes_always, is_no_always) = (is_always(&yes), is_always(&no));
        let is_shared = |cube: &mut Cube| is_yes_always || yes.iter().any(|it| are_alike(it, cube));
        let mut cubes: Vec<Cube> = no.extract_if(.., is_shared).collect();
        yes.retain(|cube| !cubes.iter().any(|it| are_alike(it, cube)));
        cubes.extend(match is_no_always {
            true => yes,
            false => self.product(&passes, &yes)?,
        });
        if !no.is_empty() {
            let fails = self.cubes(test, false)?;
            cubes.extend(self.product(&fails, &no)?);
        }
        Ok(cubes)
    }

    /// That `body` has the value `sought` for some value of `variable`.
    fn examples(&mut self, variable: Expr, body: Expr, sought: bool) -> Solved<Vec<Cube>> {
        let mut binder = Cube::default();
        let term = self.declare(variable, &mut binder);
        let hidden = self.scope.insert(variable, term);
        let cubes = self.cubes(body, sought)?;
        self.scope.remove(&variable);
        self.scope.extend(hidden.map(|it| (variable, it)));
        self.product(&[binder], &cubes)
    }

    fn signed(&mut self, cubes: Vec<Cube>, holds: bool) -> Solved<Vec<Cube>> {
        if holds {
            return Ok(cubes);
        }
        let negation = self.simplifier.simplify(Cube::none_of(cubes))?;
        Ok(Vec::from_iter(negation))
    }

    fn declare(&mut self, variable: Expr, cube: &mut Cube) -> Term {
        let range = match self.theory.arena.op(variable) {
            Op::Variable(id) => self.theory.vocabulary.variable(id).range,
            _ => None,
        };
        let variable = self.simplifier.fresh_variable(range);
        cube.variables.push(variable);
        Term::Variable(variable)
    }

    /// A fluent or a comparison. Tests inside its operands are split on first.
    fn comparison(&mut self, test: Expr, wanted: bool) -> Solved<Vec<Cube>> {
        let operands = self.theory.arena.copy_operands(test);
        let is_plain = matches!(self.theory.arena.op(test), Op::Call(_) | Op::Fluent(_));
        if is_plain && let Some(inner) = first_test(self.theory, &operands) {
            let arena = &mut self.theory.arena;
            let arms = [true, false].map(|truth| supposing(arena, &[test], inner, truth)[0]);
            return self.branches(inner, arms, wanted);
        }
        if let Some(expanded) = counting::without_count(self.theory, test) {
            return self.cubes(expanded, wanted);
        }
        let mut cube = Cube::default();
        match (self.theory.arena.op(test), &operands[..]) {
            (Op::Fluent(fluent), _) => {
                let terms = self.arguments(test, &mut cube)?;
                let literal = Literal::new(Predicate::Holds(fluent), terms);
                cube.literals.push(literal);
            }
            // A `case` with no arm for an object gives nothing that a symbol could equal.
            (Op::Call(Function::Equal), [Expr::NAN, _] | [_, Expr::NAN]) => {
                return self.cubes(Expr::FALSE, wanted);
            }
            (Op::Call(Function::Equal), &[left, right]) => {
                let terms = [self.term(left, &mut cube)?, self.term(right, &mut cube)?];
                cube.literals.push(Literal::new(Predicate::Equal, terms));
            }
            _ => return Err(refusal::of_expression(self.theory, test)),
        }
        let cubes = Vec::from_iter(self.simplifier.simplify(cube)?);
        self.signed(cubes, wanted)
    }

    /// A fluent's arguments. It is false of objects of other types, which `cube` is told.
    fn arguments(&mut self, atom: Expr, cube: &mut Cube) -> Solved<Vec<Term>> {
        let Op::Fluent(fluent) = self.theory.arena.op(atom) else {
            return Ok(Vec::new());
        };
        let ranges = self.theory.vocabulary.fluent(fluent).arguments.clone();
        let mut terms = Vec::new();
        for (argument, range) in self.theory.arena.copy_operands(atom).iter().zip(ranges) {
            let term = with_stack(|| self.term(*argument, cube))?;
            cube.literals
                .push(Literal::new(Predicate::Is(range), [term]));
            terms.push(term);
        }
        Ok(terms)
    }

    /// The value of a symbol fluent becomes a variable, which `cube` binds and defines.
    fn term(&mut self, expr: Expr, cube: &mut Cube) -> Solved<Term> {
        match self.theory.arena.op(expr) {
            Op::Symbol(name) => Ok(Term::Name(name)),
            Op::Fluent(fluent) if self.theory.sort_of(expr) == Sort::Symbol => {
                let mut terms = self.arguments(expr, cube)?;
                let value = self.declare(expr, cube);
                terms.push(value);
                let literal = Literal::new(Predicate::Gives(fluent), terms);
                cube.literals.push(literal);
                Ok(value)
            }
            _ => {
                let variable = self.scope.get(&expr).copied();
                variable.ok_or_else(|| refusal::of_expression(self.theory, expr))
            }
        }
    }
}

/// A cube that is equivalent to `cube` where the equalities among `literals` hold.
fn given(literals: &[Literal], cube: &Cube) -> Cube {
    let mut cube = cube.clone();
    for literal in literals.iter().filter(|it| !it.is_negated) {
        if let (Predicate::Equal, &[Term::Variable(variable), term]) =
            (literal.predicate, &literal.terms[..])
        {
            cube.substitute(variable, term);
        }
    }
    cube
}
