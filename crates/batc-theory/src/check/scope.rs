//! The local names that an expression can see.

use std::rc::Rc;

use crate::Expr;

/// Local names, which hide fluents and definitions. Extending a scope leaves it as it was.
#[derive(Clone, Debug, Default)]
pub struct Scope {
    innermost: Option<Rc<Binding>>,
    pub(super) quoting: Quoting,
    pub(super) is_online: bool,
}

#[derive(Debug)]
pub(super) struct Binding {
    name: String,
    pub value: Expr,
    /// A pattern's variable does not simply hide a fluent: quoting decides between them.
    pub is_parameter: bool,
    outer: Option<Rc<Binding>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Quoting {
    #[default]
    Plain,
    Quoted,
    Unquoted,
}

impl Scope {
    /// The empty scope of a program that acts on belief, and may ask about it.
    pub fn online() -> Self {
        Self {
            is_online: true,
            ..Self::default()
        }
    }

    /// This scope, and `name` standing for `value`.
    pub fn with(&self, name: &str, value: Expr) -> Self {
        self.extended(name, value, false)
    }

    pub fn get(&self, name: &str) -> Option<Expr> {
        self.binding(name).map(|binding| binding.value)
    }

    pub(super) fn with_parameter(&self, name: &str, value: Expr) -> Self {
        self.extended(name, value, true)
    }

    pub(super) fn under(&self, quoting: Quoting) -> Self {
        Self {
            quoting,
            ..self.clone()
        }
    }

    pub(super) fn binding(&self, name: &str) -> Option<&Binding> {
        self.bindings().find(|binding| binding.name == name)
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        self.bindings().map(|binding| binding.name.as_str())
    }

    fn bindings(&self) -> impl Iterator<Item = &Binding> {
        std::iter::successors(self.innermost.as_deref(), |binding| {
            binding.outer.as_deref()
        })
    }

    fn extended(&self, name: &str, value: Expr, is_parameter: bool) -> Self {
        let binding = Binding {
            name: name.to_owned(),
            value,
            is_parameter,
            outer: self.innermost.clone(),
        };
        Self {
            innermost: Some(Rc::new(binding)),
            quoting: self.quoting,
            is_online: self.is_online,
        }
    }
}

/// Unlinks in a loop, since a `let*` may bind any number of names.
impl Drop for Binding {
    fn drop(&mut self) {
        let mut outer = self.outer.take();
        while let Some(mut binding) = outer.and_then(Rc::into_inner) {
            outer = binding.outer.take();
        }
    }
}
