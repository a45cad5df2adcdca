//! Putting what was read into an order that does not depend on how it arrived.

use batc_syntax::Diagnostic;

use super::{Call, FIRST_NAME, Format, Recording, Traces, joint_sort};
use crate::column::{Code, Column, UNKNOWN};
use crate::log::Log;
use crate::vocabulary::{Action, Fluent, Predicate, Schema, Sort, Vocabulary};

/// What to make of a column called `relevant`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Marks {
    /// It marks the actions of demonstrations, and must be there.
    Required,
    /// It is a fluent if it is ever known before an episode's first action, and is otherwise dropped.
    Dropped,
}

/// The new code for each old one.
struct Recoding(Vec<Code>);

impl Recoding {
    fn apply(&self, codes: &mut [Code]) {
        for code in codes.iter_mut().filter(|code| **code != UNKNOWN) {
            *code = self.0[usize::from(*code)];
        }
    }
}

impl Traces {
    pub(crate) fn finish(mut self, marks: Marks) -> Result<Log, Diagnostic> {
        if self.links.is_empty() {
            return Err(Diagnostic::new("the traces hold no action")
                .hint("a trace needs a state, an action and the state after it"));
        }
        let (rows, filler) = (self.rows, self.filler());
        for recording in self.fluents.values_mut() {
            recording.column.pad(rows, filler);
        }
        let marks = self.take_marks(marks);
        let mut vocabulary = Vocabulary {
            closed_world: self.format == Some(Format::Trajectory),
            ..Vocabulary::default()
        };
        let recoding = self.sort_names(&mut vocabulary);
        self.sort_actions(&recoding, &mut vocabulary);
        let states = sort_fluents(
            self.fluents.into_iter().collect(),
            &recoding,
            &mut vocabulary,
        )?;
        Ok(Log {
            vocabulary,
            states,
            rows,
            links: self.links,
            arguments: self.arguments,
            marks,
        })
    }

    fn take_marks(&mut self, marks: Marks) -> Option<Column> {
        let is_marks =
            |call: &Call| call.objects.is_empty() && call.name.eq_ignore_ascii_case("relevant");
        let index = self.fluents.keys().position(is_marks)?;
        let column = &self.fluents[index].column;
        let known = (0..self.rows)
            .filter(|&row| !column.get(row).is_nan())
            .count();
        let known_after_actions = self
            .links
            .iter()
            .filter(|link| !column.get(link.to).is_nan())
            .count();
        if marks == Marks::Dropped && known > known_after_actions {
            return None;
        }
        self.fluents
            .shift_remove_index(index)
            .map(|(_, recording)| recording.column)
    }

    fn sort_names(&self, vocabulary: &mut Vocabulary) -> Recoding {
        let mut order: Vec<usize> = (0..self.names.len()).collect();
        order.sort_by_key(|&index| &self.names[index]);
        vocabulary.names = vec!["#f".to_owned(), "#t".to_owned()];
        let mut codes: Vec<Code> = (0..).take(FIRST_NAME + order.len()).collect();
        for index in order {
            codes[FIRST_NAME + index] = vocabulary.names.len() as Code;
            vocabulary.names.push(self.names[index].clone());
        }
        Recoding(codes)
    }

    fn sort_actions(&mut self, recoding: &Recoding, vocabulary: &mut Vocabulary) {
        let mut calls: Vec<(Call, usize)> = self.actions.drain(..).zip(0..).collect();
        calls
            .iter_mut()
            .for_each(|(call, _)| recoding.apply(&mut call.objects));
        calls.sort();
        let mut new_index = vec![0; calls.len()];
        for group in calls.chunk_by(|left, right| left.0.name == right.0.name) {
            let (name, start) = (group[0].0.name.clone(), vocabulary.actions.len());
            for (call, old_index) in group {
                new_index[*old_index] = vocabulary.actions.len();
                let schema = vocabulary.schemas.len();
                vocabulary.actions.push(Action {
                    schema,
                    objects: call.objects.clone(),
                });
            }
            let parameters = self.signatures[&name].clone();
            vocabulary.schemas.push(Schema {
                name,
                parameters,
                actions: start..start + group.len(),
            });
        }
        for link in &mut self.links {
            link.action = new_index[link.action];
        }
    }
}

fn sort_fluents(
    mut fluents: Vec<(Call, Recording)>,
    recoding: &Recoding,
    vocabulary: &mut Vocabulary,
) -> Result<Vec<Column>, Diagnostic> {
    fluents
        .iter_mut()
        .for_each(|(call, _)| recoding.apply(&mut call.objects));
    fluents.sort_by(|left, right| left.0.cmp(&right.0));
    for group in fluents.chunk_by_mut(|left, right| left.0.name == right.0.name) {
        let Call { name, objects } = group[0].0.clone();
        let mut sorts = group.iter().filter_map(|(_, recording)| recording.sort);
        let first = sorts.next().unwrap_or(Sort::Truth);
        let sort = sorts.try_fold(first, |joint, sort| joint_sort(&name, joint, sort))?;
        let start = vocabulary.fluents.len();
        for (call, recording) in group.iter_mut() {
            match (&mut recording.column, sort) {
                (column, Sort::Number) => column.make_numeric(),
                (Column::Codes(codes), Sort::Symbol) => recoding.apply(codes),
                _ => {}
            }
            let predicate = vocabulary.predicates.len();
            vocabulary.fluents.push(Fluent {
                predicate,
                objects: call.objects.clone(),
            });
        }
        let fluents = start..start + group.len();
        vocabulary.predicates.push(Predicate {
            name,
            arity: objects.len(),
            sort,
            fluents,
        });
    }
    Ok(fluents
        .into_iter()
        .map(|(_, recording)| recording.column)
        .collect())
}
