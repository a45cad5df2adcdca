//! Text as a tree of words, and its layout in lines.

use std::fmt;

use batc_syntax::{spell_name, spell_number};

use crate::with_stack;

const LINE_WIDTH: usize = 96;
/// Indentation stops here, so that the text stays linear in the tree.
const DEEPEST_INDENT: usize = 60;

/// Text that is not yet laid out. It displays in lines for a person, or under `{:#}` in one line.
#[derive(Clone, Debug, PartialEq)]
pub enum Tree {
    /// Already spelt.
    Word(String),
    List(Vec<Tree>),
}

impl Tree {
    pub fn word(text: impl Into<String>) -> Self {
        Self::Word(text.into())
    }

    /// A user's name, between bars if it needs them.
    pub fn name(name: &str) -> Self {
        Self::word(spell_name(name))
    }

    pub fn number(value: f64) -> Self {
        Self::Word(spell_number(value))
    }

    pub fn list(items: impl IntoIterator<Item = Self>) -> Self {
        Self::List(items.into_iter().collect())
    }

    /// `(head item ...)`.
    pub fn call(head: impl Into<String>, items: impl IntoIterator<Item = Self>) -> Self {
        Self::list([Self::word(head)].into_iter().chain(items))
    }

    /// What is left of `room` after this tree on one line, if it fits.
    fn room_after(&self, room: usize) -> Option<usize> {
        match self {
            Self::Word(word) => room.checked_sub(word.len()),
            Self::List(items) => {
                let room = room.checked_sub(items.len().max(1) + 1)?;
                items
                    .iter()
                    .try_fold(room, |room, item| item.room_after(room))
            }
        }
    }

    fn write_flat(&self, text: &mut String) {
        match self {
            Self::Word(word) => text.push_str(word),
            Self::List(items) => with_stack(|| {
                text.push('(');
                for (index, item) in items.iter().enumerate() {
                    text.push_str(if index == 0 { "" } else { " " });
                    item.write_flat(text);
                }
                text.push(')');
            }),
        }
    }
}

impl fmt::Display for Tree {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut page = Page::default();
        if f.alternate() {
            self.write_flat(&mut page.text);
        } else {
            page.write(self);
        }
        f.write_str(&page.text)
    }
}

#[derive(Default)]
struct Page {
    text: String,
    line_start: usize,
}

impl Page {
    fn column(&self) -> usize {
        self.text.len() - self.line_start
    }

    fn fits(&self, tree: &Tree) -> bool {
        let room = LINE_WIDTH.saturating_sub(self.column() + 1);
        tree.room_after(room).is_some()
    }

    fn write(&mut self, tree: &Tree) {
        match tree {
            Tree::List(items) if !self.fits(tree) => with_stack(|| self.write_broken(items)),
            _ => tree.write_flat(&mut self.text),
        }
    }

    /// Words fill their lines; a list has a line of its own, unless it follows a short head.
    fn write_broken(&mut self, items: &[Tree]) {
        self.text.push('(');
        let mut indent = self.column();
        for (index, item) in items.iter().enumerate() {
            let stays = match (index.checked_sub(1).map(|it| &items[it]), item) {
                (None, _) => {
                    self.write(item);
                    continue;
                }
                (Some(Tree::Word(head)), _) if index == 1 => {
                    let hangs = head.len() <= 4 && indent < DEEPEST_INDENT / 2;
                    indent += if hangs && head != "let*" {
                        head.len() + 1
                    } else {
                        1
                    };
                    hangs || matches!(item, Tree::Word(_))
                }
                (Some(Tree::Word(_)), Tree::Word(_)) => self.fits(item),
                _ => false,
            };
            if stays {
                self.text.push(' ');
            } else {
                self.new_line(indent);
            }
            self.write(item);
        }
        self.text.push(')');
    }

    fn new_line(&mut self, indent: usize) {
        self.text.push('\n');
        self.line_start = self.text.len();
        let spaces = std::iter::repeat_n(' ', indent.min(DEEPEST_INDENT));
        self.text.extend(spaces);
    }
}
