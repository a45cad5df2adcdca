//! Expressions as text that reads back to the same meaning.

mod names;
mod sharing;
mod spelling;
mod steps;
mod tree;

pub use names::Names;
pub use tree::Tree;

use crate::{Expr, ExprMap, Op, Operands, Theory};

/// Prints expressions of one theory. A free variable keeps one name across them all.
pub struct Printer<'a> {
    theory: &'a Theory,
    pub names: Names,
    /// The nodes that have a name in the present scope.
    words: ExprMap<Tree>,
    free: ExprMap<Operands>,
}

/// Expressions over the terms that they share.
#[derive(Clone, Debug)]
pub struct Shared {
    /// Each may use those before it.
    pub bindings: Vec<Binding>,
    pub values: Vec<Tree>,
}

#[derive(Clone, Debug)]
pub struct Binding {
    pub name: Tree,
    pub value: Tree,
}

impl Theory {
    /// `expr` as text, in lines for a person. For one line, display [`Printer::tree`] with `{:#}`.
    pub fn print(&self, expr: Expr) -> String {
        Printer::new(self).tree(expr).to_string()
    }
}

impl<'a> Printer<'a> {
    pub fn new(theory: &'a Theory) -> Self {
        Self::with_names(theory, Names::new(theory))
    }

    /// A printer whose own names avoid those that `names` has handed out.
    fn with_names(theory: &'a Theory, names: Names) -> Self {
        Self {
            theory,
            names,
            words: ExprMap::default(),
            free: ExprMap::default(),
        }
    }

    /// From now on `expr` is written as `name`, which should come from [`Self::names`].
    pub fn call_it(&mut self, expr: Expr, name: &str) {
        self.write_as(expr, Tree::name(name));
    }

    /// From now on `expr` is written as `text`.
    pub fn write_as(&mut self, expr: Expr, text: Tree) {
        self.words.insert(expr, text);
    }

    /// The terms of ground expressions that need names, for a caller that binds them itself.
    pub fn shared_terms(&self, roots: &[Expr]) -> Vec<Expr> {
        self.terms_to_bind(roots)
    }

    /// One of [`Self::shared_terms`], over the names given so far.
    pub fn definition(&mut self, term: Expr) -> Tree {
        self.spell(term)
    }

    /// A whole expression, with `let*` around it if it shares terms or is deep.
    pub fn tree(&mut self, expr: Expr) -> Tree {
        self.free = sharing::free_variables(&self.theory.arena, &[expr]);
        let tree = self.scoped(expr);
        // On its own, a quoted name that is also a fluent's would be read as the fluent.
        let vocabulary = &self.theory.vocabulary;
        match self.theory.arena.op(expr) {
            Op::Symbol(it) if vocabulary.fluents.contains_key(vocabulary.symbol_name(it)) => {
                self.builtin("let", [Tree::List(Vec::new()), tree])
            }
            _ => tree,
        }
    }

    /// Several expressions, and what must be bound around them.
    pub fn shared(&mut self, roots: &[Expr]) -> Shared {
        self.free = sharing::free_variables(&self.theory.arena, roots);
        self.bind(roots)
    }

    /// `body` under `bindings`, if there are any.
    pub fn enclose(&self, bindings: Vec<Binding>, body: Tree) -> Tree {
        if bindings.is_empty() {
            return body;
        }
        let pairs = bindings.into_iter();
        let pairs = pairs.map(|it| Tree::list([it.name, it.value]));
        self.builtin("let*", [Tree::list(pairs), body])
    }

    fn scoped(&mut self, expr: Expr) -> Tree {
        let Shared {
            bindings,
            mut values,
        } = self.bind(&[expr]);
        self.enclose(bindings, values.remove(0))
    }

    fn bind(&mut self, roots: &[Expr]) -> Shared {
        let terms = self.terms_to_bind(roots);
        let mut bindings = Vec::with_capacity(terms.len());
        for &term in &terms {
            let value = self.spell(term);
            let name = Tree::Word(self.names.numbered("t"));
            self.words.insert(term, name.clone());
            bindings.push(Binding { name, value });
        }
        let values = roots.iter().map(|&root| self.refer(root)).collect();
        for term in &terms {
            self.words.remove(term);
        }
        Shared { bindings, values }
    }
}
