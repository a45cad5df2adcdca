//! Traces as facts of the situation calculus: `holds(sw1,do(t1,s0)).` and `-holds(...).`

use std::sync::Arc;

use batc_syntax::{Cell, Diagnostic, Source, Span};
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{Argument, Deed, Mention, Traces};

/// The signs that may deny a fact.
pub(super) const NEGATIONS: [char; 3] = ['-', '\u{2212}', '¬'];

pub(super) fn read(traces: &mut Traces, source: &Arc<Source>) -> Result<(), Diagnostic> {
    let mut reader = FactReader {
        traces,
        scanner: Scanner { source, at: 0 },
        situations: IndexMap::default(),
    };
    while !reader.scanner.skip_gaps().is_empty() {
        reader.read_fact()?;
    }
    reader.record_states()
}

#[derive(PartialEq, Eq, Hash)]
enum SituationKey {
    Initial(String),
    After {
        parent: usize,
        action: usize,
        arguments: Vec<u64>,
    },
}

/// A situation comes after the one that it follows from.
struct Situation {
    origin: Option<(usize, Deed)>,
    facts: FxHashMap<usize, Fact>,
}

struct Fact {
    holds: bool,
    span: Span,
}

struct FactReader<'a> {
    traces: &'a mut Traces,
    scanner: Scanner<'a>,
    situations: IndexMap<SituationKey, Situation, FxBuildHasher>,
}

impl FactReader<'_> {
    fn read_fact(&mut self) -> Result<(), Diagnostic> {
        let start = self.scanner.at;
        let holds = !NEGATIONS.iter().any(|&sign| self.scanner.accept(sign));
        if self.scanner.word()? != "holds" {
            return Err(expected(&self.scanner.span_from(start), "`holds`"));
        }
        self.scanner.expect('(')?;
        let mention = self.scanner.term()?;
        let name = mention.name.clone();
        let fluent = self
            .traces
            .fluent(mention)
            .map_err(|fault| fault.or_at(&self.scanner.span_from(start)))?;
        self.scanner.expect(',')?;
        let situation = self.read_situation()?;
        self.scanner.expect(')')?;
        self.scanner.expect('.')?;

        let span = self.scanner.span_from(start);
        let fact = Fact {
            holds,
            span: span.clone(),
        };
        let earlier = self.situations[situation]
            .facts
            .entry(fluent)
            .or_insert(fact);
        if earlier.holds != holds {
            let message =
                format!("`{name}` is said both to hold and not to hold in this situation");
            return Err(Diagnostic::at(&span, message)
                .hint(format!("the other fact is at {}", earlier.span.place())));
        }
        Ok(())
    }

    /// A loop reads the nested `do`s, so a history may be of any length.
    fn read_situation(&mut self) -> Result<usize, Diagnostic> {
        let mut latest_first = Vec::new();
        let initial = loop {
            let word = self.scanner.word()?;
            if word != "do" || !self.scanner.accept('(') {
                break word;
            }
            let start = self.scanner.at;
            let deed = self.traces.deed(self.scanner.term()?);
            latest_first.push(deed.map_err(|fault| fault.or_at(&self.scanner.span_from(start)))?);
            self.scanner.expect(',')?;
        };
        let mut parent = self.enter(SituationKey::Initial(initial.to_owned()), None);
        for deed in latest_first.into_iter().rev() {
            self.scanner.expect(')')?;
            let arguments = deed
                .arguments
                .iter()
                .map(|number| number.to_bits())
                .collect();
            let key = SituationKey::After {
                parent,
                action: deed.action,
                arguments,
            };
            parent = self.enter(key, Some((parent, deed)));
        }
        Ok(parent)
    }

    fn enter(&mut self, key: SituationKey, origin: Option<(usize, Deed)>) -> usize {
        let entry = self.situations.entry(key);
        let index = entry.index();
        entry.or_insert(Situation {
            origin,
            facts: FxHashMap::default(),
        });
        index
    }

    /// A fluent that a situation does not mention keeps the value that it had.
    fn record_states(self) -> Result<(), Diagnostic> {
        let FactReader {
            traces, situations, ..
        } = self;
        let first_row = traces.rows;
        for Situation { origin, facts } in situations.into_values() {
            let state = traces.add_state()?;
            for (&fluent, fact) in &facts {
                traces
                    .record(fluent, &Cell::Truth(fact.holds))
                    .map_err(|fault| fault.or_at(&fact.span))?;
            }
            let Some((parent, deed)) = origin else {
                continue;
            };
            let parent = first_row + parent;
            traces.link(parent, &deed, state);
            for fluent in 0..traces.fluents.len() {
                let column = &traces.fluents[fluent].column;
                if parent < column.len() && !column.get(parent).is_nan() {
                    traces.record(fluent, &Cell::Number(column.get(parent)))?;
                }
            }
        }
        Ok(())
    }
}

struct Scanner<'a> {
    source: &'a Arc<Source>,
    at: usize,
}

impl<'a> Scanner<'a> {
    /// Passes spaces and comments, and returns the text that follows them.
    fn skip_gaps(&mut self) -> &'a str {
        let text = self.source.text();
        let mut rest = text[self.at..].trim_start();
        loop {
            let after_comment = match rest.strip_prefix("/*") {
                Some(comment) => comment.split_once("*/").map(|(_, after)| after),
                None if rest.starts_with('%') => {
                    Some(rest.split_once(['\n', '\r']).map_or("", |(_, after)| after))
                }
                None => None,
            };
            let Some(after) = after_comment else {
                self.at = text.len() - rest.len();
                return rest;
            };
            rest = after.trim_start();
        }
    }

    fn accept(&mut self, wanted: char) -> bool {
        let is_next = self.skip_gaps().starts_with(wanted);
        if is_next {
            self.at += wanted.len_utf8();
        }
        is_next
    }

    fn expect(&mut self, wanted: char) -> Result<(), Diagnostic> {
        match self.accept(wanted) {
            true => Ok(()),
            false => Err(expected(&self.next_character(), &format!("`{wanted}`"))),
        }
    }

    /// A constant or a number, without any quotes.
    fn word(&mut self) -> Result<&'a str, Diagnostic> {
        let rest = self.skip_gaps();
        if let Some((word, _)) = rest
            .strip_prefix('\'')
            .and_then(|quoted| quoted.split_once('\''))
        {
            self.at += word.len() + 2;
            return Ok(word);
        }
        let is_letter = |letter: char| letter.is_alphanumeric() || "_-+.".contains(letter);
        let word = &rest[..rest.find(|letter| !is_letter(letter)).unwrap_or(rest.len())];
        if word.is_empty() {
            return Err(expected(&self.next_character(), "a name"));
        }
        self.at += word.len();
        Ok(word)
    }

    /// `name` or `name(argument, ...)`.
    fn term(&mut self) -> Result<Mention, Diagnostic> {
        let mut mention = Mention {
            name: self.word()?.to_owned(),
            arguments: Vec::new(),
        };
        if !self.accept('(') {
            return Ok(mention);
        }
        loop {
            let word = self.word()?;
            mention.arguments.push(match Cell::read(word) {
                Cell::Number(number) => Argument::Number(number),
                _ => Argument::Name(word.to_owned()),
            });
            if !self.accept(',') {
                return self.expect(')').map(|()| mention);
            }
        }
    }

    fn span_from(&self, start: usize) -> Span {
        Span::new(self.source, start..self.at)
    }

    fn next_character(&self) -> Span {
        Span::new(self.source, self.at..self.at + 1)
    }
}

fn expected(span: &Span, what: &str) -> Diagnostic {
    Diagnostic::at(span, format!("expected {what}"))
        .hint("a fact looks like `holds(lit,do(flick,s0)).` or `-holds(lit,s0).`")
}
