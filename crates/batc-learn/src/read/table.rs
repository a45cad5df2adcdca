//! Traces as a table: an episode, an action and the state after it in each row.

use std::io::Read;

use batc_syntax::{Cell, Diagnostic, Row, Source, TableReader, parse};
use rustc_hash::FxHashMap;

use super::labels::is_titled_for_remarks;
use super::{Deed, Mention, Traces};

/// The most spellings of actions that are remembered. Real arguments make ever more of them.
const REMEMBERED_ACTIONS: usize = 1 << 14;

pub(super) fn read(traces: &mut Traces, name: &str, input: impl Read) -> Result<(), Diagnostic> {
    let mut table = TableReader::new(name, input, &["episode", "action"])?;
    let mut reader = RowReader::new(traces, &table)?;
    while let Some(row) = table.next_row()? {
        reader.read(row)?;
    }
    Ok(())
}

/// A column of the table, and the fluent that it holds.
struct FluentColumn {
    column: usize,
    fluent: usize,
    may_hold_remarks: bool,
}

struct RowReader<'a> {
    traces: &'a mut Traces,
    episode_column: usize,
    action_column: usize,
    fluent_columns: Vec<FluentColumn>,
    deeds: FxHashMap<String, Deed>,
    episode: String,
    /// The latest state of the current episode, and of each of the others.
    latest: Option<usize>,
    others: FxHashMap<String, usize>,
}

impl<'a> RowReader<'a> {
    fn new(traces: &'a mut Traces, table: &TableReader) -> Result<RowReader<'a>, Diagnostic> {
        let (episode_column, action_column) = (table.column("episode")?, table.column("action")?);
        let mut fluent_columns: Vec<FluentColumn> = Vec::new();
        for (column, title) in table.columns().iter().enumerate() {
            // A column with no title is a data frame's index, or what a trailing separator leaves.
            if column == episode_column || column == action_column || title.is_empty() {
                continue;
            }
            let at_header = |fault: Diagnostic| fault.or_at(table.header_span());
            let fluent = fluent_in(title)
                .map(|mention| as_spelt_before(mention, traces, table.columns()))
                .and_then(|mention| traces.fluent(mention))
                .map_err(at_header)?;
            if fluent_columns
                .iter()
                .any(|earlier| earlier.fluent == fluent)
            {
                return Err(at_header(Diagnostic::new(format!(
                    "two columns are called `{title}`"
                ))));
            }
            let call = traces.fluents.get_index(fluent);
            fluent_columns.push(FluentColumn {
                column,
                fluent,
                may_hold_remarks: call.is_some_and(|(call, _)| is_titled_for_remarks(call)),
            });
        }
        Ok(RowReader {
            traces,
            episode_column,
            action_column,
            fluent_columns,
            deeds: FxHashMap::default(),
            episode: String::new(),
            latest: None,
            others: FxHashMap::default(),
        })
    }

    fn read(&mut self, row: Row) -> Result<(), Diagnostic> {
        self.enter_episode(&row.text(self.episode_column)?);
        let state = self
            .traces
            .add_state()
            .map_err(|fault| fault.or_at(&row.row_span()))?;
        if row.cell(self.action_column)? != Cell::Missing {
            let action = row.text(self.action_column)?;
            self.link(&action, state)
                .map_err(|fault| fault.or_at(&row.span(self.action_column)))?;
        }
        self.latest = Some(state);
        for &FluentColumn {
            column,
            fluent,
            may_hold_remarks,
        } in &self.fluent_columns
        {
            if may_hold_remarks {
                self.traces
                    .record_unless_remark(fluent, row.cell(column).ok());
                continue;
            }
            let recorded = self.traces.record(fluent, &row.cell(column)?);
            recorded.map_err(|fault| fault.or_at(&row.span(column)))?;
        }
        Ok(())
    }

    /// Episodes may be interleaved, and an empty cell continues the one above it.
    fn enter_episode(&mut self, episode: &str) {
        if episode.is_empty() || episode == self.episode {
            return;
        }
        let left = std::mem::replace(&mut self.episode, episode.to_owned());
        if let Some(latest) = self.latest {
            self.others.insert(left, latest);
        }
        self.latest = self.others.remove(episode);
    }

    fn link(&mut self, action: &str, state: usize) -> Result<(), Diagnostic> {
        let Some(latest) = self.latest else {
            let message = format!("episode `{}` starts with an action", self.episode);
            return Err(Diagnostic::new(message)
                .hint("an episode's first row holds its initial state, and no action"));
        };
        if let Some(deed) = self.deeds.get(action) {
            self.traces.link(latest, deed, state);
            return Ok(());
        }
        let deed = self.traces.deed(call_in(action, "an action")?)?;
        self.traces.link(latest, &deed, state);
        if self.deeds.len() < REMEMBERED_ACTIONS {
            self.deeds.insert(action.to_owned(), deed);
        }
        Ok(())
    }
}

/// A title is a fluent's name as it stands, unless it is written as in a theory.
fn fluent_in(title: &str) -> Result<Mention, Diagnostic> {
    let title = title.strip_prefix('\'').unwrap_or(title);
    if title.starts_with(['(', '|']) {
        return call_in(title, "a fluent");
    }
    Ok(Mention {
        name: title.to_owned(),
        arguments: Vec::new(),
    })
}

/// A title matches an earlier file's in any letter case, unless this table has both.
fn as_spelt_before(mut mention: Mention, traces: &Traces, titles: &[String]) -> Mention {
    if traces.arities.contains_key(&mention.name) {
        return mention;
    }
    let is_title = |name: &str| {
        titles
            .iter()
            .any(|it| fluent_in(it).is_ok_and(|it| it.name == name))
    };
    let names = traces.arities.keys();
    let earlier = names.filter(|it| it.eq_ignore_ascii_case(&mention.name) && !is_title(it));
    mention.name = earlier.max().cloned().unwrap_or(mention.name);
    mention
}

/// The fault has no place, since places in `text` are not places in the file.
fn call_in(text: &str, kind: &str) -> Result<Mention, Diagnostic> {
    let malformed =
        || Diagnostic::new(format!("`{text}` is not {kind}")).hint("write (NAME ARGUMENT ...)");
    let forms = parse(&Source::new("", text.strip_prefix('\'').unwrap_or(text)));
    let mention = forms.and_then(|forms| Mention::from_forms(&forms));
    mention
        .map_err(|cause| malformed().hint(cause.message()))?
        .ok_or_else(malformed)
}
