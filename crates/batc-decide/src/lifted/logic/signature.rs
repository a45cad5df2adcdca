//! What a domain speaks of, and the little that is assumed about every instance of it.

use std::collections::BTreeSet;

use batc_theory::{Expr, FluentId, Op, Sort, SymbolId, Theory, TypeId};

use super::{Cube, Literal, Predicate, Term, Variable};

#[derive(Clone, Debug, Default)]
pub struct Signature {
    pub types: BTreeSet<TypeId>,
    /// The declared types of the names in the domain. An instance may give a name more.
    pub memberships: BTreeSet<(TypeId, SymbolId)>,
    /// The symbol fluents, with the types of their arguments.
    functions: Vec<(FluentId, Vec<TypeId>)>,
    /// Every name is numbered below this.
    pub name_count: usize,
}

impl Signature {
    /// The signature of the names, fluents and variables under `roots`.
    pub fn of(theory: &Theory, roots: &[Expr]) -> Self {
        let vocabulary = &theory.vocabulary;
        let mut signature = Self {
            name_count: vocabulary.symbols.len(),
            ..Self::default()
        };
        let (mut names, mut fluents) = (Vec::new(), BTreeSet::new());
        for node in theory.arena.children_first(roots) {
            match theory.arena.op(node) {
                Op::Symbol(name) => names.push(name),
                Op::Variable(id) => signature.types.extend(vocabulary.variable(id).range),
                Op::Fluent(id) => fluents.extend([id]),
                _ => {}
            }
        }
        for id in fluents {
            let fluent = vocabulary.fluent(id);
            signature.types.extend(&fluent.arguments);
            if fluent.sort == Sort::Symbol {
                signature.functions.push((id, fluent.arguments.clone()));
            }
        }
        for &range in &signature.types {
            let members = vocabulary.members(range);
            let members = names.iter().filter(|&it| members.contains(it));
            signature.memberships.extend(members.map(|&it| (range, it)));
        }
        signature
    }

    /// Whether `term` is of the type `range` in every instance.
    pub fn knows(&self, term: Term, range: TypeId) -> bool {
        match term {
            Term::Variable(variable) => variable.range == Some(range),
            Term::Name(name) => self.memberships.contains(&(range, name)),
        }
    }

    /// Closed cubes that no instance satisfies: an empty type, and a symbol fluent with no value
    /// or with two.
    pub fn impossibilities(&self) -> Vec<Cube> {
        let mut cubes = Vec::new();
        for &range in &self.types {
            let mut some_object = Cube::default();
            some_object.variables.push(variable(0, Some(range)));
            cubes.push(Cube::none_of(vec![some_object]));
        }
        for (fluent, ranges) in &self.functions {
            cubes.extend(not_a_function(*fluent, ranges));
        }
        cubes.iter_mut().for_each(Cube::canonicalise);
        cubes
    }
}

fn not_a_function(fluent: FluentId, ranges: &[TypeId]) -> [Cube; 2] {
    let numbered = ranges.iter().enumerate();
    let arguments: Vec<Variable> = numbered.map(|(i, &it)| variable(i, Some(it))).collect();
    let values = [ranges.len(), ranges.len() + 1].map(|it| variable(it, None));
    let [one, another] = values.map(|value| {
        let terms = arguments.iter().copied().chain([value]);
        let literal = Literal::new(Predicate::Gives(fluent), terms.map(Term::Variable));
        Cube {
            variables: vec![value],
            ..Cube::of(literal)
        }
    });
    let no_value = Cube {
        variables: arguments.clone(),
        ..Cube::none_of(vec![one.clone()])
    };
    let differ = Literal::new(Predicate::Equal, values.map(Term::Variable)).negated_if(true);
    let mut two_values = Cube {
        variables: arguments,
        ..Cube::of(differ)
    };
    two_values.absorb(one);
    two_values.absorb(another);
    [no_value, two_values]
}

fn variable(number: usize, range: Option<TypeId>) -> Variable {
    Variable {
        number: number as u32,
        range,
    }
}
