//! Actions that differ only in their objects are checked once.

use batc_syntax::spell_name;
use smallvec::SmallVec;

use super::recipe::Recipe;
use crate::{Op, Shape, SymbolId, Theory};

/// An outline with its objects taken out.
pub(super) struct Blanks {
    key: SmallVec<[u8; 64]>,
    /// Each with the position of its argument.
    objects: SmallVec<[(usize, SymbolId); 4]>,
}

impl Theory {
    /// `None` unless the outline is a list of bare words, with an object among them.
    pub(super) fn blanks(&self, outline: &[u8]) -> Option<Blanks> {
        /// No text holds this byte.
        const BLANK: u8 = 0xff;
        let outline = str::from_utf8(outline).ok()?;
        let mut words = outline.split(' ');
        let mut blanks = Blanks {
            key: SmallVec::from_slice(words.next()?.as_bytes()),
            objects: SmallVec::new(),
        };
        for (position, word) in words.enumerate() {
            blanks.key.push(b' ');
            match self.vocabulary.object(word) {
                Some(object) if spell_name(word) == word && !self.hides_symbol(word) => {
                    blanks.key.push(BLANK);
                    blanks.objects.push((position, object));
                }
                _ => blanks.key.extend_from_slice(word.as_bytes()),
            }
        }
        let is_bare = !outline.contains(['(', '|', '"']);
        (is_bare && !blanks.objects.is_empty()).then_some(blanks)
    }

    /// Keeps a checked recipe for use with other objects.
    pub(super) fn keep_for_others(&mut self, blanks: &Blanks, recipe: &Recipe) {
        let arguments = &self.shape(recipe.shape).call.arguments;
        let is_in_place = |&(position, object): &(usize, SymbolId)| {
            let argument = arguments.get(position);
            argument.is_some_and(|&it| self.arena.op(it) == Op::Symbol(object))
        };
        if blanks.objects.iter().all(is_in_place) {
            self.recipes.insert(&blanks.key, recipe.clone());
        }
    }

    /// The recipe of an earlier action with these objects put in, if their types allow it.
    pub(super) fn recipe_by_analogy(&mut self, blanks: &Blanks) -> Option<Recipe> {
        let mut recipe = self.recipes.get(&blanks.key)?.clone();
        let mut shape: Shape = self.shape(recipe.shape).clone();
        for &(position, object) in &blanks.objects {
            let parameter = self.action(shape.call.action).parameters[position];
            if let Op::Variable(id) = self.arena.op(parameter.variable)
                && let Some(range) = self.vocabulary.variable(id).range
                && !self.vocabulary.members(range).contains(&object)
            {
                return None;
            }
            shape.call.arguments[position] = self.arena.symbol(object);
        }
        recipe.shape = self.add_shape(shape);
        Some(recipe)
    }
}
