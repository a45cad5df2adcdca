//! Mistakes that are legal, and give a plausible wrong answer.

use batc_syntax::{Diagnostic, Form, FormKind};
use rustc_hash::FxHashMap;

use crate::{Action, Contents, Expr, Op, Theory};

impl Theory {
    /// What looks like a mistake, given the queries and plans that have been read so far.
    pub fn warnings(&self) -> Vec<Diagnostic> {
        let mut warnings = self.unused_names();
        warnings.extend(
            self.actions
                .iter()
                .filter_map(|(name, it)| self.observed_noise(name, it)),
        );
        warnings
    }

    /// Counts the names in `form` as used.
    pub fn note_names(&mut self, form: &Form) {
        for name in names_in(std::slice::from_ref(form)) {
            if !self.asked_about.contains(name) {
                self.asked_about.insert(name.to_owned());
            }
        }
    }

    fn unused_names(&self) -> Vec<Diagnostic> {
        let mut mentions = FxHashMap::<&str, usize>::default();
        for name in names_in(&self.forms).chain(self.asked_about.iter().map(String::as_str)) {
            *mentions.entry(name).or_default() += 1;
        }
        let fluents = self
            .vocabulary
            .fluents
            .iter()
            .map(|(name, it)| (name, &it.span));
        let definitions = self.definitions.iter().map(|(name, it)| (name, &it.span));
        fluents
            .chain(definitions)
            .filter(|(name, _)| mentions.get(name.as_str()) == Some(&1))
            .map(|(name, span)| Diagnostic::at(span, format!("nothing uses `{name}`")))
            .collect()
    }

    /// An argument that has a density around another, and moves a fluent, is a move's noise.
    fn observed_noise(&self, name: &str, action: &Action) -> Option<Diagnostic> {
        let arena = &self.arena;
        let is_observed = |expr: Expr| {
            action
                .parameters
                .iter()
                .any(|it| it.variable == expr && !it.is_hidden)
        };
        let is_noise = |density: &Expr| match arena.view(*density) {
            (Op::Density(_), [x, parameters @ ..]) => {
                is_observed(*x)
                    && parameters
                        .iter()
                        .any(|&it| arena.contains(it, Contents::VARIABLE))
                    && action
                        .effects
                        .iter()
                        .any(|effect| arena.mentions(effect.value, *x))
            }
            _ => false,
        };
        let density = arena
            .find(&[action.likelihood], Contents::DENSITY)
            .into_iter()
            .find(is_noise)?;
        let argument = self.spell(arena.operands(density)[0]);
        let span = &self.vocabulary.sites[action.likelihood_site?.index()].span;
        let message = format!("`{argument}` looks like noise, but `{name}` takes it as observed");
        Some(
            Diagnostic::at(span, message)
                .hint("if it is never observed, say so with `define-alts`"),
        )
    }
}

fn names_in(forms: &[Form]) -> impl Iterator<Item = &str> {
    let mut pending: Vec<&Form> = forms.iter().collect();
    std::iter::from_fn(move || {
        loop {
            match &pending.pop()?.kind {
                FormKind::Name(name) => return Some(name.as_str()),
                FormKind::List(items) => pending.extend(items),
                FormKind::Quote(inner) | FormKind::Unquote(inner) => pending.push(inner),
                _ => {}
            }
        }
    })
}
