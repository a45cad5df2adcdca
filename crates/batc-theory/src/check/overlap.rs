//! Clauses that overlap must be in one form, since the order of forms means nothing.

use batc_syntax::{Diagnostic, Span};
use rustc_hash::FxHashMap;

use super::Checked;
use crate::{ActionId, Expr, FluentId};

/// What a clause defines.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Subject {
    Initial(FluentId),
    Effect(FluentId, ActionId),
    Likelihood(ActionId),
    Precondition(ActionId),
    Cost(ActionId),
    Choice(ActionId),
}

/// For each argument, the constant that it must be, if any.
pub type Constants = Vec<Option<Expr>>;

#[derive(Default)]
pub struct Overlaps {
    form: usize,
    clauses: FxHashMap<Subject, Clauses>,
}

#[derive(Default)]
struct Clauses {
    ground: FxHashMap<Constants, Place>,
    general: Vec<(Constants, Place)>,
}

struct Place {
    form: usize,
    span: Span,
}

impl Overlaps {
    pub fn begin_form(&mut self) {
        self.form += 1;
    }

    /// Records a clause, and tells whether an earlier one of the same form overlaps it.
    pub fn add(&mut self, subject: Subject, constants: Constants, span: &Span) -> Checked<bool> {
        let clauses = self.clauses.entry(subject).or_default();
        let earlier = clauses.overlapping(&constants);
        if let Some(other) = earlier.iter().find(|place| place.form != self.form) {
            let message = format!("this clause overlaps the one at {}", other.span.place());
            return Err(Diagnostic::at(span, message)
                .hint("put both in one form, where the first that matches applies"));
        }
        let is_overlapped = !earlier.is_empty();
        let place = Place {
            form: self.form,
            span: span.clone(),
        };
        if is_ground(&constants) {
            clauses.ground.insert(constants, place);
        } else {
            clauses.general.push((constants, place));
        }
        Ok(is_overlapped)
    }
}

impl Clauses {
    fn overlapping(&self, constants: &Constants) -> Vec<&Place> {
        let meets = |other: &Constants| {
            let mut pairs = constants.iter().zip(other);
            pairs.all(|(a, b)| a.is_none() || b.is_none() || a == b)
        };
        let general = self
            .general
            .iter()
            .filter(|it| meets(&it.0))
            .map(|it| &it.1);
        if is_ground(constants) {
            return general.chain(self.ground.get(constants)).collect();
        }
        general
            .chain(self.ground.iter().filter(|it| meets(it.0)).map(|it| it.1))
            .collect()
    }
}

fn is_ground(constants: &Constants) -> bool {
    constants.iter().all(Option::is_some)
}
