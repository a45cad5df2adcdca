//! Text that is printed once and stamped out for each action.

use batc_syntax::write_number;
use batc_theory::Tree;
use rustc_hash::FxHashMap;

/// What differs between the stamps of a stencil.
#[derive(Clone, Copy, Debug)]
pub enum Gap {
    /// The action's number on the tape at this position.
    Number(usize),
    Truth(usize),
    /// The number of the action's unknown at this position.
    Unknown(usize),
}

/// The words of a tree that stand for gaps, and the text before each.
pub type Gaps = FxHashMap<String, (String, Gap)>;

#[derive(Clone, Debug, Default)]
pub struct Stencil {
    pieces: Vec<(String, Gap)>,
    end: String,
}

impl Stencil {
    pub fn push_text(&mut self, text: &str) {
        self.end.push_str(text);
    }

    pub fn push_tree(&mut self, tree: &Tree, gaps: &Gaps) {
        match tree {
            Tree::Word(word) => match gaps.get(word) {
                Some((stem, gap)) => {
                    self.push_text(stem);
                    self.pieces.push((std::mem::take(&mut self.end), *gap));
                }
                None => self.push_text(word),
            },
            // The printer bounds the depth of a ground term.
            Tree::List(items) => {
                self.push_text("(");
                for (index, item) in items.iter().enumerate() {
                    self.push_text(if index == 0 { "" } else { " " });
                    self.push_tree(item, gaps);
                }
                self.push_text(")");
            }
        }
    }

    /// Appends the text for an action with these numbers, after `earlier` unknowns.
    #[inline]
    pub fn stamp(&self, numbers: &[f64], earlier: usize, text: &mut String) {
        for (before, gap) in &self.pieces {
            text.push_str(before);
            match *gap {
                Gap::Number(position) => write_number(text, numbers[position]),
                Gap::Truth(position) if numbers[position] == 0.0 => text.push_str("#f"),
                Gap::Truth(_) => text.push_str("#t"),
                Gap::Unknown(position) => {
                    text.push_str(itoa::Buffer::new().format(earlier + position + 1));
                }
            }
        }
        text.push_str(&self.end);
    }
}
