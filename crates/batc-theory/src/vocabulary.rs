//! The names in a theory, and what each stands for.

use batc_syntax::{Diagnostic, Span, spell_name, spell_number};
use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxBuildHasher;

use crate::{Arena, Density, Expr, Op};

macro_rules! identifiers {
    ($($(#[$doc:meta])* $name:ident,)+) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(u32);

        impl $name {
            pub fn new(index: usize) -> Self {
                Self(index as u32)
            }

            #[inline]
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }
    )+};
}

identifiers! {
    /// A quoted symbol or a declared object.
    SymbolId,
    TypeId,
    FluentId,
    VariableId,
    /// A place in the text where a run can go wrong.
    SiteId,
    ActionId,
    /// An action with the shape of its arguments: what one compiled step serves.
    ShapeId,
}

/// The kind of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Sort {
    Real,
    Truth,
    Symbol,
}

impl Sort {
    /// The sort of a value that may be either: a truth value passes for a number.
    pub fn wider(self, other: Self) -> Self {
        if self == Self::Truth { other } else { self }
    }

    /// "a number", for messages.
    pub fn noun(self) -> &'static str {
        match self {
            Self::Real => "a number",
            Self::Truth => "a truth value",
            Self::Symbol => "a symbol",
        }
    }
}

#[derive(Clone, Debug)]
pub struct Fluent {
    pub span: Span,
    pub arguments: Vec<TypeId>,
    pub sort: Sort,
}

#[derive(Clone, Debug)]
pub struct Variable {
    pub name: String,
    /// Unknown where nothing in the theory depends on it.
    pub sort: Option<Sort>,
    /// The objects that it ranges over, if it is declared with a type.
    pub range: Option<TypeId>,
}

/// A place where a run can go wrong, and how.
#[derive(Clone, Debug)]
pub struct Site {
    pub span: Span,
    pub problem: String,
}

/// Names in the order of their declaration; an identifier is a position here.
#[derive(Clone, Debug, Default)]
pub struct Vocabulary {
    pub symbols: IndexSet<String>,
    pub types: IndexMap<String, IndexSet<SymbolId, FxBuildHasher>>,
    /// The symbols that some type holds, which need no quote.
    pub objects: IndexSet<SymbolId, FxBuildHasher>,
    pub fluents: IndexMap<String, Fluent>,
    pub variables: Vec<Variable>,
    pub sites: Vec<Site>,
    /// The `define`d numbers that are left open until run time, with their written values.
    pub parameters: IndexMap<String, f64>,
}

impl Vocabulary {
    pub fn symbol(&self, name: &str) -> Option<SymbolId> {
        self.symbols.get_index_of(name).map(SymbolId::new)
    }

    pub fn symbol_name(&self, symbol: SymbolId) -> &str {
        &self.symbols[symbol.index()]
    }

    pub fn add_symbol(&mut self, name: &str) -> SymbolId {
        SymbolId::new(self.symbols.insert_full(name.to_owned()).0)
    }

    /// The declared object with this name.
    pub fn object(&self, name: &str) -> Option<SymbolId> {
        self.symbol(name)
            .filter(|symbol| self.objects.contains(symbol))
    }

    /// The type that `name`, written at `span`, refers to.
    pub fn type_named(&self, name: &str, span: &Span) -> Result<TypeId, Diagnostic> {
        self.types
            .get_index_of(name)
            .map(TypeId::new)
            .ok_or_else(|| {
                Diagnostic::at(span, format!("unknown type `{name}`"))
                    .suggest(name, self.types.keys())
                    .hint(format!("declare it with (define-type {name} OBJECT ...)"))
            })
    }

    pub fn type_name(&self, id: TypeId) -> &str {
        self.types
            .get_index(id.index())
            .map_or("", |(name, _)| name)
    }

    pub fn members(&self, id: TypeId) -> &IndexSet<SymbolId, FxBuildHasher> {
        &self.types[id.index()]
    }

    pub fn fluent(&self, id: FluentId) -> &Fluent {
        &self.fluents[id.index()]
    }

    pub fn fluent_name(&self, id: FluentId) -> &str {
        self.fluents
            .get_index(id.index())
            .map_or("", |(name, _)| name)
    }

    pub fn variable(&self, id: VariableId) -> &Variable {
        &self.variables[id.index()]
    }

    /// A variable unlike any other.
    pub fn add_variable(&mut self, name: &str, range: Option<TypeId>) -> VariableId {
        self.variables.push(Variable {
            name: name.to_owned(),
            sort: range.map(|_| Sort::Symbol),
            range,
        });
        VariableId::new(self.variables.len() - 1)
    }

    pub fn add_site(&mut self, span: &Span, problem: impl Into<String>) -> SiteId {
        self.sites.push(Site {
            span: span.clone(),
            problem: problem.into(),
        });
        SiteId::new(self.sites.len() - 1)
    }

    /// The sort of `expr`. An `if` has the wider sort of its branches.
    pub fn sort_of(&self, arena: &Arena, expr: Expr) -> Sort {
        let sorts = value_sources(arena, expr, |_| false)
            .into_iter()
            .map(|source| match arena.op(source) {
                Op::Fluent(id) => self.fluent(id).sort,
                Op::Variable(id) => self.variable(id).sort.unwrap_or(Sort::Real),
                op => fixed_sort(op),
            });
        sorts.reduce(Sort::wider).unwrap_or(Sort::Real)
    }

    /// A constant, a variable or a fluent over such, as a plan would spell it.
    pub fn spell(&self, arena: &Arena, expr: Expr) -> String {
        match arena.view(expr) {
            (Op::Real(value), _) => spell_number(value.get()),
            (Op::Truth(value), _) => if value { "#t" } else { "#f" }.to_owned(),
            (Op::Symbol(id), _) => spell_name(self.symbol_name(id)).into_owned(),
            (Op::Variable(id), _) => spell_name(&self.variable(id).name).into_owned(),
            (Op::Fluent(id), []) => spell_name(self.fluent_name(id)).into_owned(),
            (Op::Fluent(id), arguments) => {
                let words: Vec<String> =
                    arguments.iter().map(|&it| self.spell(arena, it)).collect();
                format!("({} {})", spell_name(self.fluent_name(id)), words.join(" "))
            }
            _ => "...".to_owned(),
        }
    }
}

/// The sort of a node that is not a fluent, a variable or a choice among other nodes.
pub(crate) fn fixed_sort(op: Op) -> Sort {
    use crate::Quantifier::{Exists, Forall};
    match op {
        Op::Truth(_) | Op::Draw(Density::Binary) | Op::Over(Exists | Forall) => Sort::Truth,
        Op::Symbol(_) => Sort::Symbol,
        Op::Call(function) => function.sort().unwrap_or(Sort::Real),
        _ => Sort::Real,
    }
}

/// The nodes whose values `expr` passes on, through branches, checks and discrete draws.
/// Those that are `known` are not opened.
pub(crate) fn value_sources(arena: &Arena, expr: Expr, known: impl Fn(Expr) -> bool) -> Vec<Expr> {
    let mut seen = rustc_hash::FxHashSet::default();
    let (mut sources, mut pending) = (Vec::new(), vec![expr]);
    while let Some(next) = pending.pop() {
        match arena.view(next) {
            _ if next == Expr::NAN => {}
            _ if known(next) => sources.push(next),
            (Op::Call(crate::Function::If) | Op::Checked(_) | Op::Draw(Density::Discrete), _)
                if !seen.insert(next) => {}
            (Op::Call(crate::Function::If), &[_, yes, no]) => pending.extend([no, yes]),
            (Op::Checked(_), &[inner]) => pending.push(inner),
            (Op::Draw(Density::Discrete), pairs) => pending.extend(pairs.iter().skip(1).step_by(2)),
            _ => sources.push(next),
        }
    }
    sources
}
