//! A value function as a case statement, with the arithmetic that made it.

use batc_theory::ActionId;
use smallvec::SmallVec;

use super::logic::Condition;

/// Values whose relative difference is below this differ by rounding alone.
pub const ROUNDING: f64 = 1e-13;

/// A state's value is that of the first level with a condition that holds in it. Levels descend,
/// so that is also the greatest such value, and no condition need deny the earlier ones.
#[derive(Clone, Debug, Default)]
pub struct Table {
    pub levels: Vec<Level>,
    /// The comparisons that decided which cases to keep.
    pub comparisons: Vec<Comparison>,
}

#[derive(Clone, Debug)]
pub struct Level {
    pub value: f64,
    pub recipe: Recipe,
    pub conditions: Vec<Condition>,
    /// Where no earlier level holds, these cover the same states as `conditions`.
    pub choices: Vec<Choice>,
}

/// An action, and the states and arguments for which it earns its level's value.
#[derive(Clone, Copy, Debug)]
pub struct Choice {
    pub action: Option<ActionId>,
    pub condition: Condition,
}

#[derive(Clone, Copy, Debug)]
pub enum Worth {
    Fixed(f64),
    /// The value of this level of the table one step later.
    Later(usize),
}

/// A value as a weighted sum of those one step later.
#[derive(Clone, Debug, Default)]
pub struct Recipe {
    constant: f64,
    shares: SmallVec<[Share; 3]>,
}

#[derive(Clone, Copy, Debug)]
struct Share {
    weight: f64,
    level: usize,
}

/// That a candidate is worth no more than a level, or just as much.
#[derive(Clone, Debug)]
pub struct Comparison {
    pub recipe: Recipe,
    pub level: usize,
    pub is_tie: bool,
}

impl Recipe {
    pub fn add(&mut self, weight: f64, worth: Worth) {
        match worth {
            Worth::Fixed(value) => self.constant += weight * value,
            Worth::Later(level) => self.shares.push(Share { weight, level }),
        }
    }

    pub fn value(&self, later: &[f64]) -> f64 {
        let shares = self.shares.iter().map(|it| it.weight * later[it.level]);
        self.constant + shares.sum::<f64>()
    }
}

impl Table {
    pub fn values(&self) -> Vec<f64> {
        self.levels.iter().map(|it| it.value).collect()
    }

    pub fn conditions(&self) -> Vec<Condition> {
        let all = self.levels.iter().flat_map(|it| &it.conditions);
        all.copied().collect()
    }

    pub fn has_conditions_of(&self, other: &Self) -> bool {
        let [own, others] = [self, other].map(|table| table.levels.iter().map(|it| &it.conditions));
        own.eq(others)
    }

    /// Steps back on the numbers alone, for a table that came from one with its own conditions.
    /// It does nothing, and says so, if any comparison would now go the other way.
    pub fn replay(&mut self) -> bool {
        let later = self.values();
        let values: Vec<f64> = self
            .levels
            .iter()
            .map(|it| it.recipe.value(&later))
            .collect();
        let stands = |comparison: &Comparison| {
            let (value, level) = (comparison.recipe.value(&later), values[comparison.level]);
            is_tied(value, level) || value < level && !comparison.is_tie
        };
        let is_valid = values.is_sorted_by(|a, b| a >= b) && self.comparisons.iter().all(stands);
        if is_valid {
            for (level, value) in self.levels.iter_mut().zip(values) {
                level.value = value;
            }
        }
        is_valid
    }
}

pub fn is_tied(a: f64, b: f64) -> bool {
    (a - b).abs() <= ROUNDING * a.abs().max(b.abs())
}
