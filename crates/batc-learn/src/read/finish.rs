//! Putting what was read into an order that does not depend on how it arrived.

use batc_syntax::Diagnostic;

use super::casing::Casing;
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
        let mut notes = self.leave_out_labels();
        let (names, verbs) = (self.casing_of_names(), self.casing_of_actions());
        notes.extend(verbs.notes().chain(names.notes()));
        let recoding = self.sort_names(&names, &mut vocabulary);
        self.sort_actions(&verbs, &recoding, &mut vocabulary);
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
            notes,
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

    /// Two spellings are two objects if fluents are about each. The words of columns that were
    /// left out do not count.
    fn casing_of_names(&self) -> Casing {
        let (mut is_argument, mut is_used) = (
            vec![false; usize::from(UNKNOWN) + 1],
            vec![false; usize::from(UNKNOWN) + 1],
        );
        let mark = |marks: &mut [bool], codes: &[Code]| {
            codes.iter().for_each(|&it| marks[usize::from(it)] = true)
        };
        for (call, recording) in &self.fluents {
            mark(&mut is_argument, &call.objects);
            mark(&mut is_used, &call.objects);
            if let (Column::Codes(codes), Some(Sort::Symbol)) = (&recording.column, recording.sort)
            {
                mark(&mut is_used, codes);
            }
        }
        self.actions
            .iter()
            .for_each(|call| mark(&mut is_used, &call.objects));
        let has = |marks: &[bool], name: &String| {
            self.names
                .get_index_of(name)
                .is_some_and(|it| marks[FIRST_NAME + it])
        };
        let used = self.names.iter().filter(|it| has(&is_used, it));
        Casing::of(used, |spellings| {
            spellings.iter().filter(|it| has(&is_argument, it)).count() > 1
        })
    }

    /// Two spellings are two actions if they take different arguments.
    fn casing_of_actions(&self) -> Casing {
        let signatures = &self.signatures;
        Casing::of(signatures.keys(), |names| {
            names
                .iter()
                .any(|&it| signatures[it] != signatures[names[0]])
        })
    }

    fn sort_names(&self, casing: &Casing, vocabulary: &mut Vocabulary) -> Recoding {
        let spelt = || self.names.iter().map(|it| casing.spelling(it));
        let mut names: Vec<&String> = spelt().collect();
        names.sort();
        names.dedup();
        vocabulary.names = vec!["#f".to_owned(), "#t".to_owned()];
        vocabulary.names.extend(names.iter().copied().cloned());
        let places = spelt().map(|name| FIRST_NAME + names.partition_point(|it| *it < name));
        Recoding((0..FIRST_NAME).chain(places).map(|it| it as Code).collect())
    }

    fn sort_actions(&mut self, casing: &Casing, recoding: &Recoding, vocabulary: &mut Vocabulary) {
        let mut calls: Vec<(Call, usize)> = self.actions.drain(..).zip(0..).collect();
        for (call, _) in &mut calls {
            call.name = casing.spelling(&call.name).clone();
            recoding.apply(&mut call.objects);
        }
        calls.sort();
        let mut new_index = vec![0; calls.len()];
        for group in calls.chunk_by(|left, right| left.0.name == right.0.name) {
            let (name, start) = (group[0].0.name.clone(), vocabulary.actions.len());
            for same in group.chunk_by(|left, right| left.0 == right.0) {
                for (_, old_index) in same {
                    new_index[*old_index] = vocabulary.actions.len();
                }
                let schema = vocabulary.schemas.len();
                vocabulary.actions.push(Action {
                    schema,
                    objects: same[0].0.objects.clone(),
                });
            }
            let parameters = self.signatures[&name].clone();
            vocabulary.schemas.push(Schema {
                name,
                parameters,
                actions: start..vocabulary.actions.len(),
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
