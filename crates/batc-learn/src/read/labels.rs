//! Columns that are written for people: remarks, times and other labels.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Call, FIRST_NAME, Recording, Traces};
use crate::column::{Code, Column, UNKNOWN};
use crate::vocabulary::Sort;

/// A column holds labels if it has more words than the first and few repeats, or more than the second.
const FEWEST_LABELS: usize = 100;
const MOST_SYMBOLS: usize = 1000;
/// So many phrases that each stand once are prose, even in a column that is never blank.
const FEWEST_PHRASES: usize = 10;
const REMARK_TITLES: [&str; 5] = ["comment", "description", "memo", "note", "remark"];

/// Whether a column has a title such as `Notes`.
pub(super) fn is_titled_for_remarks(call: &Call) -> bool {
    let title = call.name.to_lowercase();
    call.objects.is_empty() && REMARK_TITLES.contains(&title.strip_suffix('s').unwrap_or(&title))
}

pub(super) fn is_phrase(text: &str) -> bool {
    text.contains(char::is_whitespace)
}

impl Traces {
    /// Takes such columns out of the fluents, and says so.
    pub(super) fn leave_out_labels(&mut self) -> Vec<String> {
        let actions = self.actions.iter();
        let objects: FxHashSet<Code> = actions.flat_map(|it| it.objects.iter().copied()).collect();
        let mut fluents = std::mem::take(&mut self.fluents);
        let mut notes = Vec::new();
        fluents.retain(|call, recording| {
            let is_label = recording.is_remarks || self.holds_labels(call, recording, &objects);
            let note = || {
                format!(
                    "left out: `{}`, whose words are remarks or labels, and not a state",
                    call.name
                )
            };
            notes.extend(is_label.then(note));
            !is_label
        });
        self.fluents = fluents;
        notes.sort();
        notes.dedup();
        notes
    }

    fn holds_labels(&self, call: &Call, recording: &Recording, objects: &FxHashSet<Code>) -> bool {
        let (Column::Codes(codes), Some(Sort::Symbol)) = (&recording.column, recording.sort) else {
            return false;
        };
        let mut uses = FxHashMap::<Code, usize>::default();
        for &code in codes.iter().filter(|&&it| it != UNKNOWN) {
            *uses.entry(code).or_default() += 1;
        }
        let is_mostly_blank = 2 * uses.values().sum::<usize>() < self.rows;
        uses.retain(|code, _| !objects.contains(code));
        let is_lone_phrase = |&(&code, &count): &(&Code, &usize)| {
            count == 1 && is_phrase(&self.names[usize::from(code) - FIRST_NAME])
        };
        let (words, phrases) = (uses.len(), uses.iter().filter(is_lone_phrase).count());
        let is_prose = 2 * phrases > words && (is_mostly_blank || phrases >= FEWEST_PHRASES);
        let seldom_repeat = words > FEWEST_LABELS && words > self.rows / 4 || words > MOST_SYMBOLS;
        let says_little = words == 1 || words > 1 && is_mostly_blank;
        is_prose || seldom_repeat || says_little && is_titled_for_remarks(call)
    }
}
